"""What one run's reports say of each test, across all of their files."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..disabled import DisabledList, Ruling
from ..error_lines import Lines, lines_of
from ..identity import Test, is_set_up, is_subtest, suites_set_up_by
from ..origin import Origin
from ..reports.results import Failure, Report
from ..runners.workspace import Run


class Failed(NamedTuple):
    """A test that failed every try within one report."""

    failure: Failure
    report: Report

    @property
    def error(self) -> Lines:
        return lines_of(self.failure.headline, self.failure.detail)

    def listed(self, disabled: DisabledList) -> Ruling:
        """A failure that may be from any of several packages is excused only if it would be in each."""
        failure = self.failure
        folders = () if failure.suite.rooted or failure.suite.local else self.report.origin.candidates
        tests = [Origin(folder=folder).root_test(failure.test) for folder in folders] or [failure.test]
        rulings = [disabled.decide(test, failure.signature, failure.passed_prefixes) for test in tests]
        return min(rulings, key=lambda ruling: (ruling.excused, ruling.awaits_proof))


def failures_in(reports: Sequence[Report]) -> list[Failed]:
    return [Failed(failure, report) for report in reports for failure in report.failures if not failure.passed]


def unexplained_repeats(run: Run) -> list[Failed]:
    """The tests that failed and passed under one name, in a run that failed though its runner makes no retries."""
    failures = [Failed(failure, report) for report in run.reports for failure in report.failures]
    retries = any(one.failure.tries > 1 and not one.failure.passed for one in failures)
    return [one for one in failures if one.failure.passed_by_name] if run.exit_code and not retries else []


def is_bystander(failure: Failure, muted: Sequence[Failure]) -> bool:
    """Whether Go may have failed this test only with a muted one: as its parent, or because their process died."""
    cut_short = failure.detail.startswith("=== RUN") and "--- FAIL" not in failure.detail
    return any(other.suite == failure.suite and (cut_short or is_subtest(other.name, failure.name)) for other in muted)


class Passes:
    """Finds the reports in which a test passed."""

    def __init__(self, reports: Sequence[Report]) -> None:
        self._by_suite: dict[tuple[str, str], list[tuple[Report, set[str]]]] = {}
        for report in reports:
            failed: dict[object, set[str]] = {}
            for failure in (failure for failure in report.failures if not failure.passed):
                failed.setdefault(failure.suite, set()).add(failure.name)
            for suite, names in report.ran.items():
                passed = set(names).difference(failed.get(suite, ()))
                self._by_suite.setdefault(suite[:2], []).append((report, passed))

    def of(self, test: Test) -> list[Report]:
        """A set-up is never reported as a pass. It passed wherever a test that needs it did."""
        if is_set_up(test.name):
            suites = suites_set_up_by(test)
            return [report for name in suites for report, passed in self._by_suite.get((name, test.file), ()) if passed]
        return [report for report, passed in self._by_suite.get((test.suite, test.file), ()) if test.name in passed]


def without_own_retries(reports: Sequence[Report], succeeded: bool = False) -> list[Failed]:
    """The failures, less those that passed in another file which is not older, as with Bazel or `--last-failed`."""
    failed = failures_in(reports)
    passes = Passes(reports if failed else ())

    def is_later(other: Report, report: Report) -> bool:
        # A file in another format is a copy, and no retry.
        in_time = not (other.started and report.started) or other.started >= report.started
        return in_time and other.format == report.format

    def was_retried(one: Failed) -> bool:
        # A teardown also fails beside its tests' passes, so only the exit code can vouch for a set-up.
        may_be = succeeded or not is_set_up(one.failure.name)
        return may_be and any(is_later(other, one.report) for other in passes.of(one.failure.test))

    return [one for one in failed if not was_retried(one)]
