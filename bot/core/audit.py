"""The audit log: who changed what, when and why."""

import logging
from collections.abc import Iterable

import msgspec

from bot.core.context import Repo
from bot.rules.disables.changes import Change
from flakeward_ci.identity import stems
from storage import audit

log = logging.getLogger(__name__)
_decoder = msgspec.json.Decoder(Change)


def record(repo: Repo, change: Change) -> Change:
    change.id = audit.add(repo.db, repo.id, change.at, stems(change.tests), msgspec.json.encode(change))
    log.info("%s: %s by %r, for %d tests or jobs", repo.name, change.action, change.actor.name, len(change.tests))
    return change


def _changes(rows: Iterable[tuple[int, bytes]]) -> list[Change]:
    return [msgspec.structs.replace(_decoder.decode(doc), id=change_id) for change_id, doc in rows]


def change(repo: Repo, change_id: int) -> Change:
    [found] = _changes(audit.by_id(repo.db, change_id))
    return found


def newest(repo: Repo, limit: int, since: float = 0) -> list[Change]:
    return _changes(audit.newest(repo.db, repo.id, limit, since))


def naming(repo: Repo, name_stems: Iterable[str]) -> list[Change]:
    """Returns the changes that name a test with one of these stems, newest first."""
    return _changes(audit.naming(repo.db, repo.id, name_stems))
