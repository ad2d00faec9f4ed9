"""Gathers what the first run's reports lack: the retries, the tests that it left out, and those that were skipped."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator

from ..disabled import SKIP_REASON
from ..errors import UNFINISHED
from ..identity import Test, cleaned
from ..reports.results import Failure, Report, Suite
from ..reports.writing import Case
from ..runners.workspace import Run
from .outcomes import Failed


def unfinished(run: Run) -> list[Failed]:
    """A failure for each test that the process did not survive, and that no report holds."""
    reported = {failure.test.selector for report in run.reports for failure in report.failures}
    failures = (
        Failure(_suite(test, bool(test.file)), test.name, 1, False, UNFINISHED, UNFINISHED)
        for test in run.unfinished
        if test.selector not in reported
    )
    return [Failed(failure, Report()) for failure in failures]


def _suite(test: Test, rooted: bool) -> Suite:
    return Suite(test.suite, test.file, test.local, rooted)


def failed_tries(failures: Iterable[Failure]) -> Iterator[Case]:
    for failure in failures:
        case = Case(failure.suite, failure.name, "failure", failure.headline, failure.detail, failure.seconds)
        yield from [case] * failure.tries


def skips(run: Run) -> Iterator[Case]:
    """Tells the bot that these tests were skipped. A filter leaves them out of a report, as if they were deleted."""
    for entry in run.skipped:
        test = Test(*cleaned(entry.selector))
        if test.name and test.suite and entry.mode == "skip":
            suite = _suite(test, bool(test.file) and "file" in entry.exact)
            yield Case(suite, test.name, "skipped", f"{SKIP_REASON} {entry.link}")


def newcomers(run: Run, known: Container[tuple[Suite, str]]) -> Iterator[Case]:
    """The passes of the tests that are not among those known."""
    for report in run.reports:
        failed = {(failure.suite, failure.name) for failure in report.failures if not failure.passed}
        ran = ((suite, name) for suite, names in report.ran.items() for name in names)
        yield from (Case(*key) for key in ran if key not in known and key not in failed)
