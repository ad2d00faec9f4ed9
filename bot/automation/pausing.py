"""Whether flakeward may act by itself."""

from bot.core import audit, posts
from bot.core.context import Repo
from bot.messages import judgement as say
from bot.messages.parts import Message
from bot.rules.disables.changes import Actor, Change
from bot.rules.durations import DAY
from flakeward_ci.refusal import Refused

_READS_THE_LIST = 14 * DAY


def why_not_automatic(repo: Repo) -> str:
    if repo.settings.read_only:
        return "flakeward only reads this repository's issues"
    if repo.state.paused:
        return "automatic changes are paused"
    if repo.settings.suggest_only:
        return "this repository is set to suggest only"
    if repo.now() - repo.state.list_read_at > _READS_THE_LIST:
        return "no CI job is known to read the disabled list"
    if repo.bot.settings.has_github and not repo.state.synced_at:
        return "the issues have not been read from GitHub yet"
    return ""


def set_paused(repo: Repo, actor: Actor, paused: bool, reason: str) -> Message:
    if repo.state.paused == paused:
        raise Refused(f"Automatic changes are {'already' if paused else 'not'} paused.")
    with repo.changing_state() as state:
        state.paused = paused
    change = audit.record(repo, Change(repo.now(), actor, "pause" if paused else "resume", reason))
    posts.announce(repo, told := say.paused(change, why_not_automatic(repo), repo.bot.settings.commands.flaky))
    return told
