"""A strict stand-in for GitHub's REST API: credentials, paging and webhooks. Routes are added by subject."""

import hashlib
import hmac
import json
import secrets
from collections.abc import Callable
from typing import Any, NoReturn
from urllib.parse import urlencode

import httpx
import jwt
from flask import Response, abort, g, jsonify, request

from bot.core.context import Clock
from bot.demo import github_shapes as shapes
from bot.demo.github_state import FakeRepo
from bot.demo.standin import Json, StandIn
from bot.rules.jobs.job import iso

TOKEN = "ghp_stand_in"
TOKEN_OWNER = "flakeward-bot"
APP_SLUG = "flakeward"
WEBHOOK_SECRET = "stand-in-webhook-secret"
View = Callable[..., Any]


def refuse(status: int, message: str, headers: dict[str, str] | None = None) -> NoReturn:
    abort(Response(json.dumps({"message": message}), status, headers, mimetype="application/json"))


class FakeGitHub(StandIn):
    def __init__(self, clock: Clock, prefix: str = "") -> None:
        super().__init__(clock)
        self.prefix = prefix  # Enterprise Server has "/api/v3".
        self.repos: dict[str, FakeRepo] = {}
        self.permissions = dict.fromkeys(("issues", "contents", "pull_requests"), "write")
        self.permissions |= dict.fromkeys(("actions", "metadata"), "read")
        self.tokens = {TOKEN: (TOKEN_OWNER, float("inf"))}
        self.app_public_key = ""
        self.page_size = 100
        self.quota_used = 0
        self.quota_left = 5000
        self.webhooks: list[tuple[str, Json]] = []  # Those that wait to be delivered.
        self.app.after_request(self._conditional)
        self.app.get(f"{prefix}/user")(self._user)
        self.app.get(f"{prefix}/app")(self._app)
        self.app.get(f"{prefix}/repos/<owner>/<name>/installation")(self._installation)
        self.app.post(f"{prefix}/app/installations/7/access_tokens")(self._grant)
        self.route("GET", "", "metadata")(self._repository)
        self.route("GET", "/collaborators/<login>/permission", "metadata")(self._permission)

    @property
    def api(self) -> str:
        return self.url + self.prefix

    def add_repo(self, name: str) -> FakeRepo:
        repo = FakeRepo(name, len(self.repos) + 1, self.clock.now, lambda *hook: self.webhooks.append(hook))
        repo.writers.add(TOKEN_OWNER)
        self.repos[name] = repo
        return repo

    def route(self, method: str, path: str, permission: str) -> Callable[[View], View]:
        """Adds a route within a repository. Its view is given the repository."""

        def add(view: View) -> View:
            def checked(owner: str, name: str, **arguments: object) -> Any:
                self._authenticate()
                need = "read" if method == "GET" else "write"
                if f"{owner}/{name}" not in self.repos:
                    refuse(404, "Not Found")
                if self.permissions.get(permission) not in (need, "write"):
                    needs = {"X-Accepted-GitHub-Permissions": f"{permission}={need}"}
                    refuse(403, "Resource not accessible by integration", needs)
                return view(self.repos[f"{owner}/{name}"], **arguments)

            rule = f"{self.prefix}/repos/<owner>/<name>{path}"
            self.app.add_url_rule(rule, f"{method} {path}", checked, methods=[method])
            return view

        return add

    def paged(self, items: list[Any], show: Callable[[Any], Json], key: str = "") -> Response:
        size = min(request.args.get("per_page", 30, int), self.page_size)
        page = request.args.get("page", 1, int)
        shown = [show(item) for item in items[(page - 1) * size : page * size]]
        response = jsonify({"total_count": len(items), key: shown} if key else shown)
        if page * size < len(items):
            query = urlencode(request.args.to_dict() | {"page": page + 1})
            response.headers["Link"] = f'<{self.url}{request.path}?{query}>; rel="next"'
        return response

    def deliver_webhooks(self, client: httpx.Client, bot_url: str) -> None:
        with self.lock:
            waiting, self.webhooks[:] = list(self.webhooks), []
        for event, payload in waiting:
            body = json.dumps(payload).encode()
            headers = {
                "X-GitHub-Event": event,
                "X-Hub-Signature-256": "sha256=" + hmac.new(WEBHOOK_SECRET.encode(), body, "sha256").hexdigest(),
                "Content-Type": "application/json",
            }
            client.post(f"{bot_url}/github/webhook", content=body, headers=headers).raise_for_status()

    def _bearer(self) -> str:
        if not request.headers.get("User-Agent") or request.headers.get("X-GitHub-Api-Version") != "2022-11-28":
            refuse(400, "A User-Agent and a supported API version are required")
        return request.headers.get("Authorization", "").removeprefix("Bearer ")

    def _authenticate(self) -> None:
        g.login, expires = self.tokens.get(self._bearer(), ("", 0))
        if expires <= self.clock.now():
            refuse(401, "Bad credentials")

    def _authenticate_app(self) -> None:
        try:
            options: Any = {"verify_exp": False, "verify_iat": False, "require": ["iss", "iat", "exp"]}
            claims = jwt.decode(self._bearer(), self.app_public_key, ["RS256"], options)
        except jwt.PyJWTError:
            refuse(401, "A JSON web token could not be decoded")
        if not claims["iat"] <= self.clock.now() < claims["exp"] <= self.clock.now() + 600:
            refuse(401, "'Expiration time' claim ('exp') is not within ten minutes")

    def _conditional(self, response: Response) -> Response:
        if request.method == "GET" and response.status_code == 200:
            response.set_etag(hashlib.sha256(response.get_data()).hexdigest(), weak=True)
            response.make_conditional(request)
        self.quota_used += response.status_code != 304
        quota = {"limit": 5000, "remaining": self.quota_left, "reset": int(self.clock.now()) + 600}
        for name, value in quota.items():
            response.headers.setdefault(f"x-ratelimit-{name}", str(value))
        return response

    def _user(self) -> Json:
        self._authenticate()
        if g.login.endswith("[bot]"):
            refuse(403, "Resource not accessible by integration")
        return shapes.profile(self.api, g.login)

    def _app(self) -> Json:
        self._authenticate_app()
        return shapes.app(self.api, APP_SLUG)

    def _installation(self, owner: str, name: str) -> Json:
        self._authenticate_app()
        return shapes.installation(self.api, APP_SLUG) if f"{owner}/{name}" in self.repos else refuse(404, "Not Found")

    def _grant(self) -> tuple[Json, int]:
        self._authenticate_app()
        token, expires = f"ghs_{secrets.token_hex(30)}", self.clock.now() + 3600
        self.tokens[token] = f"{APP_SLUG}[bot]", expires
        return {"token": token, "expires_at": iso(expires), "permissions": self.permissions}, 201

    def _repository(self, repo: FakeRepo) -> Json:
        changing = {"default_branch": repo.default_branch, "has_issues": repo.has_issues}
        # A push moves this; a hash of the files stands in for its time.
        pushed = int(hashlib.sha256(repr(repo.files).encode()).hexdigest()[:7], 16)
        rights = {"admin": False, "pull": True, "push": g.login in repo.writers}
        mine = {} if g.login.endswith("[bot]") else {"permissions": rights}
        shape = shapes.repository(self.api, repo.name, repo.id) | {"html_url": f"{self.url}/{repo.name}"}
        return shape | changing | mine | {"pushed_at": iso(pushed)}

    def _permission(self, repo: FakeRepo, login: str) -> Json:
        if login == "ghost" or login.endswith("[bot]"):
            refuse(404, f"{login} is not a user")
        level = "admin" if login in repo.admins else "write" if login in repo.writers else "read"
        return {"permission": level, "role_name": level, "user": shapes.user(self.api, login) | {"role_name": level}}
