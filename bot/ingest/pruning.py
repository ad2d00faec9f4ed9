"""Deletes data that is older than the retention period, so that the database does not grow without limit."""

from bot.core.context import Repo
from bot.rules.durations import DAY
from storage import repos, retention


def prune(repo: Repo) -> None:
    now = repo.now()
    before = now - repo.settings.retention_days * DAY
    longest = max(other.settings.retention_days for other in repo.bot.repos)
    retention.prune_repo(repo.db, repo.id, before)
    # Shared data is not pruned while the database has a repository that the settings lack: it may need that data.
    if len(repos.names(repo.db)) == len(repo.bot.repos):
        retention.prune_shared(repo.db, now - longest * DAY)
