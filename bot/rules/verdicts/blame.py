"""Classifies a pull request's failure. Trunk's history excuses it only for the same test, platform and error."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from bot.rules.verdicts.verdict import Verdict
from flakeward_ci.disabled import Ruling
from flakeward_ci.likeness import alike, is_known

Kind = Literal["new", "cannot tell", "broken on trunk", "known flaky", "in an unstable job", "disabled"]
EXCUSED = ("broken on trunk", "known flaky", "in an unstable job", "disabled")


class Trunk(NamedTuple):
    """What trunk shows of the test."""

    verdict: Verdict | None  # This field and the next two are for the failure's platform.
    runs: int
    reports_from_platform: bool
    errors: Collection[str]  # The signatures of its recent errors, on any platform.


def blame(signature: str, trunk: Trunk, unstable: bool, ruling: Ruling) -> Kind:
    """Returns the failure's kind. `ruling` is what the disabled list decided about it in CI."""
    verdict = trunk.verdict
    if ruling.reason == "being fixed":
        return "new"
    if unstable:
        return "in an unstable job"
    if verdict and signature:
        if verdict.breakage and alike(signature, verdict.breakage.signature, trunk.errors):
            return "broken on trunk"
        if verdict.state == "flaky" and is_known(signature, verdict.signatures):
            return "known flaky"
    if ruling.excused:
        return "disabled"
    # Without error text, here or on trunk, nothing shows that the cause is the same, or that it is not.
    unclear = is_known(signature, trunk.errors) or "" in trunk.errors or (trunk.errors and not signature)
    return "cannot tell" if unclear or not trunk.reports_from_platform else "new"
