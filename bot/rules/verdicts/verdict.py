"""The verdict on a test, per platform: healthy, flaky, broken or unknown."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bot.rules.durations import DAY, HOUR
from bot.rules.verdicts import recovery
from bot.rules.verdicts.evidence import Flake, History, Streak, same_error, usual_error, weigh
from bot.rules.verdicts.retries import Errors, errors_of

State = Literal["healthy", "flaky", "broken", "unknown"]

HISTORY = 90 * DAY
ROUNDS_PER_CONFIG = 2000
FAILURES_PER_TEST = 150
# The period that costs and lists cover. A configuration's failing streak is ignored once it is older than this.
RECENT = 14 * DAY
# Two flakes further apart than this many runs may be the stray failures that any test has.
RELATED_WITHIN = 120
RELATED_ELSEWHERE_WITHIN = 60
# If only one other platform flakes, and more often than this, its flakes are no evidence for this platform.
_ONE_PLATFORMS_OWN = 5
_REVIEW_EVERY = 3 * HOUR
_LEAST_RUNS_FOR_A_RATE = 10


class Breakage(Struct, frozen=True):
    commit: str
    last_good: str | None
    commits: int
    since: float
    signature: str
    url: str


class Verdict(Struct, omit_defaults=True):
    platform: str
    state: State
    last_at: float = 0  # Its latest failure of any kind.
    breakage: Breakage | None = None
    review_at: float | None = None  # From then on, a pass could change the verdict.
    errors: Errors = Errors()
    # Of the latest episode of flakiness:
    flakes: int = 0
    runs: int = 0
    since: float = 0
    flaked_commit_at: float = 0
    url: str = ""
    signatures: tuple[str, ...] = ()  # The most frequent first.
    usual_error: str = ""
    convincing: bool = False  # Whether the evidence is enough to disable the test.
    passes: int = 0
    passes_needed: int = 0
    # What its recent flakes cost:
    red_jobs: int = 0
    lost_seconds: float = 0


def scope_of(verdicts: Iterable[Verdict]) -> tuple[str, ...]:
    """Returns the platforms to disable on. Jobs with no platform can be covered only by disabling on all."""
    platforms = tuple(sorted({verdict.platform for verdict in verdicts}))
    return () if "" in platforms else platforms


def judge(histories: Sequence[History], now: float, previous: Sequence[Verdict] = ()) -> list[Verdict]:
    """Returns a verdict for each platform on which these histories show a failure."""
    evidence = weigh(histories)
    episodes = recovery.last_episodes(evidence.flakes)
    verdicts = []
    for platform in sorted({history.platform for history in histories if history.failures}):
        last_at = max(f.at for history in histories if history.platform == platform for f in history.failures)
        verdict = Verdict(platform, "healthy", last_at)
        if platform in episodes:
            _add_flakiness(verdict, episodes[platform], evidence.flakes, recovery.recovery(platform, episodes), now)
        broken, undecided = (
            [streak for streak in streaks if streak.history.platform == platform and now - streak.end < RECENT]
            for streaks in (evidence.broken, evidence.undecided)
        )
        if broken:
            earlier = next((old.breakage for old in previous if old.platform == platform), None)
            verdict.state, verdict.breakage = "broken", _breakage(min(broken, key=lambda s: s.start), earlier)
        elif undecided and verdict.state == "healthy":
            verdict.state = "unknown"
        if broken or undecided:
            verdict.review_at = 0
        verdict.errors = errors_of([f for f in evidence.flakes if f.history.platform == platform], broken + undecided)
        verdicts.append(verdict)
    return verdicts


def _breakage(streak: Streak, earlier: Breakage | None) -> Breakage:
    first, last = streak.failures[0], streak.failures[-1]
    found = Breakage(first.run.commit, streak.last_good, streak.commits, first.at, last.signature, last.url)
    if earlier and not streak.last_good and earlier.since < found.since:  # Its start has left the window.
        return replace(earlier, commits=max(earlier.commits, found.commits), signature=last.signature, url=last.url)
    return found


def _add_flakiness(
    verdict: Verdict, episode: Sequence[Flake], every_flake: Sequence[Flake], quiet: recovery.Recovery, now: float
) -> None:
    first, last = episode[0].failure, episode[-1].failure
    configs = recovery.configs_of(episode)
    related = _related(episode[-1], every_flake, configs)
    if len(related) < 2 and all(flake.proof == "between" for flake in episode) and len(episode) < 3:
        return  # One failure between passes may be anything.
    verdict.flakes, verdict.since, verdict.url = len(episode), first.at, last.url
    verdict.flaked_commit_at = last.run.commit_at
    # Counting from the first flake alone would give every new flake a rate of 100%.
    recent = min(sum(len(config.runs) for config in configs), _LEAST_RUNS_FOR_A_RATE)
    verdict.runs = max(recovery.runs_between(configs, first.run.commit_at), recent, len(episode))
    verdict.signatures = tuple(text for text, _ in Counter(f.failure.signature for f in episode).most_common(5))
    costly = [flake.failure for flake in episode if now - flake.failure.at < RECENT]
    verdict.red_jobs = sum(not failure.passed for failure in costly)
    verdict.lost_seconds = round(sum(failure.lost_seconds for failure in costly))
    verdict.usual_error = usual_error(episode)
    verdict.passes, verdict.passes_needed = quiet.passes, quiet.needed
    if quiet.complete:
        return
    enough = _is_enough(related) or _is_enough(_near(episode[-1], episode, configs), more=1)
    verdict.state, verdict.convincing = "flaky", enough and _passes_cleanly(related)
    # While there are few runs, each one moves the rate.
    young = verdict.runs < 2 * _LEAST_RUNS_FOR_A_RATE
    verdict.review_at = 0 if young or (enough and not verdict.convincing) else now + _REVIEW_EVERY


def _near(latest: Flake, flakes: Sequence[Flake], configs: Sequence[History]) -> list[Flake]:
    """Returns the flakes that are within a limited number of runs of the latest one, at most one for each commit."""
    near = {}
    for flake in sorted(flakes[-20:], key=lambda flake: flake.proof != "between"):
        apart = recovery.runs_between(configs, *sorted((flake.failure.run.commit_at, latest.failure.run.commit_at)))
        if apart <= (RELATED_WITHIN if flake.history.platform == latest.history.platform else RELATED_ELSEWHERE_WITHIN):
            near[flake.failure.run.commit] = flake
    return list(near.values())


def _related(latest: Flake, flakes: Sequence[Flake], configs: Sequence[History]) -> list[Flake]:
    """Recent flakes with the same error, here and on other platforms."""
    alike = [flake for flake in flakes if same_error(flake.failure.signature, latest.failure.signature)]
    counts = Counter(flake.history.platform for flake in alike)
    here = latest.history.platform
    if len(counts) == 2 and counts.total() - counts[here] > _ONE_PLATFORMS_OWN:
        alike = [flake for flake in alike if flake.history.platform == here]
    return _near(latest, alike, configs) or [latest]


def _is_enough(flakes: Sequence[Flake], more: int = 0) -> bool:
    """Whether there are enough flakes to disable: two if one also passed on its own commit, and otherwise three."""
    return len(flakes) >= more + (2 if any(flake.proof != "between" for flake in flakes) else 3)


def _passes_cleanly(flakes: Sequence[Flake]) -> bool:
    """Whether the test has passed without failing on some commit since it began to flake.

    A failure and a pass on every commit may be two configurations under one job name, one of them broken.
    """
    if any(flake.proof == "between" for flake in flakes):
        return True
    since = min(flake.failure.run.commit_at for flake in flakes)
    for config in recovery.configs_of(flakes):
        failing = {failure.run.commit for failure in config.failures}
        if any(flake.proof == "rerun" for flake in flakes):  # The newest commit's failure may be on its way.
            failing.add(config.runs[-1].commit)
        if any(run.commit not in failing for run in config.runs[len(config.runs) - config.runs_between(since) :]):
            return True
    return False
