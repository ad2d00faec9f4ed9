"""Keeps track of tests that fail together, and tells the channel in one message."""

from collections.abc import Mapping

from pyroaring import BitMap

from bot.core import posts
from bot.core.context import Repo
from bot.history import trunk
from bot.messages import judgement as say
from bot.rules.durations import DAY
from bot.rules.verdicts import incidents as rules
from bot.rules.verdicts.evidence import Round, gist
from storage import incidents, reports
from storage.reports import Configuration, FailureRow, ReportRow

_REMEMBERED = 14 * DAY
_MOST_IN_A_BUTTON = 100


def note_crowds(
    repo: Repo, report: ReportRow, config: Configuration, failures: Mapping[int, FailureRow], ran: int
) -> list[str]:
    """Stores the report's mass failures, and gives their errors."""
    if len(failures) < rules.SMALLEST:
        return []
    stored = trunk.stored_verdicts(repo, failures)
    expected = {i for i, found in stored.items() if rules.is_expected(failures[i].signature, config.platform, found)}
    found = rules.find_crowds({test_id: row.signature for test_id, row in failures.items()}, expected, ran)
    for signature, members in found.items():
        tests = BitMap(test_id for test_id in members if test_id not in expected)
        never_passed = BitMap(test_id for test_id in tests if not failures[test_id].passed)
        incidents.add(
            repo.db, report.id or 0, signature, report.at, len(tests) / ran, tests, never_passed, BitMap(members)
        )
    return list(found)


def classify(repo: Repo, signature: str, earliest: float, now: float) -> tuple[set[int], set[int]]:
    """Sorts the mass failures with this error anew. Returns the tests that are now excused, and those that are not."""
    rows = incidents.with_error(repo.db, repo.id, signature, earliest - _REMEMBERED)
    found = [rules.MassFailure(r.config_id, r.round_id, r.commit_at, r.tests, r.never_passed, r.share) for r in rows]
    changed: dict[bool, set[int]] = {True: set(), False: set()}
    for row, kind in zip(rows, rules.classify(found, trunk.Histories(repo, now).runs_of), strict=True):
        # The oldest mass failures are loaded only to be compared with: their own neighbours are not.
        if kind != row.kind and row.at >= earliest - _REMEMBERED / 2:
            incidents.set_kind(repo.db, row, kind)
            changed[kind in rules.EXCUSED].update(incidents.excuse(repo.db, row, kind in rules.EXCUSED))
    return changed[True], changed[False]


def is_told(repo: Repo, signature: str) -> bool:
    return any(posts.current(repo, f"incident {text}", DAY) for text in (gist(signature), rules.VARIOUS))


def tell(repo: Repo, signature: str) -> None:
    rows = [
        row for row in incidents.with_error(repo.db, repo.id, signature, repo.now() - 3 * DAY) if row.kind != "chronic"
    ]
    if not rows or not repo.settings.channel:
        return
    kind = next((row.kind for row in reversed(rows) if row.kind != "new" and rows[-1].at - row.at <= DAY), "new")
    rows = [row for row in rows if row.kind == kind or rows[-1].at - row.at <= DAY]
    first = next(row for row in rows if row.kind == kind)
    tests = BitMap.union(*(row.tests for row in rows if kind != "broken" or row.kind == kind))
    histories = trunk.Histories(repo, repo.now())
    before: list[Round] = [r for r in histories.runs_of(first.config_id, first.tests.min()) if r[0] < first.commit_at]
    sample = reports.sightings(repo.db, rows[-1].tests.min(), rows[-1].at, 50, trunk=True)[-1]
    incident = say.Incident(
        kind=kind,
        total=len(tests),
        tests=list(trunk.tests_by_id(repo, tests[:_MOST_IN_A_BUTTON]).values()),
        platforms=sorted({histories.configs[row.config_id].platform for row in rows}),
        jobs=len(rows),
        commit=first.sha,
        last_good=before[-1][1] if before else None,
        error=reports.error(repo.db, sample.error_id)[0],
        various=signature == rules.VARIOUS,
        url=rows[-1].url,
    )
    posts.keep_told(repo, f"incident {signature}", DAY, say.incident(incident))
