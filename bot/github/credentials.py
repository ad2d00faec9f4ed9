"""A token, or a GitHub App whose installation tokens are renewed."""

from collections.abc import Callable
from typing import Any

import jwt

from bot.core.context import Clock
from bot.core.settings import Settings
from bot.rules.durations import MINUTE
from bot.rules.jobs.job import read_time
from flakeward_ci.refusal import Refused


class Credentials:
    def __init__(self, settings: Settings, clock: Clock, ask_as_app: Callable[[str, str, str], Any]) -> None:
        self._token, self._app_id = settings["GITHUB_TOKEN"], settings["GITHUB_APP_ID"]
        # Many hosts can only hold a setting on one line.
        self._key = settings["GITHUB_APP_PRIVATE_KEY"].replace("\\n", "\n")
        self.is_app = bool(self._app_id and self._key)
        self.permissions: dict[str, dict[str, str]] = {}
        self._clock, self._ask = clock, ask_as_app
        self._tokens: dict[str, tuple[str, float]] = {}
        if self.is_app:
            try:
                self.app_jwt()
            except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
                raise Refused("GITHUB_APP_PRIVATE_KEY is not a private key. Give the text of the .pem file.") from None

    def app_jwt(self) -> str:
        now = int(self._clock.now())
        return jwt.encode({"iat": now - MINUTE, "exp": now + 8 * MINUTE, "iss": self._app_id}, self._key, "RS256")

    def token(self, repo: str) -> str:
        if not self.is_app:
            return self._token
        token, expires = self._tokens.get(repo, ("", 0))
        if expires - self._clock.now() < 5 * MINUTE:
            installation = self._ask("GET", f"/repos/{repo}/installation", self.app_jwt())
            grant = self._ask("POST", f"/app/installations/{installation['id']}/access_tokens", self.app_jwt())
            token, self.permissions[repo] = grant["token"], grant.get("permissions", {})
            self._tokens[repo] = token, read_time(grant["expires_at"])
        return token

    def forget(self, repo: str) -> bool:
        """Drops a token that GitHub refused. Says whether another can be had."""
        return self._tokens.pop(repo, None) is not None
