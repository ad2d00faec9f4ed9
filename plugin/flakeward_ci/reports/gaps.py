"""Finds signs that a report lacks results. Each is worded as the end of a sentence that starts "A report "."""

from __future__ import annotations

import re
from collections.abc import Iterator
from operator import add

from ..identity import is_set_up
from .scan import FINAL_TAGS, RETRY_TAGS, Document, Mark, SuiteElement
from .times import number

_CRASHES = {
    "' crashed while running '": "a pytest-xdist worker crashed",
    "The forked VM terminated without": "a Surefire fork died",
    "There was a timeout in the fork": "a Surefire fork died",
    "Process 'Gradle Test Executor": "a Gradle test executor died",
    "Could not complete execution for Gradle Test Executor": "a Gradle test executor died",
    "Jest worker encountered": "a Jest worker died",
    "A jest worker process": "a Jest worker died",
    "Worker exited unexpectedly": "a Vitest worker died",
    "Test host process crashed": "the .NET test host crashed",
    "*** Test killed": "a Go package was killed",
}
_GO_STACK = re.compile(r"^goroutine \d+ ", re.MULTILINE)
# A recovered panic prints a stack too, but not this line. In a long text, it may be in the part that was cut out.
_GO_PANIC = re.compile(r"^(?:panic: |fatal error: |…$)", re.MULTILINE)


def miscounts(tests: float, cases: int, failures: float, failed: int) -> list[str]:
    """Compares what a header counts with what is listed below it."""
    found = [f"counts more failures ({failures:,.0f}) than it lists ({failed:,})"] if failures > failed else []
    return [*found, f"counts more tests ({tests:,.0f}) than it lists ({cases:,})"] if tests > cases else found


def in_headers(document: Document, by_python: bool) -> list[str]:
    """What the first JUnit header that counts too much shows. The headers around it would only repeat that."""
    headers = list(_headers(document))
    # pytest counts subtests, and Catch2 and doctest count assertions.
    counts_tests = not by_python and not any(
        header.get("hostname") == "tbd" or "doctest_version" in header for header, _ in headers
    )
    if document.root.get("name") == "Mocha Tests":
        counts_tests = _mocha_may_have_stopped(document)
    # Mocha counts pending tests in each suite without listing them, and says how many only in the root.
    pending = _unlisted_skips(document.root, headers[-1][1][3])
    for header, (cases, failed, retried, skipped) in headers:
        tests = _count(header, "tests") if counts_tests else 0
        if tests > cases:  # Surefire 2 counts every try.
            tests -= retried + max(pending, _unlisted_skips(header, skipped))
        failures = _count(header, "failures") + _count(header, "errors")
        if found := miscounts(tests, cases, failures, failed + retried):
            return found
    return []


def _count(header: dict[str, str], name: str) -> float:
    return number(text) if (text := header.get(name, "0")) != "0" else 0


def _mocha_may_have_stopped(document: Document) -> bool:
    """Mocha also counts the tests that --grep left out. Only a failed hook, or a failure at the end, stops others."""
    suites = [element for element in document.suites if element.names]
    marked = (element.names[group][at] for element in suites for group, ats in element.marks.items() for at in ats)
    return not suites or bool(suites[-1].marks) or any(map(is_set_up, marked))


def _unlisted_skips(header: dict[str, str], listed: int) -> float:
    return max(_count(header, "skipped") + _count(header, "disabled") - listed, 0)


def _headers(document: Document) -> Iterator[tuple[dict[str, str], list[int]]]:
    """Each suite's attributes, with its cases, failures, retries and skips at any depth. The root is last."""
    waiting: dict[int, list[int]] = {}  # By depth: the sum of the suites whose parent is still to come.
    for element in reversed(document.suites):
        depth = len(element.path)
        held = waiting.pop(depth + 1, None) or [0, 0, 0, 0]
        held[0] += sum(map(len, element.names.values()))
        for mark in _marks(element) if element.marks else ():
            held[1 if mark.tag in FINAL_TAGS else 2 if mark.tag in RETRY_TAGS else 3] += 1
        yield element.attributes if depth else document.root, held
        waiting[depth] = list(map(add, held, waiting.get(depth, (0, 0, 0, 0))))


def _marks(element: SuiteElement) -> Iterator[Mark]:
    return (mark for cases in element.marks.values() for marks in cases.values() for mark in marks)


def in_cases(document: Document) -> list[str]:
    found = []
    for element in (element for element in document.suites if element.marks or (None, None) in element.names):
        marked = element.marks.get((None, None), {})
        if any(not name and at not in marked for at, name in enumerate(element.names.get((None, None), ()))):
            found.append("has a test with no name and no result, as pytest writes when it is interrupted")
        crashes = (_crash(mark) for mark in _marks(element) if mark.tag in FINAL_TAGS)
        found += [f"shows that {crash}" for crash in crashes if crash]
    return list(dict.fromkeys(found))


def _crash(mark: Mark) -> str:
    text = f"{mark.message}\n{mark.text}"
    if "goroutine " in text and _GO_STACK.search(text) and _GO_PANIC.search(text):
        return "a panic or a timeout ended a Go package"
    # go test ends each failure with this line, unless os.Exit, log.Fatal or a signal came first.
    if mark.text.startswith("=== RUN") and "--- FAIL" not in text and "\n…\n" not in text:
        return "a Go package ended in the middle of a test"
    if mark.message == "internal error":
        return "pytest stopped with an internal error"
    return next((crash for sign, crash in _CRASHES.items() if sign in text), "")
