"""The verdict on a test, per platform: healthy, flaky, broken or unknown."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from bot.rules.durations import DAY
from bot.rules.evidence import Flake, History, sort_failures

State = Literal["healthy", "flaky", "broken", "unknown"]

HISTORY = 90 * DAY
ROUNDS_PER_LANE = 2000
COMMITS_TO_BREAK = 3


class Breakage(Struct, frozen=True):
    commit: str
    last_good: str | None
    commits: int
    since: float


class Verdict(Struct, omit_defaults=True):
    platform: str
    state: State
    flakes: int = 0
    runs: int = 0
    since: float = 0
    last_at: float = 0
    breakage: Breakage | None = None
    review_at: float | None = None


def judge(histories: Sequence[History], now: float) -> list[Verdict]:
    platforms = sorted({history.platform for history in histories})
    return [_judge(platform, [h for h in histories if h.platform == platform]) for platform in platforms]


def _judge(platform: str, histories: Sequence[History]) -> Verdict:
    verdict = Verdict(platform, "healthy", runs=sum(len(history.runs) for history in histories))
    flakes: list[Flake] = []
    failing = False
    for history in histories:
        found, streaks = sort_failures(history)
        flakes += found
        if streaks and not (last := streaks[-1]).ended:
            failing, first = True, last.failures[0]
            if last.commits >= COMMITS_TO_BREAK:
                verdict.breakage = Breakage(first.run[1], last.last_good, last.commits, first.at)
    verdict.state = "broken" if verdict.breakage else "flaky" if flakes else "unknown" if failing else "healthy"
    verdict.flakes = len(flakes)
    verdict.since = min((flake.failure.at for flake in flakes), default=0)
    verdict.last_at = max((failure.at for history in histories for failure in history.failures), default=0)
    verdict.review_at = 0 if failing else None
    return verdict
