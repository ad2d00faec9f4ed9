"""What people ask for in Slack. A request is stored before it is acknowledged, and answered from the outbox."""

import logging

from msgspec import Struct
from msgspec.structs import replace

from bot.messages import words
from bot.messages.parts import Buttons, Line, Message, line, message
from bot.rules.changes import Actor
from bot.rules.intents import Intent, Say
from bot.slack import form
from bot.slack.api import Slack, SlackRefused
from bot.slack.members import Members
from bot.usecases import commands, posts
from bot.usecases.context import Repo
from bot.usecases.posts import Post
from bot.usecases.tasks import Later, Reply, Task, discard, enqueue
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


class Request(Task):
    id: str
    user: str
    team: str
    ask: Typed | Pressed | Submitted
    response_url: str = ""
    trigger_id: str = ""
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
            if self._opens_form(repo, request):
                return
            # The effect, the reply and the request's removal are one transaction, so nothing happens twice.
            with repo.db.transaction():
                self._answer(repo, actor, request)
                discard(repo, request)
        except Refused as refusal:
            _reply(repo, request, words.refusal(str(refusal)))
        except (Later, StorageError):
            raise
        except Exception:
            # It must not hold up this person's next request.
            log.exception("request %s failed", request.id)
            _reply(repo, request, words.refusal(f"flakeward hit a fault; its log has it under {request.id}."))

    def _opens_form(self, repo: Repo, request: Request) -> bool:
        if request.ask != Typed(repo.bot.settings.commands.disable, ""):
            return False
        try:
            self._slack.call("views.open", trigger_id=request.trigger_id, view=form.view(repo, request.response_url))
        except (SlackRefused, Later):  # The trigger lasts three seconds; the usage line is the next best thing.
            return False
        return True

    def _answer(self, repo: Repo, actor: Actor, request: Request) -> None:
        match request.ask:
            case Typed(command, text):
                asked = commands.understand(repo, actor, command, text)
                _reply(repo, request, commands.perform(repo, actor, asked))
            case Submitted(intent):
                _reply(repo, request, commands.perform(repo, actor, intent))
            case Pressed(token, button):
                _press(repo, actor, request, posts.load(repo.db, token), button)


def _press(repo: Repo, actor: Actor, request: Request, post: Post | None, button_id: str) -> None:
    if not post:
        raise Refused("That button is too old. Ask for the test's status, and use the buttons there.")
    rows = [part for part in post.message.parts if isinstance(part, Buttons)]
    row, button = next(((row, b) for row in rows for b in row.buttons if b.id == button_id), (None, None))
    if not row or not button:
        raise Refused("That button has already been used.")
    result = commands.perform(repo, actor, button.intent)
    changed = commands.changes_something(button.intent)
    if changed:
        outcome = next(part for part in result.parts if isinstance(part, Line))
        spent = [line("☑️ ", outcome.spans) if part is row else part for part in post.message.parts]
        post = posts.amend(repo, post.token, message=replace(post.message, parts=tuple(spent)))
    if post.channel:
        posts.refresh(repo, post.token if changed else "")
        _reply(repo, request, result)
    elif post.message.stays and not isinstance(button.intent, Say):
        if changed:
            posts.amend(repo, post.token, response_url=request.response_url, replaces=True)
            enqueue(repo, Reply(repo.id, post.token))
        _reply(repo, request, result)
    else:
        _reply(repo, request, result, replaces=True)


def _reply(repo: Repo, request: Request, answer: Message, replaces: bool = False) -> None:
    with repo.db.transaction():
        answer = message(answer.parts, commands.caveats(repo, answer), stays=answer.stays)
        post = Post(repo.id, answer, user=request.user, response_url=request.response_url, replaces=replaces)
        enqueue(repo, Reply(repo.id, posts.save(repo, post).token))
        discard(repo, request)
