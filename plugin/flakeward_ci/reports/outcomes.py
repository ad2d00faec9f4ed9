"""Judges the cases that share one name, minding how each runner writes retries."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from .scan import FINAL_TAGS, Mark


@dataclass
class Outcome:
    """What happened to a test that did not simply pass."""

    failed_tries: int = 0
    passed: bool = False
    errors: list[Mark] = field(default_factory=list)  # Those of the last failed try.
    skip_reason: str = ""
    passed_by_name: bool = False

    @property
    def kind(self) -> str:
        if self.failed_tries:
            return "flaky" if self.passed else "failed"
        return "passed" if self.passed else "skipped"

    def then(self, later: Outcome) -> Outcome:
        """No retry follows a pass, so a later failure is another test's, and stands."""
        passed = later.passed or (self.passed and not later.failed_tries)
        return Outcome(
            self.failed_tries + later.failed_tries,
            passed,
            later.errors or self.errors,
            later.skip_reason or self.skip_reason,
            passed and (self.kind == "failed" or self.passed_by_name or later.passed_by_name),
        )


PASSED = Outcome(passed=True)
# gotestsum fails a parallel test that was still waiting when another test crashed.
_ONLY_PAUSED = re.compile(r"=== RUN +\S+\n=== PAUSE \S+")
_WORST_FIRST = ["failed", "flaky", "passed", "skipped"]


def of_case(marks: list[Mark]) -> Outcome:
    if len(marks) == 1 and marks[0].tag == "skipped":
        return Outcome(skip_reason=marks[0].message or marks[0].text)
    final = [mark for mark in marks if mark.tag in FINAL_TAGS]
    retried = [mark for mark in marks if mark.tag not in FINAL_TAGS and mark.tag != "skipped"]
    if final and _ONLY_PAUSED.fullmatch(final[0].text.strip()):
        return Outcome(skip_reason="its process ended before its turn")
    if final:
        return Outcome(len(retried) + 1, False, final)
    if skips := [mark for mark in marks if mark.tag == "skipped"]:
        return Outcome(skip_reason=skips[-1].message or skips[-1].text)
    # Surefire and nextest write rerunFailure only for a test that never passed.
    passed = not any(mark.tag in ("rerunFailure", "rerunError") for mark in retried)
    return Outcome(len(retried), passed, retried[-1:])


def as_retries(cases: list[Outcome]) -> Outcome:
    """For cases in the order in which they ran. gotestsum lists failures first, which comes to the same."""
    whole = Outcome()
    for case in cases:
        whole = whole.then(case)
    return whole


def as_repeats(cases: list[Outcome]) -> Outcome:
    """For flakeward's plugin, which repeats one test on purpose and writes its passes first."""
    return replace(as_retries(cases), passed=any(case.passed for case in cases), passed_by_name=False)


def as_pytest_tries(cases: list[Outcome]) -> Outcome:
    """pytest writes a failed try as an empty case, so only the last case can be a pass."""
    whole, last = as_retries(cases), cases[-1]
    if last.kind == "skipped" and not whole.errors:
        return last
    # A failing teardown gets its own case, but is not a separate try.
    teardown = bool(last.errors) and last.errors[0].message.startswith("failed on teardown")
    tries = sum(max(case.failed_tries, 1) for case in cases[:-1]) + (0 if teardown else last.failed_tries)
    errors = cases[-2].errors + last.errors if teardown else whole.errors
    return Outcome(tries, last.passed, errors, passed_by_name=last.passed and whole.passed_by_name)


def as_namesakes(cases: list[Outcome]) -> Outcome:
    """For different tests with one name. The worst stands for them all, and takes over the errors of its equals."""
    worst = min(cases, key=lambda case: _WORST_FIRST.index(case.kind))
    for case in cases:
        if case is not worst and case.failed_tries and case.kind == worst.kind:
            worst.errors += case.errors  # In place, as a copy for each of many suites would take quadratic time.
            worst.passed_by_name |= case.passed_by_name
    return worst
