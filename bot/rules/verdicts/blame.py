"""Is it me? Sorts a pull request's failure, and excuses it only on evidence: the same test, platform and error."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from bot.rules.verdicts.verdict import Verdict

Kind = Literal["new", "cannot tell", "broken on trunk", "known flaky", "in an unstable job"]
EXCUSED = ("broken on trunk", "known flaky", "in an unstable job")


class Trunk(NamedTuple):
    """What trunk shows of the test."""

    verdict: Verdict | None  # On the failure's platform, like the next two.
    runs: int
    reports_from_platform: bool
    errors: Collection[str]  # Lately, on any platform.


def blame(signature: str, trunk: Trunk, unstable: bool, claims_fix: bool) -> Kind:
    verdict = trunk.verdict
    if claims_fix:
        return "new"
    if unstable:
        return "in an unstable job"
    if verdict and signature:
        if verdict.breakage and verdict.breakage.signature == signature:
            return "broken on trunk"
        if verdict.state == "flaky" and signature in verdict.signatures:
            return "known flaky"
    # Without error text, here or on trunk, nothing shows that the cause is the same, or that it is not.
    unclear = signature in trunk.errors or "" in trunk.errors or (trunk.errors and not signature)
    return "cannot tell" if unclear or not trunk.reports_from_platform else "new"
