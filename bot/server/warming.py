"""Fills the caches after a start, so that the first person to ask does not wait for them."""

from bot.core.context import Repo
from bot.disables import issue_store
from bot.disables.mute_errors import with_errors
from bot.history import search, trunk
from storage import catalog, verdicts


def warm(repo: Repo) -> None:
    histories = trunk.Histories(repo, repo.now())
    for config_id in histories.configs:
        histories.runs_of(config_id, 0)
    trunk.tests_by_id(repo, verdicts.troubled(repo.db, repo.id))
    catalog.vocabulary(repo.db, repo.id)
    for quarantine in issue_store.all_quarantines(repo):
        search.disabled_ids(repo, quarantine.entry.test)
        with_errors(repo, quarantine)
