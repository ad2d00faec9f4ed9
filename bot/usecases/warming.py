"""Fills the caches after a start, so that the first person to ask does not wait for them."""

from bot.usecases import history, lookup, register
from bot.usecases.context import Repo
from bot.usecases.mute_errors import with_errors
from storage import catalog, verdicts


def warm(repo: Repo) -> None:
    histories = history.Histories(repo, repo.now())
    for lane_id in histories.lanes:
        histories.runs_of(lane_id, 0)
    history.tests_by_id(repo, verdicts.troubled(repo.db, repo.id))
    catalog.vocabulary(repo.db, repo.id)
    for hold in register.all_holds(repo):
        lookup.disabled_ids(repo, hold.entry.test)
        with_errors(repo, hold)
