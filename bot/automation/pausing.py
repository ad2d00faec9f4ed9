"""Whether flakeward may act by itself."""

from bot.core import posts
from bot.core.context import Repo
from bot.disables import issue_store
from bot.messages import judgement as say
from bot.messages.parts import Message
from bot.rules.disables.changes import Actor, Change
from bot.rules.durations import DAY
from flakeward_ci.refusal import Refused

_READS_THE_LIST = 14 * DAY


def why_not_automatic(repo: Repo) -> str:
    if repo.settings.read_only:
        return "flakeward only reads this repository's issues"
    if repo.fact("paused"):
        return "automatic changes are paused"
    if repo.settings.suggest_only:
        return "this repository is set to suggest only"
    if repo.now() - (repo.fact("list_read_at") or 0) > _READS_THE_LIST:
        return "no CI job is known to read the disabled list"
    if repo.bot.settings.has_github and not repo.fact("synced_at"):
        return "the issues have not been read from GitHub yet"
    return ""


def set_paused(repo: Repo, actor: Actor, paused: bool, reason: str) -> Message:
    if bool(repo.fact("paused")) == paused:
        raise Refused(f"Automatic changes are {'already' if paused else 'not'} paused.")
    repo.remember("paused", paused or None)
    change = issue_store.record(repo, Change(repo.now(), actor, "pause" if paused else "resume", reason))
    posts.announce(repo, told := say.paused(change, why_not_automatic(repo), repo.bot.settings.commands.flaky))
    return told
