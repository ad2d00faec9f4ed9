"""Calls Slack's Web API, and sorts its errors into those that may pass and those that will not."""

import re
from collections.abc import Iterator
from functools import cached_property
from http.client import HTTPException
from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.webhook import WebhookClient

from bot.core.settings import Settings
from bot.core.tasks import Hopeless, Later

_TIMEOUT = 10
_PASSING = {"internal_error", "fatal_error", "service_unavailable", "request_timeout", "ratelimited"}
BAD_TOKEN = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}


class SlackRefused(Hopeless):
    def __init__(self, method: str, code: str) -> None:
        super().__init__(f"Slack refused {method}: {code}")
        self.code = code


class Slack:
    def __init__(self, settings: Settings) -> None:
        base = (settings["SLACK_API_URL"] or WebClient.BASE_URL).rstrip("/") + "/"
        # The library's own retry could post a message twice; the outbox looks first.
        self.client = WebClient(settings["SLACK_BOT_TOKEN"], base_url=base, timeout=_TIMEOUT, retry_handlers=[])
        self._channel_ids: dict[str, str] = {}

    def call(self, method: str, **arguments: Any) -> Any:
        try:
            return getattr(self.client, method.replace(".", "_"))(**arguments)
        except SlackApiError as error:
            response: Any = error.response
            status = getattr(response, "status_code", 500)
            code = response.get("error", "") if status < 500 else "internal_error"
            if status == 429:
                wait = {name.lower(): value for name, value in response.headers.items()}.get("retry-after", 30)
                raise Later("Slack's rate limit is used up", float(wait)) from None
            if code in _PASSING:
                raise Later(f"Slack failed on {method}") from None
            raise SlackRefused(method, code) from None
        except (OSError, HTTPException) as error:
            raise Later(f"Slack cannot be reached ({type(error).__name__})") from None

    def pages(self, method: str, key: str, **arguments: Any) -> Iterator[Any]:
        cursor = None
        while True:
            response = self.call(method, cursor=cursor, limit=200, **arguments)
            yield from response[key]
            if not (cursor := (response.get("response_metadata") or {}).get("next_cursor")):
                return

    def respond(self, url: str, body: dict[str, Any]) -> None:
        try:
            response = WebhookClient(url, timeout=_TIMEOUT, retry_handlers=[]).send_dict(body)
        except (OSError, HTTPException) as error:
            raise Later(f"Slack cannot be reached ({type(error).__name__})") from None
        # This address does not always say what it disliked, and a chart is the likeliest cause.
        unusual = any(block["type"] == "data_visualization" for block in body["blocks"])
        if response.status_code in (400, 500) and unusual:
            raise SlackRefused("the reply", "invalid_blocks")
        if response.status_code == 429 or (response.status_code >= 500 and "invalid_blocks" not in response.body):
            raise Later(f"Slack failed with {response.status_code}")
        if response.status_code != 200:
            raise SlackRefused(
                "the reply", "invalid_blocks" if "invalid_blocks" in response.body else response.body[:100]
            )

    @cached_property
    def identity(self) -> Any:
        return self.call("auth.test")

    def channel_id(self, channel: str) -> str:
        """The id of a channel given by id or name; or of the direct conversation with a user."""
        if re.fullmatch(r"[CDG][A-Z0-9]+", channel):
            return channel
        name = channel.lstrip("#")
        if re.fullmatch(r"[UW][A-Z0-9]+", channel) and name not in self._channel_ids:
            self._channel_ids[name] = self.call("conversations.open", users=channel)["channel"]["id"]
        if name not in self._channel_ids:
            kinds = {"types": "public_channel,private_channel", "exclude_archived": True}
            found = next((c for c in self.pages("conversations.list", "channels", **kinds) if c["name"] == name), None)
            if not found:
                raise SlackRefused("conversations.list", "channel_not_found")
            self._channel_ids[name] = found["id"]
        return self._channel_ids[name]
