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
    cause: str = ""  # Why the job did not obey. Neither field is set if the job shows nothing either way.


_UNREAD = "the job does not read the disabled list, or could not fetch it. Its log will say; see docs/ci.md."


def judge(quarantine: Quarantine, seen: Seen) -> Outcome:
    if quarantine.terms.mode == "skip":
        # A gate cannot skip a test: it lets it run, and excuses it.
        if not seen.ran or seen.shield == "gate":
            return Outcome(obeyed=True)
        if seen.shield == "plugin":
            return Outcome(cause="the job read an outdated list, or runs the test under another file or class name.")
        return Outcome(cause=_UNREAD)
    if seen.ruling is None:
        return Outcome(obeyed=seen.ran and seen.shield in ("plugin", "gate"))
    if seen.ruling.reason == "broken":
        return Outcome()
    if seen.shield in ("plugin", "gate") and not seen.ruling.excused:
        return Outcome(cause="it failed with an error that it was not muted for, which may be a real bug.")
    if seen.shield:
        return Outcome(obeyed=True)
    # With other failures, the job was red anyway.
    return Outcome(cause=_UNREAD if seen.failed_alone else "")
