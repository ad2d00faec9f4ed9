"""Sorts a test's trunk failures into flakes and breakages.

Runs are compared only within a configuration: a test that passes on one and fails on another is not flaky.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from math import inf
from typing import Literal, NamedTuple

from bot.rules.verdicts.odds import chance_of_run
from flakeward_ci import likeness


class Round(NamedTuple):
    """One pass of a configuration over a trunk commit, with all its shards. Sorted rounds are in commit order."""

    commit_at: float
    commit: str
    at: float
    id: int
    set_id: int  # The id of the stored set of tests that ran.


# A streak is a breakage if, at the test's own flake rate, the chance of so long a streak is below this.
UNLIKELY_STREAK = 1e-5
# For a test with no known flakiness: the failed tries, with one error on any platform, that show a breakage, by the
# number of failing commits in a row. For example, 2 commits need 16 tries, and 4 commits are always enough.
TRIES_TO_BREAK = {2: 16, 3: 8, 4: 0}
# The failed tries that show a breakage when a flaky test has an error that it never flaked with.
TRIES_TO_BREAK_ANEW = 3
_RECENT_RUNS = 100
_RUNS_TO_BE_SPARED = 20
# Flakiness may be new, so the passes before a first flake count for little. If they counted for nothing, one failure
# would give a rate so high that it explained any breakage that soon followed.
_EARLIER_PASSES_COUNTED = 10


class Failure(NamedTuple):
    run: Round
    at: float
    tries: int
    passed: bool
    signature: str
    url: str = ""
    lost_seconds: float = 0
    error_id: int = 0


class History(NamedTuple):
    config: str
    platform: str
    runs: Sequence[Round]
    failures: Sequence[Failure]

    def runs_between(self, start: float, end: float = inf) -> int:
        """Counts the runs on commits from the time `start` up to, but not including, `end`."""
        return bisect_left(self.runs, (end,)) - bisect_left(self.runs, (start,))


class Flake(NamedTuple):
    failure: Failure
    # It passed on a retry, or in another run of the commit; or it only failed between passes.
    proof: Literal["retry", "rerun", "between"]
    history: History


class Streak(NamedTuple):
    """Consecutive commits on which the test never passed."""

    failures: list[Failure]
    commits: int
    last_good: str | None
    ended: bool
    history: History

    @property
    def signature(self) -> str:
        return self.failures[-1].signature

    @property
    def start(self) -> float:
        return self.failures[0].run.commit_at

    @property
    def end(self) -> float:
        return self.failures[-1].run.commit_at


class Evidence(NamedTuple):
    flakes: list[Flake]  # In commit order.
    broken: list[Streak]
    undecided: list[Streak]


def weigh(histories: Sequence[History]) -> Evidence:
    flakes: list[Flake] = []
    streaks: list[Streak] = []
    for history in histories:
        _sort_config(history, flakes, streaks)
    flakes += _flakes_between_passes(flakes, [streak for streak in streaks if streak.ended])
    flakes.sort(key=lambda flake: flake.failure.run)
    ongoing = [streak for streak in streaks if not streak.ended]
    broken = [streak for streak in ongoing if _is_breakage(streak, flakes, ongoing)]
    return Evidence(flakes, broken, [streak for streak in ongoing if not any(streak is other for other in broken)])


def _sort_config(history: History, flakes: list[Flake], streaks: list[Streak]) -> None:
    """A failure on a commit that also passed is a flake. The others are joined into streaks."""
    runs = history.runs
    previous_end = -1
    for commit, group in groupby(sorted(history.failures), key=lambda failure: failure.run[:2]):
        failures = list(group)
        start, end = bisect_left(runs, commit), bisect_left(runs, (*commit, inf))
        if end - start > len(failures) or any(failure.passed for failure in failures):
            flakes += [Flake(failure, "retry" if failure.passed else "rerun", history) for failure in failures]
            continue
        if start == previous_end:
            last = streaks.pop()
            last.failures.extend(failures)
            streaks.append(Streak(last.failures, last.commits + 1, last.last_good, end < len(runs), history))
        else:
            streaks.append(Streak(failures, 1, runs[start - 1].commit if start else None, end < len(runs), history))
        previous_end = end


def _flakes_between_passes(proven: Sequence[Flake], ended: Sequence[Streak]) -> list[Flake]:
    """Returns the flakes among ended streaks. Such a streak was a fixed breakage, unless its error comes and goes."""
    found: list[Flake] = []
    for signature, streaks in _by_error(ended).items():
        alike = [flake for flake in proven if same_error(flake.failure.signature, signature)]
        # Each platform needs its own proof: a test that flakes on one can still break on all.
        support = Counter(flake.history.platform for flake in alike)
        for platform in {streak.history.platform for streak in streaks}:
            support[platform] += _episodes(streak for streak in streaks if streak.history.platform == platform) - 1
        proven_on = {flake.history.platform for flake in alike}
        lone = {id(streak) for streak in _lone(streaks)}
        kept = [
            streak
            for streak in streaks
            if id(streak) in lone
            or support[streak.history.platform]
            >= max(min(streak.commits, 3), 2 - (streak.history.platform in proven_on))
        ]
        kept = _plausible(kept, alike) if kept else []
        found += [Flake(failure, "between", streak.history) for streak in kept for failure in streak.failures]
    return found


def _episodes(streaks: Iterable[Streak]) -> int:
    """Counts separate episodes. Streaks that overlap in time, on different configurations, count as one."""
    count, reached = 0, -inf
    for streak in sorted(streaks, key=lambda streak: streak.start):
        count += streak.start > reached
        reached = max(reached, streak.end)
    return count


def _lone(streaks: Sequence[Streak]) -> list[Streak]:
    """Returns the streaks that are one failed try between passes, on one configuration only.

    If several configurations fail on the same commit, that suggests a bad commit and its revert.
    """
    configs_hit = Counter(streak.start for streak in streaks)
    single = [streak for streak in streaks if len(streak.failures) == 1 and streak.failures[0].tries == 1]
    return [streak for streak in single if streak.last_good and configs_hit[streak.start] == 1]


def _plausible(streaks: Sequence[Streak], proven: Sequence[Flake]) -> list[Streak]:
    """Drops, longest first, the streaks that the shorter ones cannot explain."""
    since = min([*(streak.start for streak in streaks), *(flake.failure.run.commit_at for flake in proven)])
    runs = sum(history.runs_between(since) for history in _configs([*streaks, *proven]))
    kept = sorted(streaks, key=lambda streak: streak.commits)
    while kept and kept[-1].commits > 1:
        longest = kept[-1]
        others = sum(s.commits for s in kept if s.end < longest.start or s.start > longest.end)
        if _chance_of_streak(longest.commits, others, len(proven), runs - longest.commits) >= UNLIKELY_STREAK:
            break
        runs -= kept.pop().commits
    return kept


def _configs(found: Iterable[Flake | Streak]) -> list[History]:
    return list({id(item.history): item.history for item in found}.values())


def _chance_of_streak(commits: int, red_commits: int, saved_flakes: int, runs: int) -> float:
    # A flake that passed on a retry could have failed every try, so it counts as a fraction of a red commit.
    red = red_commits + 0.3 * saved_flakes + 0.1
    return chance_of_run(commits, red, max(runs - red, 0) + 2)


@lru_cache(maxsize=65536)
def same_error(first: str, second: str) -> bool:
    """Whether two trunk failures of a test have the same error. Some runners keep no text, which matches any error."""
    return not (first and second) or likeness.alike(first, second, seen=(first, second))


def _by_error(streaks: Iterable[Streak]) -> dict[str, list[Streak]]:
    """Groups streaks by error, keyed by each group's first signature. Those without error text form their own group."""
    groups: dict[str, list[Streak]] = {}
    for streak in streaks:
        own = streak.signature
        groups.setdefault(next((key for key in groups if key and own and same_error(key, own)), own), []).append(streak)
    return groups


