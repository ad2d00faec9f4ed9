"""Keeps the database bounded."""

from bot.core.context import Repo
from bot.rules.durations import DAY
from storage import repos, retention


def prune(repo: Repo) -> None:
    now = repo.now()
    before = now - repo.settings.retention_days * DAY
    longest = max(other.settings.retention_days for other in repo.bot.repos)
    retention.prune_repo(repo.db, repo.id, before)
    # A repository that is in the database but not in the settings keeps all that it has.
    if len(repos.names(repo.db)) == len(repo.bot.repos):
        retention.prune_shared(repo.db, now - longest * DAY)
