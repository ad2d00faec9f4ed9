"""What falls due with time."""

from bot.automation import enabling
from bot.core import watchdog
from bot.core.context import Repo
from bot.core.tasks import Prune, Publish, enqueue
from bot.disables import expiry
from bot.rules.durations import HOUR
from bot.server import digests


def do_chores(repo: Repo) -> None:
    watchdog.watch(repo)
    expiry.tend_expiries(repo)
    if repo.now() - repo.state.hourly_chores_at > HOUR:
        enabling.enable_after_clean_runs(repo)
        enqueue(repo, Prune(repo.id))
        if repo.settings.publish_branch:  # Muted tests' rates and errors move with every flake.
            enqueue(repo, Publish(repo.id))
        with repo.changing_state() as state:
            state.hourly_chores_at = repo.now()
    digests.send_due(repo)