def usual_error(flakes: Sequence[Flake]) -> str:
    """Returns the signature that at least half of the flakes share, and at least two; or "" if there is none."""
    [(signature, count)] = Counter(flake.failure.signature for flake in flakes).most_common(1) or [("", 0)]
    return signature if count >= max(2, len(flakes) / 2) else ""


def _fails_anew(streak: Streak, flakes: Sequence[Flake]) -> bool:
    """Whether a flaky test keeps failing with an error that it never flaked with."""
    if not usual_error(flakes) or likeness.is_known(streak.signature, {flake.failure.signature for flake in flakes}):
        return False
    anew = [failure for failure in streak.failures if failure.signature == streak.signature]
    return len({failure.run.commit for failure in anew}) > 1 or sum(f.tries for f in anew) >= TRIES_TO_BREAK_ANEW


def _is_breakage(streak: Streak, flakes: Sequence[Flake], ongoing: Sequence[Streak]) -> bool:
    if _fails_anew(streak, flakes):
        return True
    runs = streak.history.runs
    since = runs[max(len(runs) - len(streak.failures) - _RECENT_RUNS, 0)].commit_at
    alike = [
        f for f in flakes if f.failure.run.commit_at >= since and same_error(f.failure.signature, streak.signature)
    ]
    here = [flake for flake in alike if flake.history.platform == streak.history.platform]
    [together] = [group for group in _by_error(ongoing).values() if any(other is streak for other in group)]
    # Flakes elsewhere explain a streak only while they are too new to show that this platform is spared.
    if here or (
        alike and streak.history.runs_between(alike[0].failure.run.commit_at, streak.start) < _RUNS_TO_BE_SPARED
    ):
        red = len({(id(flake.history), flake.failure.run.commit) for flake in alike if flake.proof == "between"})
        before = sum(history.runs_between(alike[0].failure.run.commit_at, streak.start) for history in _configs(alike))
        before += min(streak.history.runs_between(0, alike[0].failure.run.commit_at), _EARLIER_PASSES_COUNTED)
        saved = sum(flake.proof != "between" for flake in alike)
        alone = _chance_of_streak(streak.commits, red, saved, before)
        # Among many configurations some are always failing by chance, so the joint streak must be far less likely.
        jointly = 100 * _chance_of_streak(sum(other.commits for other in together), red, saved, before)
        return streak.commits > 2 and min(alone, jointly) < UNLIKELY_STREAK
    tries = sum(failure.tries for other in together for failure in other.failures)
    return any(streak.commits >= commits and tries >= least for commits, least in TRIES_TO_BREAK.items())
