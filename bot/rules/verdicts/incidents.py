"""Many tests failing together: an outage, a commit that broke them all, or a cluster that flakes as one."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from pyroaring import AbstractBitMap

from bot.rules.durations import DAY
from bot.rules.verdicts.evidence import Round, same_error
from bot.rules.verdicts.verdict import Verdict

# "new" is a first sighting, which counts against no test. "chronic" went on too long to be an outage.
Kind = Literal["new", "outage", "broken", "cluster", "chronic"]
EXCUSED = ("new", "outage")

SMALLEST = 5
VARIOUS = "*"  # The error group of a mass failure with many different errors.
_SMALLEST_VARIOUS = 15
_CHRONIC_AFTER = 2 * DAY
_CHRONIC_SHARE = 0.05
_NEIGHBOURS = 4
_MOST_ERRORS = 3


class MassFailure(NamedTuple):
    config_id: int
    round_id: int
    commit_at: float
    tests: AbstractBitMap
    never_passed: AbstractBitMap
    share: float  # `tests` as a fraction of all the tests that ran.


def error_group(signature: str) -> str:
    """Returns the signature's first four words, by which the failures of different tests are grouped.

    `likeness` cannot compare them, because it learns which words vary from one test's own history.
    """
    return " ".join(signature.split()[:4])


def find_mass_failures(signatures: Mapping[int, str], expected: Collection[int], ran: int) -> dict[str, list[int]]:
    """Returns a job's mass failures, as test ids by error group. Expected failures do not count towards a threshold."""
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for test_id, signature in signatures.items():
        groups[error_group(signature)].append(test_id)
    surprises = {error: [test_id for test_id in tests if test_id not in expected] for error, tests in groups.items()}
    masses = {error: groups[error] for error, tests in surprises.items() if len(tests) >= SMALLEST}
    if len(masses) > _MOST_ERRORS:  # They are one event, and must make one message.
        return {VARIOUS: list(signatures)}
    rest = [test_id for error, tests in surprises.items() if error not in masses for test_id in tests]
    return masses | ({VARIOUS: rest} if len(rest) >= max(_SMALLEST_VARIOUS, ran / 10) else {})


def is_expected(signature: str, platform: str, verdicts: Iterable[Verdict]) -> bool:
    """Whether the test is known to be broken here, or to flake with this error anywhere."""
    return any(
        (verdict.breakage and verdict.platform == platform)
        or (
            verdict.state == "flaky"
            and any(bool(known) == bool(signature) and same_error(known, signature) for known in verdict.signatures)
        )
        for verdict in verdicts
    )


RunsOf = Callable[[int, int], Sequence[Round]]  # Returns the runs, given a configuration id and a test id.
_STRONGEST_LAST = ["new", "outage", "cluster", "broken"]


def classify(masses: Sequence[MassFailure], runs_of: RunsOf) -> list[Kind]:
    """Returns the kind of each mass failure. They must all be of one error group, and in commit order."""
    kinds: list[Kind] = ["new"] * len(masses)
    struck = {mass.round_id for mass in masses}
    by_config: defaultdict[int, list[int]] = defaultdict(list)
    for position, later in enumerate(masses):
        for earlier in {*by_config[later.config_id][-_NEIGHBOURS:], *range(max(position - _NEIGHBOURS, 0), position)}:
            if kind := _relation(masses[earlier], later, runs_of, struck):
                for at in (earlier, position):
                    kinds[at] = max(kinds[at], kind, key=_STRONGEST_LAST.index)
        by_config[later.config_id].append(position)
    for position in _chronic(masses):
        kinds[position] = "chronic" if kinds[position] in EXCUSED else kinds[position]
    return kinds


def _relation(first: MassFailure, second: MassFailure, runs_of: RunsOf, struck: set[int]) -> Kind | None:
    same_config = first.config_id == second.config_id
    same_set = first.tests.jaccard_index(second.tests) >= 0.6
    still_failing = first.never_passed & second.never_passed
    lasting = len(still_failing) >= 0.95 * len(first.tests)
    if not (same_set or lasting):
        return "outage" if same_config and second.commit_at - first.commit_at <= DAY else None
    runs = runs_of(first.config_id, (still_failing or first.tests & second.tests).min())
    between = runs[bisect_left(runs, (first.commit_at,)) : bisect_right(runs, (second.commit_at, "\U0010ffff"))]
    clean = [run.commit_at for run in between if run.id not in struck]
    if any(first.commit_at < commit_at < second.commit_at for commit_at in clean):
        # When most of a job fails now and then, the cause is the job's machine.
        return "cluster" if same_set and second.share <= 0.5 else None
    if not same_config or first.commit_at == second.commit_at:
        return None
    # A pass on the same commit shows that it ended without a fix.
    return "broken" if lasting and not clean else "outage" if clean or second.share > 0.5 else None


def _chronic(masses: Sequence[MassFailure]) -> Iterable[int]:
    """Yields the positions of small mass failures that recur for days. Those are flaky tests, not an outage."""
    episode: list[int] = []
    for position, mass in enumerate([*masses, None]):
        if episode and (not mass or mass.commit_at - masses[episode[-1]].commit_at > DAY):
            if masses[episode[-1]].commit_at - masses[episode[0]].commit_at >= _CHRONIC_AFTER:
                yield from episode
            episode = []
        if mass and mass.share < _CHRONIC_SHARE:
            episode.append(position)
