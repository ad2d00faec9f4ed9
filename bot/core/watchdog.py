"""Tells the channel when the bot itself is in trouble."""

from bot.core import posts
from bot.core.context import Repo
from bot.core.tasks import BAD_CREDENTIALS
from bot.messages import doctor as say
from bot.rules.durations import MINUTE
from storage import outbox

_STUCK_AFTER = 15 * MINUTE


def github_trouble(repo: Repo) -> tuple[float, str] | None:
    """Returns how many seconds GitHub tasks have been failing and the error, or None if it is not worth telling yet."""
    if stuck := outbox.longest_failing(repo.db, "github", repo.id):
        seconds, error = repo.now() - stuck[0], stuck[1]
        if seconds > _STUCK_AFTER or error == BAD_CREDENTIALS:
            return seconds, error
    return None


def watch(repo: Repo) -> None:
    trouble, told = github_trouble(repo), repo.state.told_stuck
    # Announce a recovery only when no task is failing. Otherwise the channel would hear of each wave of failures.
    if (trouble and not told) or (told and not outbox.longest_failing(repo.db, "github", repo.id)):
        with repo.db.transaction():
            posts.announce(repo, say.stuck(repo.name, *trouble) if trouble else say.unstuck(repo.name))
            with repo.changing_state() as state:
                state.told_stuck = bool(trouble)


def tell_of_lost_history(repo: Repo) -> None:
    with repo.db.transaction():
        if repo.is_first_time("told of lost history"):
            posts.announce(repo, say.history_lost(repo.name))
