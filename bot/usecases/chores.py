"""What falls due with time."""

from bot.rules.durations import HOUR
from bot.usecases import digest, expiry, lifting
from bot.usecases.context import Repo


def do_chores(repo: Repo) -> None:
    expiry.tend_expiries(repo)
    if repo.now() - (repo.fact("probation_at") or 0) > HOUR:
        lifting.end_probations(repo)
        repo.remember("probation_at", repo.now())
    digest.send_due(repo)
