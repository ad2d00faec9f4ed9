"""What falls due with time."""

from bot.rules.durations import HOUR
from bot.usecases import digest, expiry, lifting, watchdog
from bot.usecases.context import Repo
from bot.usecases.tasks import Prune, enqueue


def do_chores(repo: Repo) -> None:
    watchdog.watch(repo)
    expiry.tend_expiries(repo)
    if repo.now() - (repo.fact("hourly_chores_at") or 0) > HOUR:
        lifting.end_probations(repo)
        enqueue(repo, Prune(repo.id))
        repo.remember("hourly_chores_at", repo.now())
    digest.send_due(repo)
