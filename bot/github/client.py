"""Talks to GitHub's REST API, within its rate limits."""

import threading
from collections import deque
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from typing import IO, Any

import httpx

from bot.core.context import Clock
from bot.core.settings import Settings
from bot.core.tasks import BAD_CREDENTIALS, Hopeless, Later
from bot.github.credentials import Credentials
from bot.rules.durations import HOUR, MINUTE
from flakeward_ci.refusal import Refused

_RESERVE = 0.2
_WRITE_GAP = 1
_CREATIONS_PER_HOUR = 480  # GitHub allows 500.


class Rejected(Hopeless):
    def __init__(self, response: httpx.Response) -> None:
        self.status = response.status_code
        needs = response.headers.get("x-accepted-github-permissions") if self.status == 403 else None
        super().__init__(f"{self.status} {_complaint(response)}" + (f" (needs {needs})" if needs else ""))


def _complaint(response: httpx.Response) -> str:
    try:
        return str(response.json()["message"])[:300]
    except (ValueError, KeyError, TypeError):
        return response.reason_phrase


class GitHub:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self.base = (settings["GITHUB_API_URL"] or "https://api.github.com").rstrip("/")
        self.credentials = Credentials(settings, clock, self._ask_as_app)
        self.http = httpx.Client(timeout=15)
        self._clock = clock
        self._one_at_a_time = threading.RLock()
        self._quiet_until = self._last_write = 0.0
        self._throttles = 0
        self._quota: dict[str, tuple[float, float]] = {}  # By repository: the share left, and when it is renewed.
        self._creations: deque[float] = deque(maxlen=_CREATIONS_PER_HOUR)

    def request(self, repo: str, method: str, path: str, json: Any = None, **headers: str) -> httpx.Response:
        """Raises `Later` or `Rejected`. A path that does not start with "/" is within the repository."""
        url = path if "://" in path else self.base + (path if path[:1] == "/" else f"/repos/{repo}/{path}".rstrip("/"))
        if method != "GET":
            self._pace_write(method)
        with self._one_at_a_time:
            response = self._send(method, url, self.credentials.token(repo), json, headers)
            if response.status_code == 401 and self.credentials.forget(repo):
                response = self._send(method, url, self.credentials.token(repo), json, headers)
            if "x-ratelimit-limit" in response.headers:
                left, whole, reset = (
                    float(response.headers[f"x-ratelimit-{key}"]) for key in ("remaining", "limit", "reset")
                )
                self._quota[repo] = left / whole, self._clock.now() + reset - server_time(response)
            return self._checked(response)

    def leave_reserve(self, repo: str) -> None:
        """Bulk reading calls this first, so that it never uses up the quota that disabling needs."""
        share, renewed_at = self._quota.get(repo, (1, 0))
        if share < _RESERVE and renewed_at > self._clock.now():
            raise Later("GitHub's rate limit is nearly used up", renewed_at - self._clock.now())

    def download(self, repo: str, path: str, target: IO[bytes], limit: int) -> None:
        location = self.request(repo, "GET", path).headers["location"]
        try:
            # The address is signed, and on another host: it gets no token.
            with self.http.stream("GET", location, follow_redirects=True) as response:
                for chunk in response.raise_for_status().iter_bytes():
                    if target.tell() + len(chunk) > limit:
                        raise Refused(f"is over {limit // 2**20:,} MB. Put only the reports in it.")
                    target.write(chunk)
        except httpx.HTTPError as error:
            raise Later(f"an artifact could not be downloaded ({type(error).__name__})") from None
        target.seek(0)

    def get(self, repo: str, path: str) -> Any:
        return self.request(repo, "GET", path).json()

    def find(self, repo: str, path: str, **headers: str) -> httpx.Response | None:
        """Like a GET, but gives nothing for what is not there."""
        try:
            return self.request(repo, "GET", path, **headers)
        except Rejected as rejection:
            if rejection.status in (404, 410):
                return None
            raise

    def items(self, repo: str, path: str, key: str = "") -> Iterator[Any]:
        url: str | None = f"{path}{'&' if '?' in path else '?'}per_page=100"
        while url:
            response = self.request(repo, "GET", url)
            yield from response.json()[key] if key else response.json()
            url = response.links.get("next", {}).get("url")

    def file(self, repo: str, path: str) -> str | None:
        response = self.find(repo, f"contents/{path}", accept="application/vnd.github.raw+json")
        return response.text if response else None

    def login(self, repo: str) -> str:
        if self.credentials.is_app:
            return f"{self._ask_as_app('GET', '/app', self.credentials.app_jwt())['slug']}[bot]"
        return str(self.get(repo, "/user")["login"])

    def _ask_as_app(self, method: str, path: str, jwt: str) -> Any:
        with self._one_at_a_time:
            return self._checked(self._send(method, self.base + path, jwt, None, {})).json()

    def _send(self, method: str, url: str, token: str, json: Any, extra: dict[str, str]) -> httpx.Response:
        headers = httpx.Headers({"accept": "application/vnd.github+json", "user-agent": "flakeward"})
        headers.update({"x-github-api-version": "2022-11-28", "authorization": f"Bearer {token}"})
        headers.update({name.replace("_", "-"): value for name, value in extra.items()})
        if not url.startswith(self.base + "/"):
            raise Later("GitHub pointed to another host, and the token is not sent there. Check GITHUB_API_URL")
        self._require_quota()
        try:
            response = self.http.request(method, url, json=json, headers=headers)
            # A renamed repository redirects. Only a 307 keeps a write a write.
            moved = response.status_code == 307 or (response.status_code == 301 and method == "GET")
            if moved and (target := response.headers.get("location", "")).startswith(self.base + "/"):
                response = self.http.request(method, target, json=json, headers=headers)
        except httpx.HTTPError as error:
            raise Later(f"GitHub cannot be reached ({type(error).__name__})") from None
        return response

    def _require_quota(self) -> None:
        if (wait := self._quiet_until - self._clock.now()) > 0:
            raise Later("GitHub's rate limit is used up", wait)

    def _pace_write(self, method: str) -> None:
        """All writes come from one thread. It waits here without the lock, so that reads go on."""
        self._require_quota()
        now = self._clock.now()
        if method == "POST":
            if len(self._creations) == _CREATIONS_PER_HOUR and now - self._creations[0] < HOUR:
                raise Later("GitHub's hourly limit on new content is near", self._creations[0] + HOUR - now)
            self._creations.append(now)
        self._clock.sleep(min(max(self._last_write + _WRITE_GAP - now, 0), _WRITE_GAP))
        self._last_write = self._clock.now()

    def _checked(self, response: httpx.Response) -> httpx.Response:
        status = response.status_code
        if wait := self._throttled_for(response):
            self._throttles += 1
            self._quiet_until = self._clock.now() + wait
            raise Later("GitHub's rate limit is used up", wait)
        self._throttles = 0
        if status == 401:
            raise Later(BAD_CREDENTIALS)
        if status >= 500 or status == 408:
            raise Later(f"GitHub failed with {status}")
        if status >= 400:
            raise Rejected(response)
        if status in (301, 307, 308):
            raise Later("GitHub says that this has moved")
        return response

    def _throttled_for(self, response: httpx.Response) -> float:
        headers = response.headers
        if response.status_code not in (403, 429):
            return 0
        if headers.get("retry-after", "").isdecimal():
            return max(int(headers["retry-after"]), 1)
        if headers.get("x-ratelimit-remaining") == "0":
            return max(float(headers.get("x-ratelimit-reset", 0)) - server_time(response), 0) + 1
        if response.status_code == 429 or "rate limit" in _complaint(response).lower():
            return float(min(MINUTE * 2**self._throttles, HOUR))
        return 0


def server_time(response: httpx.Response) -> float:
    return parsedate_to_datetime(response.headers["date"]).timestamp()
