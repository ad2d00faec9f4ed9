"""Whether a job may be green."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .disabled import Ruling, Shield
from .identity import Test

# `timeout`, a shell that cannot run the command, and a signal all exit at or above this.
_FIRST_ABNORMAL_EXIT = 124


class Failed(NamedTuple):
    test: Test
    signature: str


def rule_on_all(failures: Sequence[Failed], shield: Shield) -> list[tuple[Test, Ruling]]:
    rulings = {failure: shield.rule_on(*failure) for failure in failures}
    # Go fails a parent test whenever a subtest fails, with no error of its own. Subtests come first here.
    excused_below: dict[tuple[str, str], bool] = {}
    for failure in sorted(rulings, key=lambda failure: -failure.test.name.count("/")):
        name, suite, _ = failure.test
        if failure.signature == "Failed" and excused_below.get((suite, name)):
            rulings[failure] = Ruling(True, "only its excused subtests failed")
        parent = suite, name.rpartition("/")[0]
        excused_below[parent] = excused_below.get(parent, True) and rulings[failure].excused
    return [(failure.test, ruling) for failure, ruling in rulings.items()]


def other_problem(tests: int, failures: Sequence[Failed], exit_code: int) -> str:
    """Why the job is red, whatever is excused."""
    if not tests:
        return "The reports hold no test."
    if exit_code and not failures:
        return f"The test command exited with {exit_code}, but no test failed."
    # pytest exits with 1 for failed tests, and with more when it could not finish.
    unfinished = exit_code > 1 and any(failure.test.file.endswith(".py") for failure in failures)
    if unfinished or not 0 <= exit_code < _FIRST_ABNORMAL_EXIT:
        return f"The test command did not finish normally (exit code {exit_code}), so tests may be missing."
    return ""
