"""Judges a run from its reports alone, where nothing can be run again. It makes every check that reports allow."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..disabled import DisabledList, Ruling
from ..error_lines import is_among
from ..identity import Test, is_set_up
from ..proof import without_retries
from ..reports.results import Report
from .outcomes import Failed, without_own_retries

# `timeout`, a shell that cannot run the command, and a signal all exit at or above this.
_FIRST_ABNORMAL_EXIT = 124


def rule_on_all(reports: Sequence[Report], exit_code: int, disabled: DisabledList) -> dict[Test, Ruling]:
    failed = without_own_retries(reports, not exit_code)
    tries: Counter[Test] = Counter()
    for one in failed:
        tries[one.failure.test] += one.failure.tries
    rulings: dict[Test, Ruling] = {}
    for one in failed:
        ruling = _rule_on(one, tries[one.failure.test], disabled)
        if rulings.setdefault(one.failure.test, ruling).excused:
            rulings[one.failure.test] = ruling
    return rulings


def _rule_on(failed: Failed, tries: int, disabled: DisabledList) -> Ruling:
    failure, listed = failed.failure, failed.listed(disabled)
    if not listed.awaits_proof:
        return listed
    on_trunk = disabled.on_trunk(failure.test, listed.entry)
    if (ruling := without_retries(listed, on_trunk, failed.error, tries)).reason != "muted":
        return ruling
    further = (disabled.decide(failure.test, other, failure.passed_prefixes) for other in failure.further_signatures)
    unlisted = next((ruling for ruling in further if not ruling.excused), None)
    return unlisted if unlisted and not is_among(failed.error, on_trunk.errors) else listed


def abnormal_end(exit_code: int) -> str:
    ended_well = 0 <= exit_code < _FIRST_ABNORMAL_EXIT
    return "" if ended_well else f"The test command did not finish normally (exit code {exit_code})."


def doubt(reports: Sequence[Report], exit_code: int) -> str:
    """Returns why the excused failures may not be all that lies behind this exit code, or "" if nothing shows it."""
    failed = without_own_retries(reports)
    if not failed:
        return f"The test command exited with {exit_code}, but no test failed."
    # pytest exits with 1 for failed tests, and with more when it could not finish.
    if abnormal_end(exit_code) or (exit_code > 1 and any(one.failure.suite.file.endswith(".py") for one in failed)):
        return f"The test command did not finish normally (exit code {exit_code}), so tests may be missing."
    for gap in (gap for report in reports for gap in report.gaps):
        return f"A report {gap.rstrip('.')}, so tests may be missing."
    for test in (one.failure.test for one in failed if is_set_up(one.failure.name)):
        return f"{test.label} is a set-up, so the tests that need it may not have run."
    # A runner that retries would have retried every failure. If it did not, the pass is a namesake's.
    tries = Counter(one.failure.test for one in failed for _ in range(min(one.failure.tries, 2)))
    twins = (f.test for r in reports for f in r.failures if f.passed_by_name or not (f.passed or f.test in tries))
    for test in twins if 1 in tries.values() else ():
        return f"{test.label} both failed and passed, and nothing shows that the pass was a retry."
    return ""
