"""A quarantine is one entry of an issue, while it is in force."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from bot.rules.disables.issue import Issue
from bot.rules.disables.listing import Entry, Terms, effective
from flakeward_ci.identity import Test
from flakeward_ci.platforms import applies, is_suspended


class Quarantine(NamedTuple):
    """An entry in force, with its issue."""

    issue: Issue
    entry: Entry
    terms: Terms
    errors: tuple[str, ...] = ()
    listed_as: Test | None = None  # Where PyTorch's looser matching makes another entry apply.
    broken_on: tuple[str, ...] = ()  # Where an automatic mute excuses nothing for now; "" is jobs with no platform.

    def applies_to(self, job_platforms: Collection[str]) -> bool:
        return applies(self.entry.platforms, job_platforms) and not is_suspended(self.broken_on, job_platforms)


def quarantines(issues: Iterable[Issue], now: float, skip_only: bool) -> list[Quarantine]:
    """An expired entry is void at once, though its issue closes a moment later."""
    return [
        Quarantine(issue, entry, effective(issue.listing.terms, skip_only), issue.listing.errors)
        for issue in issues
        if issue.listing.terms.expires is None or issue.listing.terms.expires > now
        for entry in issue.listing.entries
    ]


def in_force(all_quarantines: Iterable[Quarantine], test: Test, job_platforms: Collection[str]) -> Quarantine | None:
    """The quarantine that decides what a job does with the test. A skip outranks a mute."""
    found = [h for h in all_quarantines if h.entry.test.covers(test) and h.applies_to(job_platforms)]
    return min(
        found, key=lambda quarantine: (quarantine.terms.mode != "skip", quarantine.terms.automatic), default=None
    )
