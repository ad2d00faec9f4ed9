"""A strict stand-in for Slack's Web API: the methods that flakeward calls, with their scopes and limits."""

import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from flask import Response, jsonify, request

from bot.core.context import Clock
from bot.demo.block_limits import InvalidBlocks, check_message, check_view
from bot.demo.standin import Json, StandIn

TEAM = "T0DEMO"
BOT_TOKEN = "xoxb-stand-in"
APP_TOKEN = "xapp-stand-in"
_SCOPE_OF = {
    "chat.postMessage": "chat:write",
    "chat.update": "chat:write",
    "conversations.list": "channels:read",
    "conversations.info": "channels:read",
    "conversations.join": "channels:join",
    "conversations.open": "im:write",
    "conversations.history": "channels:history",
    "conversations.replies": "channels:history",
    "users.info": "users:read",
    "usergroups.list": "usergroups:read",
}
_PAGE = 3  # Slack may give fewer items than were asked for, so a client must follow the cursor.


class ApiError(Exception):
    pass


@dataclass
class Chat:
    """A message as people see it."""

    channel: str
    ts: str
    text: str
    blocks: list[Json]
    only_for: str = ""
    thread_ts: str = ""
    broadcast: bool = False
    metadata: Json = field(default_factory=dict)


@dataclass
class Responder:
    channel: str
    user: str
    made_at: float
    original: Chat | None
    uses: int = 0


