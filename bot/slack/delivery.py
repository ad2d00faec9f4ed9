"""Sends stored posts to Slack, each once."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from msgspec.structs import replace

from bot.commands import showing
from bot.core import posts, watchdog
from bot.core.context import Repo
from bot.core.posts import Post
from bot.core.tasks import Deliver, Hopeless, Later, enqueue, is_waiting
from bot.messages.parts import Chart, Message
from bot.messages.plain import chart_as_line
from bot.rules.durations import MINUTE
from bot.slack import blocks
from bot.slack.api import Slack, SlackRefused

Result = TypeVar("Result")
_EVENT_TYPE = "flakeward_post"
_REPLY_PATIENCE = 30
_CLOCK_SKEW = 10 * MINUTE
_NEVER = {
    "message_not_found",
    "cant_update_message",
    "edit_window_closed",
    "invalid_blocks",
    "msg_too_long",
    "cannot_dm_bot",
}


def _render(repo: Repo, post: Post, send: Callable[[dict[str, Any]], Result]) -> Result:
    """Sends the post's text and blocks. Where Slack refuses a chart, it sends them again with the chart as text."""
    message = showing.filled_in(repo, post.message, will_update=not post.user)
    plain = replace(message, parts=tuple(chart_as_line(p) if isinstance(p, Chart) else p for p in message.parts))

    def attempt(shown: Message) -> Result:
        room = blocks.VIEW_BLOCKS if post.home else blocks.MESSAGE_BLOCKS
        return send({"text": blocks.notification(shown), "blocks": blocks.render(shown, post.token, room)})

    try:
        return attempt(message)
    except SlackRefused as refusal:
        if plain == message or refusal.code not in ("invalid_blocks", "invalid_arguments"):
            raise
    return attempt(plain)


def deliver(slack: Slack, repo: Repo, token: str) -> None:
    post = posts.load(repo.db, token)
    if not post or not post.channel:
        return
    try:
        if post.ts:
            where = {"channel": post.channel, "ts": post.ts, "parse": "none"}
            _render(repo, post, lambda content: slack.call("chat.update", **where, **content))
        else:
            _send(slack, repo, post)
    except SlackRefused as refusal:
        if refusal.code in _NEVER:
            raise
        # An invitation or a new token can mend the rest, so the message waits.
        raise Later(f"{refusal}, for {post.channel}") from None


def _send(slack: Slack, repo: Repo, post: Post) -> None:
    channel = slack.channel_id(post.channel)
    parent = posts.load(repo.db, post.parent)
    if parent and not parent.ts and is_waiting(repo, Deliver(repo.id, parent.token)):
        raise Later("the thread's first message is not sent yet", 2)
    thread = parent.ts if parent and parent.channel == channel else ""
    if post.maybe_sent_at and (ts := _already_sent(slack, post, channel, thread)):
        enqueue(repo, Deliver(repo.id, post.token))  # It may have changed since.
    else:
        posts.amend(repo, post.token, maybe_sent_at=post.maybe_sent_at or repo.now())
        arguments: dict[str, Any] = {
            "channel": channel,
            "metadata": {"event_type": _EVENT_TYPE, "event_payload": {"token": post.token, "repo": repo.name}},
            "unfurl_links": False,
            "unfurl_media": False,
            "mrkdwn": False,
        }
        arguments |= {"thread_ts": thread, "reply_broadcast": post.broadcast} if thread else {}
        ts = _render(repo, post, lambda content: _post(slack, arguments | content))
    posts.amend(repo, post.token, channel=channel, ts=ts)


def _post(slack: Slack, arguments: dict[str, Any]) -> str:
    try:
        return str(slack.call("chat.postMessage", **arguments)["ts"])
    except SlackRefused as refusal:
        if refusal.code != "not_in_channel":
            raise
    slack.call("conversations.join", channel=arguments["channel"])
    return str(slack.call("chat.postMessage", **arguments)["ts"])


def _already_sent(slack: Slack, post: Post, channel: str, thread: str) -> str | None:
    """Slack has no idempotency key, so look for the post's token in the channel."""
    method, where = ("conversations.replies", {"ts": thread}) if thread else ("conversations.history", {})
    oldest = f"{(post.maybe_sent_at or 0) - _CLOCK_SKEW:.6f}"
    try:
        for found in slack.pages(
            method, "messages", channel=channel, oldest=oldest, include_all_metadata=True, **where
        ):
            if found.get("metadata", {}).get("event_payload", {}).get("token") == post.token:
                return str(found["ts"])
    except SlackRefused as refusal:
        if refusal.code not in ("not_in_channel", "thread_not_found"):
            raise
    return None


def reply(slack: Slack, repo: Repo, token: str) -> None:
    post = posts.load(repo.db, token)
    if not post:
        return
    try:
        if post.home:
            _render(
                repo,
                post,
                lambda c: slack.call("views.publish", user_id=post.user, view={"type": "home", "blocks": c["blocks"]}),
            )
            return
        if post.response_url:
            body = {"response_type": "ephemeral", "replace_original": post.replaces}
            _render(repo, post, lambda content: slack.respond(post.response_url, body | content))
            return
    except (SlackRefused, Later) as error:
        # The person's later replies wait behind this one, so it does not keep trying for long.
        if isinstance(error, Later) and repo.now() - post.at < _REPLY_PATIENCE:
            raise
        if post.home:
            raise Hopeless(str(error)) from None
    # The address works for 30 minutes and 5 replies. Without it, write to the person directly.
    with repo.db.transaction():
        posts.amend(repo, token, channel=post.user)
        enqueue(repo, Deliver(repo.id, token))


def look_for_earlier_posts(slack: Slack, repo: Repo) -> None:
    with suppress(SlackRefused):  # Where we cannot read, we have not posted.
        channel = slack.channel_id(repo.settings.channel)
        recent = islice(
            slack.pages("conversations.history", "messages", channel=channel, include_all_metadata=True), 200
        )
        payloads = (found.get("metadata", {}).get("event_payload", {}) for found in recent)
        if any(payload.get("repo") == repo.name and not posts.load(repo.db, payload["token"]) for payload in payloads):
            watchdog.tell_of_lost_history(repo)
