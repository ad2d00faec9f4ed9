"""Turns a report's test cases into results, minding how each runner writes retries."""

from __future__ import annotations

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from math import isfinite

from .. import errors
from ..identity import stem
from ..origin import Origin
from ..refusal import Refused
from ..spelling import clean_name, may_need_cleaning, with_slashes
from . import limits
from .locating import locate, some_paths
from .results import Failure, Report, Suite
from .scan import FINAL_TAGS, Document, Group, Mark, Read, SuiteElement, scan

# These never write a retry, so a repeated name is another test with the same title.
_RUNNERS_WITHOUT_RETRIES = {"Mocha Tests", "jest tests", "vitest tests"}
FindOrigin = Callable[[bytes, tuple[str, ...]], Origin]  # Given a report's digest, and some of its paths.
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")


@dataclass
class _Outcome:
    """What happened to a test that did not simply pass."""

    failed_tries: int = 0
    passed: bool = False
    error: Mark | None = None
    skip_reason: str = ""

    @property
    def kind(self) -> str:
        if self.failed_tries:
            return "flaky" if self.passed else "failed"
        return "passed" if self.passed else "skipped"

    def then(self, retry: _Outcome) -> _Outcome:
        return _Outcome(
            self.failed_tries + retry.failed_tries,
            self.passed or retry.passed,
            retry.error or self.error,
            retry.skip_reason or self.skip_reason,
        )


_PASSED = _Outcome(passed=True)
_WORST_FIRST = ["failed", "flaky", "passed", "skipped"]


@dataclass
class _Tests:
    """The tests of one suite: all their names, and the outcomes that are not plain passes."""

    names: dict[str, None] = field(default_factory=dict)
    unusual: dict[str, _Outcome] = field(default_factory=dict)
    repeats: set[int] = field(default_factory=set)

    def absorb(self, other: _Tests, *, as_retry: bool) -> None:
        shared = self.names.keys() & other.names.keys() if self.names else set()
        joined = {}
        for name in shared & (self.unusual.keys() | other.unusual.keys()):
            first, second = self.unusual.get(name, _PASSED), other.unusual.get(name, _PASSED)
            joined[name] = first.then(second) if as_retry else _worst([first, second])
        self.names |= other.names
        self.repeats |= other.repeats
        self.unusual |= other.unusual | joined


def read_junit(read: Read, find_origin: FindOrigin) -> Report:
    document = scan(read)
    origin = find_origin(document.digest, () if document.folder else some_paths(document))
    origin = origin._replace(folder=with_slashes(document.folder) or origin.folder)
    # Equal names are retries within equally named suites of one host, and different tests elsewhere.
    by_source: defaultdict[tuple[Suite, tuple[str, ...], str], _Tests] = defaultdict(_Tests)
    retries = document.root.get("name") not in _RUNNERS_WITHOUT_RETRIES
    for element in document.suites:
        for group in element.names:
            suite, tests = _read_group(document, element, group, origin, retries)
            by_source[suite, element.path, element.attributes.get("hostname", "")].absorb(tests, as_retry=retries)
    report = Report(document.digest, origin)
    report.seconds = sum(_number(e.attributes.get("time", "")) for e in document.suites if len(e.path) == 1)
    by_suite: dict[Suite, _Tests] = {}
    kinds: Counter[str] = Counter()
    for (suite, _, _), tests in by_source.items():
        report.counts.tests += len(tests.names)
        kinds.update(outcome.kind for outcome in tests.unusual.values())
        if by_suite.setdefault(suite, tests) is not tests:
            by_suite[suite].absorb(tests, as_retry=False)
    report.repeats = min((count for tests in by_suite.values() for count in tests.repeats), default=1)
    counts = report.counts
    counts.failed, counts.flaky, counts.skipped = kinds["failed"], kinds["flaky"], kinds["skipped"]
    counts.passed = counts.tests - counts.failed - counts.flaky - counts.skipped
    for suite, tests in by_suite.items():
        _add_suite(report, suite, _cleaned(tests) if may_need_cleaning(tests.names) else tests)
    return report


def _read_group(
    document: Document, element: SuiteElement, group: Group, origin: Origin, retries: bool
) -> tuple[Suite, _Tests]:
    names, marks = element.names[group], element.marks.get(group, {})
    suite, python = locate(document, element, group, origin)
    if max(map(len, [*names, suite.name, suite.file, suite.local])) > limits.NAME_LENGTH:
        raise Refused(f"has a test name of over {limits.NAME_LENGTH:,} characters. Give that test a short id.")
    if project := _playwright_project(document, element, group):
        names = [name and f"{name}[{project}]" for name in names]
    tests = _Tests(dict.fromkeys(names), {names[at]: _one_case(marks[at]) for at in marks})
    if len(tests.names) < len(names):
        positions = defaultdict(list)
        for at, name in enumerate(names):
            positions[name].append(at)
        blank_tries = (
            python and document.root.get("name") != "flakeward" and not _runs_everything_twice(element, positions)
        )
        for name, ats in positions.items():
            if len(ats) > 1:
                tests.repeats.add(len(ats))
                cases = [_one_case(marks[at]) if at in marks else _PASSED for at in ats]
                tests.unusual[name] = _repeated(cases, blank_tries) if retries else _worst(cases)
    tests.names.pop("", None)
    tests.unusual.pop("", None)
    return suite, tests


