"""What people do in Slack, sent to the bot as Slack would send it."""

import json
import secrets
import time
from collections.abc import Callable
from urllib.parse import urlencode

import httpx
from slack_sdk.signature import SignatureVerifier

from bot.demo.block_limits import check_options
from bot.demo.slack import TEAM, Chat, FakeSlack
from bot.demo.standin import Json

SIGNING_SECRET = "stand-in-signing-secret"
# Takes the kind of envelope, as Socket Mode names it, and the payload. Gives the acknowledgement.
Transport = Callable[[str, Json], Json]


def signed_request(kind: str, payload: Json, secret: str = SIGNING_SECRET, at: float = 0) -> tuple[str, dict[str, str]]:
    form = payload if kind == "slash_commands" else {"payload": json.dumps(payload)}
    body = json.dumps(payload) if kind == "events_api" else urlencode(form)
    timestamp = str(int(at or time.time()))
    return body, {
        "Content-Type": "application/json" if kind == "events_api" else "application/x-www-form-urlencoded",
        "X-Slack-Request-Timestamp": timestamp,
        "X-Slack-Signature": SignatureVerifier(secret).generate_signature(timestamp=timestamp, body=body) or "",
    }


def over_http(client: httpx.Client, bot_url: Callable[[], str]) -> Transport:
    def send(kind: str, payload: Json) -> Json:
        body, headers = signed_request(kind, payload)
        response = client.post(f"{bot_url()}/slack/events", content=body, headers=headers, timeout=3)
        response.raise_for_status()
        is_json = "json" in response.headers.get("content-type", "")
        return dict(response.json()) if is_json else {"text": response.text} if response.text else {}

    return send


class SlackUser:
    def __init__(self, slack: FakeSlack, send: Transport, user_id: str, channel: str, team: str = TEAM) -> None:
        self._slack, self._send = slack, send
        self.id, self.channel, self._team = user_id, channel, team

    def command_payload(self, typed: str) -> Json:
        command, _, text = typed.strip().partition(" ")
        return {
            "command": command,
            "text": text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"),
            "team_id": self._team,
            "user_id": self.id,
            "channel_id": self.channel,
            "channel_name": self._slack.channels[self.channel]["name"],
            "response_url": self._slack.new_response_url(self.channel, self.id),
            "trigger_id": self._slack.new_trigger(self.id),
        }

    def type(self, typed: str) -> None:
        if text := self._send("slash_commands", self.command_payload(typed)).get("text"):
            self._slack.show(self.channel, text, [], only_for=self.id)

    def _interact(self, kind: str, **fields: object) -> Json:
        sender = {"user": {"id": self.id}, "team": {"id": self._team}, "trigger_id": self._slack.new_trigger(self.id)}
        return self._send("interactive", {"type": kind} | sender | fields)

    def press(self, button: Json, chat: Chat | None) -> None:
        """Presses a button in a message; or on the Home tab, which gives no address to reply to."""
        where: Json = {"view": self._slack.homes.get(self.id)}
        if chat:
            where = {
                "channel": {"id": chat.channel},
                "response_url": self._slack.new_response_url(chat.channel, self.id, chat),
            }
        self._interact("block_actions", actions=[button | {"block_id": "b"}], **where)

    def use_shortcut(self, callback_id: str, message: Json) -> None:
        url = self._slack.new_response_url(self.channel, self.id)
        channel = {"id": self.channel, "name": self._slack.channels[self.channel]["name"]}
        self._interact("message_action", callback_id=callback_id, message=message, channel=channel, response_url=url)

    def open_home(self) -> None:
        event = {"type": "app_home_opened", "user": self.id, "tab": "home", "channel": f"D{self.id}"}
        envelope = {"type": "event_callback", "team_id": self._team, "event_id": f"Ev{secrets.token_hex(6)}"}
        self._send("events_api", envelope | {"event": event})

    def search(self, action_id: str, typed: str) -> list[Json]:
        view = self._slack.modals[self.id]
        answer = self._interact("block_suggestion", action_id=action_id, block_id=action_id, value=typed, view=view)
        options: list[Json] = answer.get("options", [])
        check_options(options)
        return options

    def submit(self, values: dict[str, Json]) -> Json:
        """Submits the open modal with these inputs, by action id. Gives the errors that it shows."""
        view, state = self._slack.modals[self.id], {}
        for block in (block for block in view["blocks"] if block["type"] == "input"):
            element = block["element"]
            initial = {"selected_option": element["initial_option"]} if "initial_option" in element else {}
            value = values.get(element["action_id"], initial)
            if not block["optional"] and not any(value.values()):
                return {block["block_id"]: "Please complete this required field."}
            state[block["block_id"]] = {element["action_id"]: {"type": element["type"]} | value}
        errors: Json = self._interact("view_submission", view=view | {"state": {"values": state}}).get("errors", {})
        if not errors:
            del self._slack.modals[self.id]
        return errors
