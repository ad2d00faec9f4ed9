"""Turns a report's test cases into results. Those of every format have JUnit's shape by now."""

from __future__ import annotations

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate

from .. import errors
from ..identity import SET_UP, stem
from ..origin import Origin
from ..refusal import Refused
from ..spelling import clean_name, may_need_cleaning, with_slashes
from . import gaps, limits
from .locating import locate, some_paths
from .outcomes import PASSED, Outcome, as_namesakes, as_pytest_tries, as_repeats, as_retries, of_case
from .results import JUNIT, Failure, Report, Suite
from .scan import Document, Group, Mark, SuiteElement
from .times import moment, number
from .writing import BY_THE_GATE

# These never write a retry, so a repeated name is another test with the same title.
_RUNNERS_WITHOUT_RETRIES = {"Mocha Tests", "jest tests", "vitest tests"}
FindOrigin = Callable[[bytes, tuple[str, ...]], Origin]  # Given a report's digest, and some of its paths.
_Join = Callable[[list[Outcome]], Outcome]
_NO_ERROR = ("", "Failed")
_IN_A_SUBTEST = re.compile(r"created by testing\.\(\*T\)\.Run in goroutine (?!1\b)")
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")


@dataclass
class _Tests:
    """The tests of one suite: all their names, and the outcomes that are not plain passes."""

    names: dict[str, None] = field(default_factory=dict)
    unusual: dict[str, Outcome] = field(default_factory=dict)
    repeats: set[int] = field(default_factory=set)

    def absorb(self, other: _Tests, join: _Join) -> None:
        shared = self.names.keys() & other.names.keys() if self.names else set()
        joined = {
            name: join([self.unusual.get(name, PASSED), other.unusual.get(name, PASSED)])
            for name in shared
            if name in self.unusual or name in other.unusual
        }
        self.names |= other.names
        self.repeats |= other.repeats
        self.unusual |= other.unusual | joined


def as_report(document: Document, find_origin: FindOrigin) -> Report:
    origin = find_origin(document.digest, () if document.folder else some_paths(document))
    origin = origin._replace(folder=with_slashes(document.folder) or origin.folder)
    # Equal names are retries within equally named suites of one host, and different tests elsewhere.
    by_source: defaultdict[tuple[Suite, tuple[str, ...], str], _Tests] = defaultdict(_Tests)
    join, by_python = _how_to_join(document), False
    for element in document.suites:
        for group in element.names:
            suite, python = locate(document, element, group, origin)
            by_python |= python
            tests = _read_group(document, element, group, suite, python)
            by_source[suite, element.path, element.attributes.get("hostname", "")].absorb(tests, join)
    report = Report(document.digest, origin, format=document.format)
    if document.root.get("name") == BY_THE_GATE:  # Its retries are further runs, and nobody's twins.
        report.format, report.twins_dropped = BY_THE_GATE, True
    report.seconds = sum(number(e.attributes.get("time", "")) for e in document.suites if len(e.path) == 1)
    stamps = {element.attributes.get("timestamp") for element in document.suites} | {document.root.get("timestamp")}
    report.started = min(filter(None, map(moment, filter(None, stamps))), default=0)
    report.gaps = document.gaps + gaps.in_headers(document, by_python) + gaps.in_cases(document)
    by_suite: dict[Suite, _Tests] = {}
    kinds: Counter[str] = Counter()
    for (suite, _, _), tests in by_source.items():
        report.counts.tests += len(tests.names)
        kinds.update(outcome.kind for outcome in tests.unusual.values())
        if by_suite.setdefault(suite, tests) is not tests:
            by_suite[suite].absorb(tests, as_namesakes)
    report.repeats = min((count for tests in by_suite.values() for count in tests.repeats), default=1)
    counts = report.counts
    counts.failed, counts.flaky, counts.skipped = kinds["failed"], kinds["flaky"], kinds["skipped"]
    counts.passed = counts.tests - counts.failed - counts.flaky - counts.skipped
    for suite, tests in by_suite.items():
        _add_suite(report, suite, _cleaned(tests) if may_need_cleaning(tests.names) else tests)
    return report


def _how_to_join(document: Document) -> _Join:
    """What it means when this report has a name twice in one suite. The other formats mark their retries."""
    if document.format != JUNIT or document.root.get("name") in _RUNNERS_WITHOUT_RETRIES:
        return as_namesakes
    return as_repeats if document.root.get("name") == "flakeward" else as_retries


def _read_group(document: Document, element: SuiteElement, group: Group, suite: Suite, python: bool) -> _Tests:
    names, marks = element.names[group], element.marks.get(group, {})
    if max(map(len, [*names, suite.name, suite.file, suite.local])) > limits.NAME_LENGTH:
        raise Refused(f"has a test name of over {limits.NAME_LENGTH:,} characters. Give that test a short id.")
    if project := _playwright_project(document, element, group):
        names = [name and f"{name}[{project}]" for name in names]
    if marks and document.root.get("name") == "vitest tests":
        names = _with_hooks_named(names, marks)
    tests = _Tests(dict.fromkeys(names), {names[at]: of_case(marks[at]) for at in marks})
    if len(tests.names) < len(names):
        positions = defaultdict(list)
        for at, name in enumerate(names):
            positions[name].append(at)
        join = _how_to_join(document)
        if python and join is as_retries and not _runs_everything_twice(element, positions):
            join = as_pytest_tries
        for name, ats in positions.items():
            if name and len(ats) > 1:
                tests.repeats.add(len(ats))
                tests.unusual[name] = join([of_case(marks[at]) if at in marks else PASSED for at in ats])
    if "" in tests.names:
        del tests.names[""]
        tests.unusual.pop("", None)
        # Surefire gives no name to a failure in JUnit 5's @BeforeAll.
        nameless = (of_case(marks[at]) for at in marks if names[at] in ("", SET_UP))
        if failed := [outcome for outcome in nameless if outcome.failed_tries]:
            tests.names[SET_UP], tests.unusual[SET_UP] = None, as_namesakes(failed)
    return tests


