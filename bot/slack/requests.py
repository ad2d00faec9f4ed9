"""What people ask for in Slack. A request is stored before it is acknowledged, and answered from the outbox."""

import logging

from msgspec import Struct
from msgspec.structs import replace

from bot.commands import answering, mentions, stale_buttons
from bot.core import posts
from bot.core.context import Repo
from bot.core.posts import Post
from bot.core.tasks import Later, Reply, Task, discard, enqueue
from bot.messages import home, words
from bot.messages.parts import Button, Buttons, Divider, Line, Message, buttons, message
from bot.rules.commands.intents import Intent, Say, Triage
from bot.rules.disables.changes import Actor
from bot.slack import form
from bot.slack.api import Slack, SlackRefused
from bot.slack.members import Members
from flakeward_ci.refusal import Refused
from storage.database import StorageError

log = logging.getLogger(__name__)


class Typed(Struct, tag=True):
    command: str
    text: str


class Pressed(Struct, tag=True):
    token: str
    button: str


class Submitted(Struct, tag=True):
    intent: Intent


class Pointed(Struct, tag=True):
    """The message shortcut, used on a message with this text."""

    text: str


Ask = Typed | Pressed | Submitted | Pointed


class Request(Task):
    id: str
    user: str
    team: str
    ask: Ask
    response_url: str = ""
    trigger_id: str = ""
    on_home: bool = False
    lane = "requests"

    @property
    def key(self) -> str:
        return f"request {self.id}"

    @property
    def queue(self) -> str:
        return f"requests of {self.user}"


class Desk:
    def __init__(self, slack: Slack, members: Members) -> None:
        self._slack, self._members = slack, members

    def answer(self, repo: Repo, request: Request) -> None:
        try:
            actor = self._members.actor(request.user, request.team)
            if self._opens_form(repo, actor, request):
                return
            self._answer(repo, actor, request)
            log.info("request %s from %s (%s) is answered", request.id, request.user, type(request.ask).__name__)
        except Refused as refusal:
            log.info("request %s from %s is refused: %r", request.id, request.user, str(refusal))
            _reply(repo, request, words.refusal(str(refusal)))
        except (Later, StorageError):
            raise
        except Exception:
            # It must not hold up this person's next request.
            log.exception("request %s failed", request.id)
            _reply(repo, request, words.refusal(f"flakeward hit a fault; its log has it under {request.id}."))

    def _opens_form(self, repo: Repo, actor: Actor, request: Request) -> bool:
        if request.ask != Typed(repo.bot.settings.commands.disable, ""):
            return False
        self._members.require_right_to_act(repo, actor)
        try:
            self._slack.call("views.open", trigger_id=request.trigger_id, view=form.view(repo, request.response_url))
        except (SlackRefused, Later):  # The trigger lasts three seconds; the usage line is the next best thing.
            return False
        return True

    def _answer(self, repo: Repo, actor: Actor, request: Request) -> None:
        ask, asked = request.ask, _understand(repo, actor, request.ask)
        if isinstance(asked, Say):  # A Home tab's button may lead to another repository.
            repo, text = answering.choose_repo(repo.bot, repo, asked.text)
            asked = Say(text)
        if changing := answering.changes_something(asked):
            self._members.require_right_to_act(repo, actor)
        shown = None if changing else answering.perform(repo, actor, asked)
        # The effect, the reply and the request's removal are one transaction, so nothing happens twice.
        with repo.db.transaction():
            if isinstance(ask, Pressed) and not request.on_home:
                _press(repo, actor, request, ask, shown)
            else:
                _reply(repo, request, shown or answering.perform(repo, actor, asked), at_home=asked == Say("home"))


def _understand(repo: Repo, actor: Actor, ask: Ask) -> Intent | Message:
    match ask:
        case Typed():
            return answering.understand(repo, actor, ask.command, ask.text)
        case Submitted():
            return ask.intent
        case Pointed():
            return mentions.tests_in(repo, ask.text)
        case Pressed():
            post, _, button = _button(repo, ask)
            return stale_buttons.second_thoughts(repo, button.intent, post.at) or button.intent


def _button(repo: Repo, pressed: Pressed) -> tuple[Post, Buttons, Button]:
    post = posts.load(repo.db, pressed.token)
    if not post:
        raise Refused("That button is too old. Ask for the test's status, and use the buttons there.")
    for row in post.message.parts:
        for button in row.buttons if isinstance(row, Buttons) else ():
            if isinstance(row, Buttons) and button.id == pressed.button:
                return post, row, button
    raise Refused("Someone has already acted on that. The message shows what was done.")


def _press(repo: Repo, actor: Actor, request: Request, pressed: Pressed, shown: Message | None) -> None:
    # Looked up again, now that nobody else can press it first.
    post, row, button = _button(repo, pressed)
    result = shown or answering.perform(repo, actor, button.intent)
    if changed := not shown and not result.refused:
        outcome = next(part for part in result.parts if isinstance(part, Line))
        # A claim settles nothing, so the other buttons stay.
        claimed = isinstance(button.intent, Triage) and button.intent.action == "claim"
        rest = buttons(*(other for other in row.buttons if other is not button and (claimed or _only_shows(other))))
        spent = message(*([outcome, rest] if part is row else part for part in post.message.parts)).parts
        posts.amend(repo, post.token, message=replace(post.message, parts=spent))
    keeps_place = bool(post.channel) or (post.message.stays and not isinstance(button.intent, Say))
    if changed and post.channel:
        posts.refresh(repo, post.token)
    elif changed and keeps_place:
        posts.amend(repo, post.token, response_url=request.response_url, replaces=True)
        enqueue(repo, Reply(repo.id, post.token, request.user))
    _reply(repo, request, result, replaces=not keeps_place)


def _only_shows(button: Button) -> bool:
    return not answering.changes_something(button.intent)


def _reply(repo: Repo, request: Request, answer: Message, replaces: bool = False, at_home: bool = False) -> None:
    way_back = [Divider(), home.BACK] if request.on_home and not at_home else []
    answer = message(answer.parts, answering.caveats(repo, answer), way_back, stays=answer.stays)
    post = Post(
        repo.id, answer, user=request.user, response_url=request.response_url, replaces=replaces, home=request.on_home
    )
    with repo.db.transaction():
        enqueue(repo, Reply(repo.id, posts.save(repo, post).token, request.user))
        discard(repo, request)
