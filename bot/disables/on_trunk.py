"""Loads what CI needs to know of each muted test's failures on trunk."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from bot.core.context import Repo
from bot.disables import lookup
from bot.history import trunk
from bot.rules.disables import without_a_pass
from bot.rules.disables.quarantine import Quarantine
from bot.rules.selection import Selection
from flakeward_ci.disabled import OnTrunk
from flakeward_ci.error_lines import Lines, lines_of
from storage import reports

_MOST_CACHED = 100_000


@dataclass
class _Texts:
    """An error's id is a hash of its text, so these never go stale."""

    by_id: dict[int, Lines] = field(default_factory=dict)


def error_texts(repo: Repo, error_ids: Iterable[int]) -> Mapping[int, Lines]:
    cache = repo.db.cache(_Texts, repo.id)
    if len(texts := cache.by_id) > _MOST_CACHED:
        texts = cache.by_id = {}
    if missing := [error_id for error_id in error_ids if error_id not in texts]:
        texts.update({error_id: lines_of(*text) for error_id, text in reports.errors(repo.db, missing).items()})
    return texts


def of_mutes(repo: Repo, quarantines: Iterable[Quarantine]) -> list[OnTrunk]:
    mutes = lookup.by_test(quarantine for quarantine in quarantines if quarantine.terms.mode == "mute")
    verdicts = [(test_id, v) for test_id, found in trunk.stored_verdicts(repo, mutes).items() for v in found]
    texts = error_texts(
        repo, (i for _, v in verdicts for i in v.errors.of_flakes + v.errors.outlasting + v.errors.failing)
    )
    found = (
        without_a_pass.on_trunk(
            mutes[i][0].selection.tests[i], verdict, without_a_pass.muted_by_a_person_at(mutes[i]), texts
        )
        for i, verdict in verdicts
    )
    return [record for record in found if record.errors or record.excused_errors]


def narrowed(quarantines: Iterable[Quarantine], test_id: int) -> list[Quarantine]:
    """The quarantines as if they held only this test, because a class can hold thousands."""
    return [
        q._replace(selection=Selection.of(test_id, q.selection.tests[test_id]))
        for q in quarantines
        if test_id in q.selection.tests
    ]
