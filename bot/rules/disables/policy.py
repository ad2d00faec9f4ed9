"""What flakeward does by itself about one test, and why."""

from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple

from bot.rules.disables.changes import Change
from bot.rules.disables.listing import Scope, each_alone, within
from bot.rules.disables.quarantine import Quarantine
from bot.rules.durations import DAY
from bot.rules.verdicts.evidence import same_error
from bot.rules.verdicts.verdict import Verdict, scope_of
from flakeward_ci.identity import Test, cleaned
from flakeward_ci.likeness import is_known
from flakeward_ci.platforms import applies

PLATFORMS_TO_WIDEN = 3
MOST_PER_HOUR = 10
_ENDED_AFTER = 7 * DAY


class Decision(NamedTuple):
    action: Literal["disable", "enable", "broken"]
    test_id: int
    test: Test
    platforms: Scope
    why: Literal["flaky", "again", "spread", "everywhere", "quiet", "broken"]
    evidence: Sequence[Verdict]


class Situation(NamedTuple):
    test_id: int
    test: Test
    verdicts: Sequence[Verdict]
    quarantines: Sequence[Quarantine]
    changes: Sequence[Change]  # Newest first.
    now: float
    jobs_have_platforms: bool
    tags_of: Callable[[str], Collection[str]]


def is_overruled(changes: Sequence[Change]) -> bool:
    """Whether a person's Undo or "Not flaky" still holds. It ends when a person disables the test or takes it back."""
    decisive = (c for c in changes if c.actor.via != "flakeward" and (c.overrules is not None or c.action == "disable"))
    return next((bool(change.overrules) for change in decisive), False)


def newly_broken(test_id: int, test: Test, old: Sequence[Verdict], new: Sequence[Verdict]) -> Decision | None:
    known = {verdict.platform for verdict in old if verdict.breakage}
    fresh = [verdict for verdict in new if verdict.breakage and verdict.platform not in known]
    return Decision("broken", test_id, test, scope_of(fresh), "broken", fresh) if fresh else None


def to_disable(case: Situation) -> Decision | None:
    # A mute on one platform can cover another's jobs, so a breakage anywhere stops it.
    if is_overruled(case.changes) or any(verdict.breakage for verdict in case.verdicts):
        return None
    flaky = [v for v in case.verdicts if v.state == "flaky" and (v.platform or not case.jobs_have_platforms)]
    unlisted = [v for v in flaky if not any(_lists(quarantine, v.platform, case) for quarantine in case.quarantines)]
    recent = [v for v in unlisted if case.now - v.last_at < _ENDED_AFTER]
    # Code from before an enable lacks the fix, so its flakes say nothing.
    due = [v for v in recent if v.flaked_commit_at > _enabled_at(case, v) and (v.convincing or _recurs(case, v))]
    if not due:
        return None
    alike = [v for v in flaky if (v.convincing or v in due) and same_error(v.signatures[0], due[0].signatures[0])]
    widespread = len(alike) >= PLATFORMS_TO_WIDEN and sum(verdict.flakes for verdict in alike) > PLATFORMS_TO_WIDEN
    if widespread and not any(_enabled_at(case, verdict) > verdict.flaked_commit_at for verdict in case.verdicts):
        return Decision("disable", case.test_id, case.test, (), "everywhere", alike)
    why: Literal["again", "spread", "flaky"] = "spread" if case.quarantines else "flaky"
    return Decision(
        "disable", case.test_id, case.test, scope_of(due), "again" if _enabled_at(case, due[0]) else why, due
    )


def _lists(quarantine: Quarantine, platform: str, case: Situation) -> bool:
    """Whether the quarantine already lists the test for this platform.

    A mute on linux covers ROCm jobs, but does not count for rocm: rocm needs its own listing, which stays when linux is
    fixed. A person's skip on linux does count.
    """
    tags = case.tags_of(platform) if quarantine.terms.mode == "skip" and not quarantine.terms.automatic else [platform]
    return case.test_id in quarantine.selection.tests and applies(quarantine.entry.platforms, tags)


def _enabled_at(case: Situation, verdict: Verdict) -> float:
    ends = (change for change in case.changes if change.action in ("enable", "expire"))
    return next((c.at for c in ends if applies(c.platforms, case.tags_of(verdict.platform))), 0)


def _recurs(case: Situation, verdict: Verdict) -> bool:
    """Whether the test was disabled for the same error before. If so, one flake is enough to disable it again."""
    known = {error for change in case.changes for _, edit in change.steps for error in edit.errors}
    return bool(_enabled_at(case, verdict)) and any(same_error(old, new) for old in known for new in verdict.signatures)


def recovered(case: Situation, quarantine: Quarantine) -> Decision | None:
    """Decides on which platforms a quarantine can end, if any. `case` must hold the verdicts of all its tests."""
    listed = quarantine.entry.platforms

    def proof_for(scope: Scope) -> list[Verdict]:
        covered = [v for v in case.verdicts if applies(scope, case.tags_of(v.platform))]
        # A platform that is listed by name is judged separately: if rocm is listed too, it does not hold up linux.
        covered = [v for v in covered if within((v.platform,), scope) or v.platform not in listed]
        return [v for v in covered if v.flakes] if all(v.state == "healthy" for v in covered) else []

    proofs = {scope: proof for scope in each_alone(listed) if (proof := proof_for(scope))}
    # One parameter's recovery says nothing of the others. Such a quarantine ends by `automation.clean_runs`.
    if not proofs or cleaned(quarantine.entry.selector).name != case.test.name:
        return None
    evidence = [verdict for proof in proofs.values() for verdict in proof]
    return Decision("enable", case.test_id, case.test, tuple(p for scope in proofs for p in scope), "quiet", evidence)


def may_lift(quarantine: Quarantine, changes: Sequence[Change]) -> bool:
    """Whether flakeward may end the quarantine. It may not end a skip that a person set, or act once overruled."""
    return (quarantine.terms.automatic or quarantine.terms.mode == "mute") and not is_overruled(changes)


def further_errors(case: Situation, quarantine: Quarantine) -> tuple[str, ...]:
    """The errors that a mute should now cover too, because the test has flaked with them on trunk.

    They are its most usual error, and variants of a listed one, from which CI learns what may vary.
    """
    listed = quarantine.issue.listing.errors
    if not listed or quarantine.terms.mode != "mute":
        return ()
    covered = [
        v for v in case.verdicts if v.convincing and applies(quarantine.entry.platforms, case.tags_of(v.platform))
    ]
    variants = [new for v in covered for new in v.signatures if any(same_error(new, old) for old in listed)]
    wanted = dict.fromkeys([*(verdict.usual_error for verdict in covered), *variants])
    return tuple(error for error in wanted if error and not is_known(error, listed))