def _with_hooks_named(names: list[str], marks: Mapping[int, list[Mark]]) -> list[str]:
    """Vitest reports a failed `beforeAll` or `afterAll` as a test that is named after its `describe`."""
    blocks = {part for name in names for part in name.split(" > ", limits.NESTING)[:-1]}
    failed = {at for at, found in marks.items() if found[0].tag == "failure" and names[at] in blocks}
    return [f"{name} > {SET_UP}" if at in failed else name for at, name in enumerate(names)]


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


def _cleaned(tests: _Tests) -> _Tests:
    """Merges cases whose names differ only in an object's address. They are not retries, so the worst outcome wins."""
    outcomes: defaultdict[str, list[Outcome]] = defaultdict(list)
    for name in tests.names:
        outcomes[clean_name(name)].append(tests.unusual.get(name, PASSED))
    worst = {name: as_namesakes(found) for name, found in outcomes.items()}
    return _Tests(dict.fromkeys(worst), {name: outcome for name, outcome in worst.items() if outcome is not PASSED})


def _add_suite(report: Report, suite: Suite, tests: _Tests) -> None:
    failures = []
    for name, outcome in tests.unusual.items():
        if outcome.failed_tries:
            failures.append(_failure(suite, name, outcome))
        elif not outcome.passed:
            report.skipped.setdefault(suite, {})[name] = _skip_reason(outcome.skip_reason)
            del tests.names[name]
    _give_panics_to_subtests(failures)
    echoes = _echoes(failures, tests)
    report.failures += [failure for failure in failures if failure.name not in echoes]
    for name in echoes:  # It has neither failed nor passed.
        del tests.names[name]
    if tests.names:
        report.ran[suite] = list(tests.names)


def _give_panics_to_subtests(failures: list[Failure]) -> None:
    """Go writes a subtest's panic under its parent. Only the first goroutine starts a top-level test."""
    silent = [f for f in failures if f.signature in _NO_ERROR and stem(f.name) != f.name and "/" in f.name]
    parents = {failure.name: failure for failure in failures} if silent else {}
    for subtest in sorted(silent, key=lambda failure: -len(failure.name)):
        parent = parents.pop(stem(subtest.name), None)
        own, _, panic = (parent.detail if parent else "").partition("\npanic: ")
        if parent and _IN_A_SUBTEST.search(panic):
            for failure, text in ((parent, own), (subtest, f"panic: {panic}")):
                failure.headline, failure.signature, detail = errors.describe("Failed", text, failure.name)
                failure.packed_detail = zlib.compress(detail.encode(), 1)


def _echoes(failures: list[Failure], tests: _Tests) -> set[str]:
    """Returns the Go tests that have no error of their own, and only echo the failure of a subtest."""
    below: dict[str, bool] = {}  # For each name above a failure: whether all the failures below it passed on a retry.
    for failure in (failure for failure in failures if "/" in failure.name and stem(failure.name) != failure.name):
        above = list(accumulate(failure.name.split("/", limits.NESTING)[:-1], "{}/{}".format))
        failure.passed_prefixes = tuple(name for name in above if name in tests.names and name not in tests.unusual)
        below.update({name: below.get(name, True) and failure.passed for name in above})
    echoes = (f for f in failures if f.name in below and f.signature in _NO_ERROR)
    return {echo.name for echo in echoes if echo.passed or not below[echo.name]}


@lru_cache(maxsize=1024)
def _skip_reason(text: str) -> str:
    return errors.describe(text, "", "").headline


def _failure(suite: Suite, name: str, outcome: Outcome) -> Failure:
    failure = Failure(suite, name, outcome.failed_tries, outcome.passed, passed_by_name=outcome.passed_by_name)
    if outcome.errors:
        found = [errors.describe(mark.message, mark.text, name) for mark in outcome.errors]
        failure.headline, failure.signature, detail = found[0]
        if len(found) > 1:
            failure.further_signatures = tuple(dict.fromkeys(error.signature for error in found))[1:]
            detail = _joined([error.detail for error in found if error.detail])
        failure.packed_detail = zlib.compress(detail.encode(), 1)
        failure.seconds = number(outcome.errors[0].seconds)
    return failure


def _joined(details: list[str]) -> str:
    """If they are too long together, each is shortened, so that one long trace does not push out the others."""
    if len(whole := "\n\n".join(details)) <= errors.DETAIL_LENGTH:
        return whole
    share = max(errors.DETAIL_LENGTH // len(details) - 2, errors.HEADLINE_LENGTH)
    return errors.shorten("\n\n".join(errors.shorten(detail, share) for detail in details))
