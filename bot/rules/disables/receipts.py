"""Whether a job that started after a disable obeyed it."""

from typing import NamedTuple

from bot.rules.disables.quarantine import Quarantine
from flakeward_ci.disabled import Ruling


class Seen(NamedTuple):
    ran: bool
    ruling: Ruling | None  # What the list says of its failure, if it never passed.
    failed_alone: bool
    shield: str


class Outcome(NamedTuple):
    obeyed: bool = False
    cause: str = ""  # Why the job did not obey. No field is set if the job shows nothing either way.
    still_runs: bool = False  # The gate could not skip the test, and only excuses its failure.


_UNREAD = "the job does not read the disabled list, or could not fetch it. Its log will say; see docs/ci.md."


def judge(quarantine: Quarantine, seen: Seen) -> Outcome:
    if quarantine.terms.mode == "skip":
        if not seen.ran:
            return Outcome(obeyed=True)
        if seen.shield == "gate":
            return Outcome(still_runs=True)
        if seen.shield == "plugin":
            return Outcome(cause="the job read an outdated list, or runs the test under another file or class name.")
        return Outcome(cause=_UNREAD)
    # A job that read the list has obeyed the mute even if it is red: a mute never excuses a test that cannot pass.
    if seen.shield in ("plugin", "gate"):
        return Outcome(obeyed=seen.ran)
    if seen.ruling is None or seen.ruling.reason == "broken":
        return Outcome()
    # With other failures, the job was red anyway.
    return Outcome(obeyed=True) if seen.shield else Outcome(cause=_UNREAD if seen.failed_alone else "")