def _playwright_project(document: Document, element: SuiteElement, group: Group) -> str:
    """Playwright runs one title in several projects, and writes the project as the host."""
    name = element.attributes.get("name", "")
    by_playwright = "id" in document.root and group[0] == name and _SCRIPT.search(name)
    return element.attributes.get("hostname", "") if by_playwright else ""


def _runs_everything_twice(element: SuiteElement, positions: dict[str, list[int]]) -> bool:
    """Whether every test ran on several workers, as with `pytest --dist each`, and was not retried.

    The suite's `tests` attribute then counts every case, which it never does for retries.
    """
    if len(positions) < 2 or any(len(ats) < 2 for ats in positions.values()):
        return False
    return element.attributes.get("tests") == str(sum(map(len, element.names.values())))


def _one_case(marks: list[Mark]) -> _Outcome:
    if len(marks) == 1 and marks[0].tag == "skipped":
        return _Outcome(skip_reason=marks[0].message or marks[0].text)
    final = [mark for mark in marks if mark.tag in FINAL_TAGS]
    retried = [mark for mark in marks if mark.tag not in FINAL_TAGS and mark.tag != "skipped"]
    if final:
        return _Outcome(len(retried) + 1, False, final[0])
    if skips := [mark for mark in marks if mark.tag == "skipped"]:
        return _Outcome(skip_reason=skips[-1].message or skips[-1].text)
    # Surefire and nextest write rerunFailure only for a test that never passed.
    passed = not any(mark.tag in ("rerunFailure", "rerunError") for mark in retried)
    return _Outcome(len(retried), passed, retried[-1])


def _repeated(cases: list[_Outcome], blank_tries: bool) -> _Outcome:
    whole = _Outcome()
    for case in cases:
        whole = whole.then(case)
    if not blank_tries:
        return whole
    # pytest writes a failed try as an empty case, so only the last case can be a pass.
    last = cases[-1]
    if last.kind == "skipped" and not whole.error:
        return last
    # A failing teardown gets its own case, but is not a separate try.
    teardown = last.error is not None and last.error.message.startswith("failed on teardown")
    tries = sum(max(case.failed_tries, 1) for case in cases[:-1]) + (0 if teardown else last.failed_tries)
    return _Outcome(tries, last.passed, (teardown and cases[-2].error) or whole.error)


def _worst(outcomes: list[_Outcome]) -> _Outcome:
    return min(outcomes, key=lambda outcome: _WORST_FIRST.index(outcome.kind))


def _cleaned(tests: _Tests) -> _Tests:
    """Merges cases whose names differ only in an object's address. They are not retries, so the worst outcome wins."""
    outcomes: defaultdict[str, list[_Outcome]] = defaultdict(list)
    for name in tests.names:
        outcomes[clean_name(name)].append(tests.unusual.get(name, _PASSED))
    worst = {name: _worst(found) for name, found in outcomes.items()}
    return _Tests(dict.fromkeys(worst), {name: outcome for name, outcome in worst.items() if outcome is not _PASSED})


def _add_suite(report: Report, suite: Suite, tests: _Tests) -> None:
    failures = []
    for name, outcome in tests.unusual.items():
        if outcome.failed_tries:
            failures.append(_failure(suite, name, outcome))
        elif not outcome.passed:
            report.skipped.setdefault(suite, {})[name] = _skip_reason(outcome.skip_reason)
            del tests.names[name]
    echoes = _echoes(failures, tests)
    report.failures += [failure for failure in failures if failure.name not in echoes]
    for name in echoes:  # It has neither failed nor passed.
        del tests.names[name]
    if tests.names:
        report.ran[suite] = list(tests.names)


def _echoes(failures: list[Failure], tests: _Tests) -> set[str]:
    """Returns the Go tests that have no error of their own, and only echo the failure of a subtest."""
    below: dict[str, bool] = {}  # For each name above a failure: whether all the failures below it passed on a retry.
    for failure in (failure for failure in failures if "/" in failure.name and stem(failure.name) != failure.name):
        above = list(accumulate(failure.name.split("/", limits.NESTING)[:-1], "{}/{}".format))
        failure.passed_prefixes = tuple(name for name in above if name in tests.names and name not in tests.unusual)
        below.update({name: below.get(name, True) and failure.passed for name in above})
    echoes = (f for f in failures if f.name in below and f.signature in ("", "Failed"))
    return {echo.name for echo in echoes if echo.passed or not below[echo.name]}


@lru_cache(maxsize=1024)
def _skip_reason(text: str) -> str:
    return errors.describe(text, "", "").headline


def _failure(suite: Suite, name: str, outcome: _Outcome) -> Failure:
    failure = Failure(suite, name, outcome.failed_tries, outcome.passed)
    if mark := outcome.error:
        failure.headline, failure.signature, detail = errors.describe(mark.message, mark.text, name)
        failure.packed_detail = zlib.compress(detail.encode(), 1)
        failure.seconds = _number(mark.seconds)
    return failure


def _number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:  # Durations only rank costs; an odd one must not lose the report.
        return 0
    return number if isfinite(number) and number > 0 else 0
