"""Classifies a pull request's failure. It is cleared only on proof, and for the same test, platform and error."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from bot.rules.verdicts.verdict import Verdict
from flakeward_ci.disabled import Ruling
from flakeward_ci.error_lines import Lines, is_among
from flakeward_ci.likeness import is_known

Kind = Literal[
    "new", "cannot tell", "like a known flake", "broken on trunk", "known flaky", "in an unstable job", "disabled"
]
NOT_YOU = ("broken on trunk", "known flaky")
EXCUSED = (*NOT_YOU, "in an unstable job", "disabled")


class Failed(NamedTuple):
    commit: str
    at: float
    signature: str
    error: Lines


class Trunk(NamedTuple):
    """What trunk shows of the test."""

    verdict: Verdict | None = None  # This field and the next three are for the failure's platform.
    runs: int = 0
    reports_from_platform: bool = False
    failing_with: Collection[Lines] = ()  # The errors of the streak in which it fails now.
    errors: Collection[str] = ()  # The signatures of its recent errors, on any platform.


def came_first(failed: Failed, verdict: Verdict | None) -> bool:
    """Whether this failure is the one that broke the test on trunk, or is from before that."""
    breakage = verdict.breakage if verdict else None
    if breakage and (failed.commit == breakage.commit or failed.at < breakage.since):
        return True
    return bool(verdict and verdict.errors.failing and failed.at <= verdict.errors.failing_since)


def blame(failed: Failed, trunk: Trunk, unstable: bool, ruling: Ruling) -> Kind:
    """Returns the kind of a failure that never passed. `ruling` is what CI decided about it."""
    verdict, signature = trunk.verdict, failed.signature
    if ruling.reason == "being fixed":
        return "new"
    if unstable:
        return "in an unstable job"
    if ruling.reason == "outlasts retries":
        return "known flaky"
    if verdict and (verdict.breakage or ruling.reason == "broken when muted"):
        same = bool(failed.error) and is_among(failed.error, trunk.failing_with)
        if came_first(failed, verdict) and is_known(signature, trunk.errors):
            return "new"
        if same:
            return "broken on trunk"
    if ruling.reason in ("never passed", "fails on trunk too"):
        return (
            "cannot tell" if is_among(failed.error, trunk.failing_with) and not came_first(failed, verdict) else "new"
        )
    # An error that looks like a flake's proves nothing: `assert 5 == 100` looks like `assert 99 == 100`.
    if verdict and signature and verdict.state == "flaky" and is_known(signature, verdict.signatures):
        return "like a known flake"
    if ruling.excused:
        return "disabled"
    # Without error text, here or on trunk, nothing shows that the cause is the same, or that it is not.
    unclear = is_known(signature, trunk.errors) or "" in trunk.errors or (trunk.errors and not signature)
    return "cannot tell" if unclear or not trunk.reports_from_platform else "new"
