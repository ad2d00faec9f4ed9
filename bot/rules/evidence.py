"""Reads one test's trunk history in one lane: which failures were flakes, and which were not."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby
from math import inf
from typing import Literal, NamedTuple

# The commit's time and hash, then the run's own time and id. A lane's runs are sorted, so in commit order.
Run = tuple[float, str, float, int, int]


class Failure(NamedTuple):
    run: Run
    at: float
    tries: int
    passed: bool
    signature: str


class History(NamedTuple):
    lane: str
    platform: str
    runs: Sequence[Run]
    failures: Sequence[Failure]


class Flake(NamedTuple):
    failure: Failure
    # Passed on a retry, passed in another run of the commit, or only failed once between passes.
    proof: Literal["retry", "rerun", "alone"]


class Streak(NamedTuple):
    """Consecutive commits on which the test never passed."""

    failures: list[Failure]
    commits: int
    last_good: str | None
    ended: bool


def sort_failures(history: History) -> tuple[list[Flake], list[Streak]]:
    """Failures on a commit that also passed are flakes. The others are joined into streaks."""
    runs = history.runs
    flakes: list[Flake] = []
    streaks: list[Streak] = []
    previous_end = -1
    for commit, group in groupby(sorted(history.failures), key=lambda failure: failure.run[:2]):
        failures = list(group)
        start, end = bisect_left(runs, commit), bisect_left(runs, (*commit, inf))
        if end - start > len(failures) or any(failure.passed for failure in failures):
            flakes += [Flake(failure, "retry" if failure.passed else "rerun") for failure in failures]
            continue
        if start == previous_end:
            last = streaks.pop()
            last.failures.extend(failures)
            streaks.append(Streak(last.failures, last.commits + 1, last.last_good, end < len(runs)))
        else:
            streaks.append(Streak(failures, 1, runs[start - 1][1] if start else None, end < len(runs)))
        previous_end = end
    return flakes, streaks