class FakeSlack(StandIn):
    def __init__(self, clock: Clock, scopes: list[str]) -> None:
        super().__init__(clock)
        self.scopes = set(scopes)
        self.token = BOT_TOKEN
        self.users: dict[str, Json] = {}
        self.groups: list[Json] = []
        self.enterprise: Json = {}  # What auth.test adds on Enterprise Grid.
        self.channels: dict[str, Json] = {}
        self.chats: list[Chat] = []
        self.modals: dict[str, Json] = {}
        self.homes: dict[str, Json] = {}
        self.refused_blocks: list[str] = []
        self.shows_charts = True
        self.socket_url = ""
        self._triggers: dict[str, tuple[str, float]] = {}
        self._responders: dict[str, Responder] = {}
        self.app.add_url_rule("/api/<method>", view_func=self._api, methods=["GET", "POST"])
        self.app.add_url_rule("/respond/<key>", view_func=self._respond, methods=["POST"])

    def add_user(self, user_id: str, name: str, **flags: object) -> None:
        self.users[user_id] = {"id": user_id, "team_id": TEAM, "name": name, "profile": {"display_name": name}} | flags

    def add_channel(self, channel_id: str, name: str, joined: bool = True, private: bool = False) -> None:
        self.channels[channel_id] = {"id": channel_id, "name": name, "is_member": joined, "is_private": private}

    def new_trigger(self, user: str) -> str:
        self._triggers[trigger := secrets.token_hex(8)] = user, self.clock.now()
        return trigger

    def new_response_url(self, channel: str, user: str, original: Chat | None = None) -> str:
        self._responders[key := secrets.token_hex(8)] = Responder(channel, user, self.clock.now(), original)
        return f"{self.url}/respond/{key}"

    def show(self, channel: str, text: str, blocks: list[Json], **more: Any) -> Chat:
        with self.lock:
            after = float(self.chats[-1].ts) + 1e-5 if self.chats else 0
            self.chats.append(Chat(channel, f"{max(self.clock.now(), after):.6f}", text, blocks, **more))
            return self.chats[-1]

    def _api(self, method: str) -> Response:
        arguments: Json = request.values.to_dict() | (request.get_json(silent=True) or {})
        handler: Callable[[Json], Json] | None = getattr(self, "_" + method.replace(".", "_").lower(), None)
        try:
            expected = APP_TOKEN if method == "apps.connections.open" else self.token
            if request.headers.get("Authorization") != f"Bearer {expected}":
                raise ApiError("invalid_auth")
            if not handler or "." not in method:
                raise ApiError("unknown_method")
            if method in _SCOPE_OF and _SCOPE_OF[method] not in self.scopes:
                raise ApiError("missing_scope")
            response = jsonify({"ok": True} | handler(arguments))
        except ApiError as error:
            response = jsonify(ok=False, error=str(error))
        response.headers["x-oauth-scopes"] = ",".join(sorted(self.scopes))
        return response

    def _checked(self, check: Callable[[], None], blocks: list[Json]) -> None:
        if not self.shows_charts and any(block["type"] == "data_visualization" for block in blocks):
            raise ApiError("invalid_blocks")
        try:
            check()
        except (InvalidBlocks, KeyError) as error:
            self.refused_blocks.append(repr(error))
            raise ApiError("invalid_blocks") from None

    def _content(self, arguments: Json) -> tuple[str, list[Json]]:
        text, blocks = arguments.get("text", ""), arguments.get("blocks", [])
        self._checked(lambda: check_message(blocks, text), blocks)
        return text, blocks

    def _joined(self, arguments: Json) -> str:
        channel = self.channels.get(arguments.get("channel", ""))
        if not channel or (channel["is_private"] and not channel["is_member"]):
            raise ApiError("channel_not_found")
        if not channel["is_member"]:
            raise ApiError("not_in_channel")
        return str(channel["id"])

    @staticmethod
    def _paged(key: str, items: list[Json], arguments: Json) -> Json:
        start = int(arguments.get("cursor") or 0)
        onward = str(start + _PAGE) if start + _PAGE < len(items) else ""
        return {key: items[start : start + _PAGE], "response_metadata": {"next_cursor": onward}}

    def _auth_test(self, _: Json) -> Json:
        return {
            "team_id": TEAM,
            "team": "demo",
            "user": "flakeward",
            "user_id": "U0BOT",
            "bot_id": "B0BOT",
        } | self.enterprise

    def _apps_connections_open(self, _: Json) -> Json:
        return {"url": self.socket_url}

    def _users_info(self, arguments: Json) -> Json:
        if arguments["user"] not in self.users:
            raise ApiError("user_not_found")
        return {"user": self.users[arguments["user"]]}

    def _usergroups_list(self, arguments: Json) -> Json:
        hidden = set() if arguments.get("include_users") in ("1", "true") else {"users"}
        return {"usergroups": [{k: v for k, v in group.items() if k not in hidden} for group in self.groups]}

    def _conversations_list(self, arguments: Json) -> Json:
        visible = [c for c in self.channels.values() if c["name"] and (c["is_member"] or not c["is_private"])]
        return self._paged("channels", visible, arguments)

    def _conversations_info(self, arguments: Json) -> Json:
        channel = self.channels.get(arguments["channel"])
        if not channel or (channel["is_private"] and not channel["is_member"]):
            raise ApiError("channel_not_found")
        return {"channel": channel}

    def _conversations_join(self, arguments: Json) -> Json:
        self._conversations_info(arguments)["channel"]["is_member"] = True
        return self._conversations_info(arguments)

    def _conversations_open(self, arguments: Json) -> Json:
        self._users_info({"user": arguments["users"]})
        self.add_channel(channel := f"D{arguments['users']}", "", private=True)
        return {"channel": {"id": channel}}

    def _conversations_history(self, arguments: Json) -> Json:
        channel, thread = self._joined(arguments), arguments.get("ts", "")
        with_metadata = arguments.get("include_all_metadata") in ("1", "true")
        found = [
            {"ts": chat.ts, "text": chat.text} | ({"metadata": chat.metadata} if with_metadata else {})
            for chat in reversed(self.chats)
            if chat.channel == channel and not chat.only_for and float(chat.ts) > float(arguments.get("oldest", 0))
            if chat.thread_ts == thread or (chat.broadcast and not thread)
        ]
        return self._paged("messages", found, arguments)

    _conversations_replies = _conversations_history

    def _chat_postmessage(self, arguments: Json) -> Json:
        channel, metadata = self._joined(arguments), arguments.get("metadata") or {}
        chat = self.show(
            channel,
            *self._content(arguments),
            thread_ts=arguments.get("thread_ts", ""),
            broadcast=bool(arguments.get("reply_broadcast")),
            metadata={} if "." in metadata.get("event_type", "") else metadata,
        )
        return {"channel": channel, "ts": chat.ts}

    def _chat_update(self, arguments: Json) -> Json:
        where = self._joined(arguments), arguments["ts"], ""
        chat = next((chat for chat in self.chats if (chat.channel, chat.ts, chat.only_for) == where), None)
        if not chat:
            raise ApiError("message_not_found")
        chat.text, chat.blocks = self._content(arguments)
        return {"channel": chat.channel, "ts": chat.ts}

    def _view(self, arguments: Json) -> Json:
        view: Json = json.loads(arguments["view"]) if isinstance(arguments["view"], str) else arguments["view"]
        self._checked(lambda: check_view(view), view["blocks"])
        return view | {"id": f"V{secrets.token_hex(4).upper()}"}

    def _views_open(self, arguments: Json) -> Json:
        if arguments["trigger_id"] not in self._triggers:
            raise ApiError("exchanged_trigger_id")
        user, made_at = self._triggers.pop(arguments["trigger_id"])
        if self.clock.now() - made_at > 3:
            raise ApiError("expired_trigger_id")
        self.modals[user] = self._view(arguments)
        return {"view": self.modals[user]}

    def _views_publish(self, arguments: Json) -> Json:
        self.homes[arguments["user_id"]] = self._view(arguments)
        return {"view": self.homes[arguments["user_id"]]}

    def _respond(self, key: str) -> tuple[str, int]:
        responder, body = self._responders[key], request.get_json()
        if responder.uses >= 5 or self.clock.now() - responder.made_at > 30 * 60:
            return ("used_url" if responder.uses >= 5 else "expired_url"), 404
        try:
            text, blocks = self._content(body)
        except ApiError as error:
            return str(error), 400
        responder.uses += 1
        if responder.original and body.get("replace_original", True):
            responder.original.text, responder.original.blocks = text, blocks
        else:
            only_for = "" if body.get("response_type") == "in_channel" else responder.user
            self.show(responder.channel, text, blocks, only_for=only_for)
        return "ok", 200
