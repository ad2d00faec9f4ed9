"""What falls due with time."""

from bot.automation import enabling
from bot.core import watchdog
from bot.core.context import Repo
from bot.core.tasks import Prune, enqueue
from bot.disables import expiry
from bot.rules.durations import HOUR
from bot.views import digest


def do_chores(repo: Repo) -> None:
    watchdog.watch(repo)
    expiry.tend_expiries(repo)
    if repo.now() - (repo.fact("hourly_chores_at") or 0) > HOUR:
        enabling.enable_after_clean_runs(repo)
        enqueue(repo, Prune(repo.id))
        repo.remember("hourly_chores_at", repo.now())
    digest.send_due(repo)
