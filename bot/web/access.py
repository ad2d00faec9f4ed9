"""Who may call the routes for CI."""

import hmac
from typing import Any

import jwt
from flask import request
from werkzeug.exceptions import Forbidden, ServiceUnavailable, Unauthorized

from bot.core.context import Bot, Repo
from bot.github.oidc import Oidc
from flakeward_ci.refs import branch_for, branch_in, pull_request_in


def bearer() -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def is_token(bot: Bot, setting: str) -> bool:
    expected = bot.settings[setting]
    return bool(expected) and hmac.compare_digest(bearer().encode(), expected.encode())


def authorize(bot: Bot, oidc: Oidc, writing: bool) -> tuple[Repo, dict[str, Any]]:
    """The repository that the request may use, and the fields of its job that its token proves."""
    if bearer().startswith("eyJ") and any(repo.settings.oidc for repo in bot.repos):
        return _by_claims(bot, oidc)
    writes = [repo for repo in bot.repos if is_token(bot, repo.settings.token_variable)]
    reads = writes or [repo for repo in bot.repos if is_token(bot, repo.settings.read_token_variable)]
    if not reads:
        if not any(bot.settings[repo.settings.token_variable] for repo in bot.repos):
            raise Unauthorized("This route is closed, because FLAKEWARD_TOKEN is not set on the bot.")
        raise Unauthorized("The token is missing or wrong. Send the header `Authorization: Bearer <FLAKEWARD_TOKEN>`.")
    if writing and not writes:
        raise Forbidden("This token can only read the disabled list. Upload with FLAKEWARD_TOKEN.")
    name = request.args.get("repo", "")
    if len(reads) < len(bot.repos) and name and name.lower() not in (repo.name.lower() for repo in reads):
        raise Forbidden(f"This token is not for {name[:200]}.")
    return (reads[0] if len(reads) == 1 and not name else bot.repo(name)), {}


def _by_claims(bot: Bot, oidc: Oidc) -> tuple[Repo, dict[str, Any]]:
    try:
        claims = oidc.claims(bearer())
    except jwt.PyJWKClientConnectionError:
        raise ServiceUnavailable("GitHub's signing keys cannot be fetched. Try again.", retry_after=5) from None
    except jwt.PyJWTError as error:
        raise Unauthorized(f"The OIDC token is not valid: {error}.") from None
    # By id, because a repository's old name can be taken by someone else.
    repo = next((r for r in bot.repos if r.settings.oidc and str(r.state.github_id) == claims["repository_id"]), None)
    if not repo or request.args.get("repo", repo.name).lower() not in (repo.name.lower(), claims["repository"].lower()):
        raise Forbidden(f"The OIDC token is from {claims['repository']}, which may not use this repository's routes.")
    proven: dict[str, Any] = {"branch": branch_for(claims["event_name"], branch_in(claims["ref"]))}
    proven |= {"run": claims.get("run_id"), "attempt": claims.get("run_attempt")}
    # In a pull request, the claim names a merge commit and the job names its head.
    if pr := pull_request_in(claims["ref"]):
        return repo, proven | {"pr": pr}
    return repo, proven | ({} if claims["event_name"].startswith("pull_request") else {"commit": claims.get("sha")})
