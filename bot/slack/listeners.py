"""The Bolt app. Listeners only store what was asked; `requests` answers it."""

import logging
import re
import secrets
from typing import Any

from slack_bolt import Ack, App, BoltResponse
from slack_bolt.authorization import AuthorizeResult

from bot.commands import answering
from bot.core import posts
from bot.core.context import Bot, Repo
from bot.core.tasks import Later, enqueue, queued_before
from bot.rules.commands.intents import Say
from bot.slack import form
from bot.slack.api import Slack
from bot.slack.manifest import SHORTCUT
from bot.slack.members import Members
from bot.slack.requests import Ask, Pointed, Pressed, Request, Submitted, Typed
from bot.slack.typed import as_typed, texts_in
from flakeward_ci.refusal import Refused
from storage.database import StorageError

log = logging.getLogger(__name__)
# Below this level Bolt logs whole payloads, and warns at each start that we authorise requests ourselves.
_bolt_log = logging.getLogger("bolt")
_bolt_log.setLevel(logging.ERROR)
MOST_UNANSWERED = 100
Body = dict[str, Any]


def build_app(bot: Bot, slack: Slack, members: Members) -> App:
    def authorize(enterprise_id: str | None, team_id: str | None) -> AuthorizeResult:
        # Bolt's default would call Slack before the acknowledgement. `Members` checks the workspace.
        return AuthorizeResult(enterprise_id=enterprise_id, team_id=team_id, bot_token=slack.client.token)

    app = App(
        name="flakeward",
        logger=_bolt_log,
        client=slack.client,
        signing_secret=bot.settings["SLACK_SIGNING_SECRET"] or secrets.token_hex(),
        authorize=authorize,
        # The listener runs, and so the request is stored, before Slack gets its acknowledgement.
        process_before_response=True,
    )

    def store(repo: Repo, body: Body, ask: Ask, response_url: str, on_home: bool = False) -> None:
        trigger = body.get("trigger_id", "")
        unique = trigger or body.get("event_id") or repr(body)
        request = Request(repo.id, secrets.token_hex(6), *_sender(body), ask, response_url, trigger, on_home)
        with bot.db.transaction():
            # A request that is sent again, by Slack or by someone who recorded it, counts once.
            if repo.is_first_time("request", unique, ask):
                if queued_before(repo, request) >= MOST_UNANSWERED:
                    raise Refused(f"{MOST_UNANSWERED} requests of yours are still waiting. Try again in a moment")
                enqueue(repo, request)

    @app.command(re.compile(".*"))
    def command_typed(ack: Ack, body: Body) -> None:
        default = bot.repo_of_channel(body.get("channel_id", ""), body.get("channel_name", ""))
        repo, text = answering.choose_repo(bot, default, as_typed(body.get("text", "")))
        store(repo, body, Typed(body["command"], text), body.get("response_url", ""))
        ack()

    @app.action(re.compile("press:.*"))
    def button_pressed(ack: Ack, body: Body, action: Body) -> None:
        post = posts.load(bot.db, action.get("value", ""))
        repo = post and bot.repo_by_id(post.repo_id)
        pressed = Pressed(post.token if post and repo else "", action["action_id"].removeprefix("press:"))
        store(repo or bot.repos[0], body, pressed, body.get("response_url", ""), on_home="view" in body)
        ack()

    @app.shortcut(SHORTCUT)
    def shortcut_used(ack: Ack, body: Body) -> None:
        default = bot.repo_of_channel(body["channel"]["id"], body["channel"].get("name", ""))
        text = as_typed("\n".join(dict.fromkeys(texts_in(body["message"]))))[: answering.LONGEST_COMMAND]
        store(answering.choose_repo(bot, default, text)[0], body, Pointed(text), body["response_url"])
        ack()

    @app.event("app_home_opened")
    def home_opened(ack: Ack, body: Body, event: Body) -> None:
        if event.get("tab") == "home":
            store(bot.repos[0], body, Submitted(Say("home")), "", on_home=True)
        ack()

    @app.options("test")
    def test_searched(ack: Ack, body: Body) -> None:
        try:
            members.actor(*_sender(body))
            ack(options=form.suggestions(bot.repo(form.origin(body["view"])[0]), body["value"]))
        except (Refused, Later):
            ack(options=[])

    @app.view(form.CALLBACK)
    def form_submitted(ack: Ack, body: Body, view: Body) -> None:
        name, response_url = form.origin(view)
        if intent := form.intent(repo := bot.repo(name), view):
            store(repo, body, Submitted(intent), response_url)
            ack()
        else:
            ack(response_action="errors", errors={"test": "That test is no longer known. Search for it again."})

    @app.error
    def failed(error: Exception, body: Body) -> BoltResponse:
        expected = isinstance(error, Refused | StorageError)
        log.error("a request from Slack was not stored: %s", error, exc_info=None if expected else error)
        cause = f"flakeward cannot write ({error}); its disk may be full" if expected else "flakeward hit a fault"
        said = f"Nothing changed: {error if isinstance(error, Refused) else cause + '. Tell whoever runs it'}."
        # Slack shows the text only for a command; for the rest, an error status makes it warn or retry.
        return BoltResponse(status=200 if "command" in body else 503, body=said)

    return app


def _sender(body: Body) -> tuple[str, str]:
    user = body.get("user_id") or body.get("user", {}).get("id") or body.get("event", {}).get("user", "")
    return user, body.get("team_id") or (body.get("team") or {}).get("id", "")
