"""Loads what CI needs to know of each muted test's failures on trunk."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter

from bot.core.context import Repo
from bot.disables import lookup
from bot.history import trunk
from bot.rules.disables import without_a_pass
from bot.rules.disables.quarantine import Quarantine
from bot.rules.selection import Selection
from bot.rules.verdicts.verdict import Verdict
from flakeward_ci.disabled import OnTrunk
from flakeward_ci.error_lines import Lines, lines_of
from flakeward_ci.identity import Test
from storage import reports, verdicts


@dataclass
class _Records:
    """Each test's records, with all that they were made from. Every job reads the list, and few tests change."""

    by_test: dict[int, tuple[object, list[OnTrunk]]] = field(default_factory=dict)


def error_texts(repo: Repo, error_ids: Iterable[int]) -> Mapping[int, Lines]:
    return {error_id: lines_of(*text) for error_id, text in reports.errors(repo.db, error_ids).items()}


def of_mutes(repo: Repo, quarantines: Iterable[Quarantine]) -> list[OnTrunk]:
    mutes = lookup.by_test(quarantine for quarantine in quarantines if quarantine.terms.mode == "mute")
    cached, found = repo.db.cache(_Records, repo.id).by_test, []
    for test_id, group in groupby(sorted(verdicts.of_tests(repo.db, mutes)), key=itemgetter(0)):
        test, muted_at = mutes[test_id][0].selection.tests[test_id], without_a_pass.muted_by_a_person_at(mutes[test_id])
        basis = test, muted_at, (rows := list(group))
        if (kept := cached.get(test_id)) is None or kept[0] != basis:
            kept = cached[test_id] = basis, _records(repo, test, trunk.by_test(rows)[test_id], muted_at)
        found += kept[1]
    return found


def _records(repo: Repo, test: Test, own: Sequence[Verdict], muted_at: float) -> list[OnTrunk]:
    texts = error_texts(repo, (i for v in own for i in v.errors.of_flakes + v.errors.outlasting + v.errors.failing))
    records = (without_a_pass.on_trunk(test, verdict, muted_at, texts) for verdict in own)
    return [record for record in records if record.errors or record.excused_errors or record.failing]


def narrowed(quarantines: Iterable[Quarantine], test_id: int) -> list[Quarantine]:
    """The quarantines as if they held only this test, because a class can hold thousands."""
    return [
        q._replace(selection=Selection.of(test_id, q.selection.tests[test_id]))
        for q in quarantines
        if test_id in q.selection.tests
    ]
