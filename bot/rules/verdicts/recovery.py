"""When a flaky test has passed often enough to be called fixed."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import inf, nextafter
from typing import NamedTuple

from bot.rules.durations import DAY
from bot.rules.verdicts.evidence import Failure, Flake, History, same_error
from bot.rules.verdicts.odds import chance_of_run, interval

# A test is fixed once the chance of so many passes in a row, at its earlier flake rate, is below this. Each flake,
# on each platform, is another chance of a lucky run of passes, so the threshold is divided among them.
UNLIKELY_QUIET = 0.025
# A busy repository gets many passes in an hour, but some flakes come only at night or under load.
SHORTEST_QUIET = DAY
# The passes needed when the flake rate is unknown. A 1% flake passes this many runs in a row one time in twenty.
PASSES_WITHOUT_RATE = 300
_MOST_PASSES = 1500


class Recovery(NamedTuple):
    passes: int
    needed: int
    quiet: bool

    @property
    def complete(self) -> bool:
        return self.quiet and self.passes >= self.needed


def configs_of(flakes: Sequence[Flake]) -> list[History]:
    return list({id(flake.history): flake.history for flake in flakes}.values())


def runs_between(configs: Sequence[History], start: float, end: float = inf) -> int:
    return sum(config.runs_between(start, end) for config in configs)


def _after(flake: Flake) -> float:
    return nextafter(flake.failure.run.commit_at, inf)


def _chance_of_quiet(passes: int, flakes: int, runs: int) -> float:
    # The added passes keep two close flakes from proving a high rate.
    return chance_of_run(passes, max(runs - flakes, 0) + 60 / flakes, flakes)


@lru_cache(maxsize=4096)
def passes_needed(flakes: int, runs: int, platforms: int = 1) -> int:
    if flakes < 2:
        return PASSES_WITHOUT_RATE
    unlikely = UNLIKELY_QUIET / flakes / platforms
    return bisect_left(range(_MOST_PASSES), True, key=lambda passes: _chance_of_quiet(passes, flakes, runs) < unlikely)


def last_episodes(flakes: Sequence[Flake]) -> dict[str, Sequence[Flake]]:
    """By platform, the flakes since the test was last fixed there."""
    by_platform: defaultdict[str, list[Flake]] = defaultdict(list)
    for flake in flakes:
        by_platform[flake.history.platform].append(flake)
    return {platform: _last_episode(own, flakes) for platform, own in by_platform.items()}


def _last_episode(own: Sequence[Flake], everywhere: Sequence[Flake]) -> Sequence[Flake]:
    configs, first = configs_of(own), 0
    for at in range(1, len(own)):
        start, end = _after(own[at - 1]), own[at].failure.run.commit_at
        if end - start < SHORTEST_QUIET:
            continue
        needed = passes_needed(at - first, runs_between(configs, own[first].failure.run.commit_at, start))
        # It was not fixed if it went on flaking in the same way elsewhere.
        meanwhile = (flake.failure for flake in everywhere if start < flake.failure.run.commit_at < end)
        if runs_between(configs, start, end) >= needed and sum(_same_error(own[at], f) for f in meanwhile) < 5:
            first = at
    return own[first:]


def _same_error(flake: Flake, failure: Failure) -> bool:
    return same_error(flake.failure.signature, failure.signature)


def recovery(platform: str, episodes: Mapping[str, Sequence[Flake]]) -> Recovery:
    """Returns the progress towards being fixed. It pools platforms where the test flaked with a like error and rate."""
    own = episodes[platform]
    pooled = [
        flake for name, episode in episodes.items() if name == platform or _alike(own, episode) for flake in episode
    ]
    configs = configs_of(pooled)
    start, end = min(flake.failure.run.commit_at for flake in pooled), max(map(_after, pooled))
    # A later run that failed is not a pass, even though it was not counted as a flake.
    spoiled = sum(failure.run.commit_at >= end for config in configs for failure in config.failures)
    newest = max(config.runs[-1].commit_at for config in configs)
    needed = passes_needed(len(pooled), runs_between(configs, start, end), len({config.platform for config in configs}))
    return Recovery(runs_between(configs, end) - spoiled, needed, newest - end >= SHORTEST_QUIET)


def _alike(one: Sequence[Flake], other: Sequence[Flake]) -> bool:
    theirs = {flake.failure.signature for flake in other}
    if not any(same_error(mine, their) for mine in {flake.failure.signature for flake in one} for their in theirs):
        return False
    since = min(one[0].failure.run.commit_at, other[0].failure.run.commit_at)
    (low, high), (their_low, their_high) = (
        interval(len(episode), max(runs_between(configs_of(episode), since), len(episode)), z=2.58)
        for episode in (one, other)
    )
    return low <= their_high and their_low <= high
