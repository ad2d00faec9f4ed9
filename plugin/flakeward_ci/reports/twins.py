"""Takes out of the other formats' reports what the JUnit files of the same upload hold too.

TestNG writes both forms, and many jobs convert a TRX to JUnit beside it. The two spell a test differently, so passes
match loosely. A failure is taken out only for a JUnit failure of its own that is as bad and has the same error.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ..identity import SET_UP
from ..spelling import path_of
from .results import JUNIT, Counts, Failure, Report, Suite

_Key = tuple[str, str]  # A class or a file's name, and a test's name with or without its arguments.
_ARGUMENTS = re.compile(r" ?[\[(]")
_MOST_COMPARED = 100  # Twins come in much the same order, and this keeps a crafted upload linear.


def drop_twins(reports: Sequence[Report]) -> None:
    junit = _JUnitResults([report for report in reports if report.format == JUNIT])
    for report in reports:
        if report.format != JUNIT and not report.twins_dropped:
            _drop(report, junit)
            report.twins_dropped = True


def _method(suite: Suite, name: str) -> str:
    return _ARGUMENTS.split(name.removeprefix(f"{suite.name}."), maxsplit=1)[0] or name


def _junit_keys(suite: Suite, name: str) -> list[_Key]:
    # Jest and Mocha only repeat the title as the class.
    nowhere = not suite.file and name.endswith(suite.name)
    return [key for key in _keys(suite, name) if key[0] or nowhere]


def _keys(suite: Suite, name: str) -> list[_Key]:
    """The closest first. The empty place stands for any."""
    places = dict.fromkeys([suite.name, path_of(suite.name, suite.file).rpartition("/")[2], ""])
    return [(place, short) for short in dict.fromkeys([name, _method(suite, name)]) for place in places]


class _JUnitResults:
    def __init__(self, reports: Sequence[Report]) -> None:
        self._skips: set[_Key] = set()
        self._passes: dict[_Key, tuple[Report, Suite, str] | None] = {}  # None where several tests have the key.
        self._failures: defaultdict[_Key, dict[int, Failure]] = defaultdict(dict)
        for report in reports:
            failed = {(failure.suite, failure.name) for failure in report.failures}
            for suite, names in report.ran.items():
                for name in names:
                    for key in _junit_keys(suite, name):
                        alone = key not in self._passes and (suite, name) not in failed
                        self._passes[key] = (report, suite, name) if alone else None
            for suite, reasons in report.skipped.items():
                self._skips.update(key for name in reasons for key in _junit_keys(suite, name))
            for failure in report.failures:
                for key in self._failure_keys(failure):
                    self._failures[key][id(failure)] = failure

    @staticmethod
    def _failure_keys(failure: Failure) -> list[_Key]:
        # JUnit names a failed set-up after its method, so any failure in the class may be one.
        return [*_junit_keys(failure.suite, failure.name), (failure.suite.name, SET_UP)]

    def holds(self, suite: Suite, name: str, ran: bool) -> bool:
        return any(key in self._passes or (not ran and key in self._skips) for key in _keys(suite, name))

    def takes(self, failure: Failure, tests: set[_Key]) -> bool:
        """Whether JUnit's results now hold this failure. `tests` are the real tests of the failure's own report."""
        for key in _keys(failure.suite, failure.name):
            for _, twin in zip(range(_MOST_COMPARED), self._failures.get(key, {}).values()):
                is_a_test = twin.name != SET_UP and (twin.suite.name, _method(twin.suite, twin.name)) in tests
                if not (failure.name == SET_UP and is_a_test) and _covers(twin, failure):
                    for used in self._failure_keys(twin):
                        self._failures[used].pop(id(twin), None)
                    return True
            # Many runners write a flake as a plain pass in JUnit. It is recorded under the name that has the passes.
            if failure.passed and (held := self._passes.get(key)) and _same_test(*held[1:], failure):
                report, suite, name = held
                report.failures.append(replace(failure, suite=suite, name=name))
                report.counts.passed -= 1
                report.counts.flaky += 1
                self._passes.update(dict.fromkeys(_junit_keys(suite, name)))
                return True
        return False


def _same_test(suite: Suite, name: str, failure: Failure) -> bool:
    """For a JUnit test with the failure's key: whether its file and arguments agree too, where it gives any."""
    files = sorted((path_of(one.name, one.file) for one in (suite, failure.suite)), key=len)
    if files[0] and not f"/{files[1]}".endswith(f"/{files[0]}"):
        return False
    theirs, ours = (re.findall(r"\w+", "".join(_ARGUMENTS.split(one, maxsplit=1)[1:])) for one in (name, failure.name))
    return not theirs or failure.name == SET_UP or " ".join(["", *ours, ""]) in " ".join(["", *theirs, ""])


def _covers(twin: Failure, failure: Failure) -> bool:
    unsure = twin.passed and (not failure.passed or failure.passed_by_name)
    if unsure or len(failure.further_signatures) > len(twin.further_signatures):
        return False
    # A reporter may put the error's type before its message, or move the message into the text.
    same_error = failure.signature == twin.signature or (
        bool(failure.headline and twin.headline)
        and (failure.headline in twin.detail or failure.headline.endswith(f" {twin.headline}"))
    )
    return same_error and _same_test(twin.suite, twin.name, failure)


def _drop(report: Report, junit: _JUnitResults) -> None:
    tests = {(suite.name, _method(suite, name)) for suite, names in report.ran.items() for name in names}
    tests |= {(suite.name, _method(suite, name)) for suite, names in report.skipped.items() for name in names}
    failed = {(failure.suite, failure.name) for failure in report.failures}
    report.failures = [failure for failure in report.failures if not junit.takes(failure, tests)]
    kept = {(failure.suite, failure.name) for failure in report.failures}

    def stays(suite: Suite, name: str) -> bool:
        return (suite, name) in kept if (suite, name) in failed else not junit.holds(suite, name, ran=True)

    ran = {suite: [name for name in names if stays(suite, name)] for suite, names in report.ran.items()}
    skipped = {
        suite: {name: why for name, why in reasons.items() if not junit.holds(suite, name, ran=False)}
        for suite, reasons in report.skipped.items()
    }
    report.ran = {suite: names for suite, names in ran.items() if names}
    report.skipped = {suite: reasons for suite, reasons in skipped.items() if reasons}
    before, runs, skips = report.counts.tests, sum(map(len, ran.values())), sum(map(len, skipped.values()))
    flaky = sum(failure.passed for failure in report.failures)
    report.counts = Counts(runs + skips, runs - len(kept), len(kept) - flaky, skips, flaky)
    report.seconds *= report.counts.tests / max(before, 1)
