"""Checks the tokens with which GitHub Actions proves what a job is."""

from functools import cached_property
from typing import Any

import httpx
import jwt

from bot.github.client import GitHub
from flakeward_ci.client import AUDIENCE


class Oidc:
    def __init__(self, github: GitHub) -> None:
        self._http = github.http
        if github.base.endswith("/api/v3"):
            self.issuer = github.base.removesuffix("/api/v3") + "/_services/token"
        elif github.base.endswith(".ghe.com"):
            self.issuer = github.base.replace("://api.", "://token.actions.")
        else:
            self.issuer = "https://token.actions.githubusercontent.com"

    @cached_property
    def _keys(self) -> jwt.PyJWKClient:
        try:
            address = self._http.get(f"{self.issuer}/.well-known/openid-configuration").json()["jwks_uri"]
        except (httpx.HTTPError, ValueError, KeyError) as error:
            raise jwt.PyJWKClientConnectionError(type(error).__name__) from None
        return jwt.PyJWKClient(address, timeout=10)

    def claims(self, token: str) -> dict[str, Any]:
        """Raises `jwt.PyJWTError`."""
        # Refuse what is plainly not ours before asking GitHub for a key.
        jwt.decode(token, options={"verify_signature": False, "verify_iss": True}, issuer=self.issuer)
        key = self._keys.get_signing_key_from_jwt(token)
        required: Any = {"require": ["exp", "repository", "repository_id", "ref", "event_name"]}
        return jwt.decode(token, key, ["RS256"], required, audience=AUDIENCE, issuer=self.issuer, leeway=30)
