"""Whether a job may be green."""

from __future__ import annotations

from collections.abc import Sequence

from .disabled import DisabledList, Ruling
from .identity import Test
from .origin import Origin
from .reports.results import Failure, Report

# `timeout`, a shell that cannot run the command, and a signal all exit at or above this.
_FIRST_ABNORMAL_EXIT = 124


def rule_on_all(files: Sequence[Report], disabled: DisabledList) -> list[tuple[Test, Ruling]]:
    """Returns a ruling on each test that failed every try within one report file."""
    rulings = {
        (failure.test, failure.signature, failure.passed_prefixes): _rule_on(failure, file.origin, disabled)
        for file in files
        for failure in file.failures
        if not failure.passed
    }
    return [(key[0], ruling) for key, ruling in rulings.items()]


def _rule_on(failure: Failure, origin: Origin, disabled: DisabledList) -> Ruling:
    """A failure that may be from any of several packages is excused only if it would be in each."""
    folders = () if failure.suite.rooted or failure.suite.local else origin.candidates
    tests = [Origin(folder=folder).root_test(failure.test) for folder in folders] or [failure.test]
    rulings = [disabled.decide(test, failure.signature, failure.passed_prefixes) for test in tests]
    return min(rulings, key=lambda ruling: ruling.excused)


def other_problem(tests: int, failures: Sequence[Test], exit_code: int) -> str:
    """Returns why the job must fail even if every failure is excused, or "" if there is no such reason."""
    if not tests:
        return "The reports hold no test."
    if exit_code and not failures:
        return f"The test command exited with {exit_code}, but no test failed."
    # pytest exits with 1 for failed tests, and with more when it could not finish.
    unfinished = exit_code > 1 and any(test.file.endswith(".py") for test in failures)
    if unfinished or not 0 <= exit_code < _FIRST_ABNORMAL_EXIT:
        return f"The test command did not finish normally (exit code {exit_code}), so tests may be missing."
    return ""
