"""A quarantine is one entry of an issue, while it is in force."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import accumulate
from math import inf
from typing import NamedTuple

from pyroaring import AbstractBitMap

from bot.rules.disables.issue import Issue
from bot.rules.disables.listing import Entry, Terms, effective
from bot.rules.selection import Select, Selection
from flakeward_ci.disabled import DisabledList, Listed, Ruling
from flakeward_ci.identity import IN_FULL, Selector, Test, family


class Quarantine(NamedTuple):
    issue: Issue
    entry: Entry
    terms: Terms
    selection: Selection
    errors: tuple[str, ...] = ()
    listed_as: Selector | None = None  # The issue's own selector, if only PyTorch's looser matching applies it.
    # The platforms on which each of its tests is broken, if that suspends it. "" is jobs with no platform.
    broken: Mapping[Test, Collection[str]] = {}

    @property
    def broken_on(self) -> tuple[str, ...]:
        return self._broken_among(self.broken)

    def _broken_among(self, tests: Iterable[Test]) -> tuple[str, ...]:
        return tuple(sorted({platform for test in tests for platform in self.broken[test]}))

    def listed(self) -> list[Listed]:
        """Returns this quarantine's entries for the list that CI reads."""
        selection, terms, issue = self.selection, self.terms, self.issue
        whole = Listed(
            *(self.entry.selector, selection.exact, self.entry.platforms, terms.mode, terms.expires),
            *(self.errors, self.broken_on if self.broken else (), issue.number, issue.github.url),
        )
        entries = [whole]
        if selection.respellings:
            entries += (whole._replace(selector=other, exact=IN_FULL) for other in selection.respellings)
        return entries + self._unbroken(whole) if self.broken else entries

    def _unbroken(self, whole: Listed) -> list[Listed]:
        """One broken parameter suspends the whole entry, so the others each get their own."""
        under: defaultdict[str, list[Test]] = defaultdict(list)
        for test in self.broken:
            for name in {family(test.name), *accumulate(test.name.split("/"), "{}/{}".format)}:
                under[name].append(test)
        entries = []
        for test in self.selection.tests.values():
            own = self._broken_among(other for other in under[test.name] if test.selector.matches(other, IN_FULL))
            if own != whole.broken_on:
                entries.append(whole._replace(selector=test.selector, exact=IN_FULL, broken_on=own))
        return entries


def quarantines(issues: Iterable[Issue], select: Select, now: float = 0, skip_only: bool = False) -> list[Quarantine]:
    """Returns a quarantine for each entry of the issues. An expired one is left out even before its issue closes."""
    return [
        Quarantine(
            issue,
            entry,
            effective(issue.listing.terms, skip_only),
            _selection(issue, entry, select),
            issue.listing.errors,
        )
        for issue in issues
        if issue.listing.terms.holds_at(now)
        for entry in issue.listing.entries
    ]


def _selection(issue: Issue, entry: Entry, select: Select) -> Selection:
    if issue.kind != "tests":
        return Selection(entry.selector)
    selection = select(entry.selector, issue.disabled_at or inf)
    return selection if selection.exact == issue.github.exact else selection.at_least(issue.github.exact)


def _by_entry(candidates: Iterable[Quarantine]) -> dict[Listed, Quarantine]:
    """Maps list entries to their quarantines. A person's come before flakeward's, so that messages name those."""
    ordered = sorted((q for q in candidates if q.issue.kind == "tests"), key=lambda q: q.terms.automatic)
    return {entry: quarantine for quarantine in ordered for entry in quarantine.listed()}


def in_force(candidates: Iterable[Quarantine], test: Test, job_platforms: Collection[str]) -> Quarantine | None:
    """Returns the quarantine that a job on these platforms obeys for the test, if any. It uses CI's own code."""
    by_entry = _by_entry(candidates)
    entry = DisabledList(by_entry, job_platforms).in_force(test)
    return by_entry[entry] if entry else None


def ruling_on(
    candidates: Iterable[Quarantine],
    test: Test,
    signature: str,
    job_platforms: Collection[str],
    fixing: Iterable[Quarantine] = (),
    passed: AbstractBitMap | Collection[int] = (),
) -> Ruling:
    """Returns whether and why a job on these platforms excuses the failure. `passed` holds the job's passes."""
    by_entry = _by_entry(candidates)
    # Only a name with a slash can be mistaken for a Go subtest's parent.
    tests = (pair for q in by_entry.values() if "/" in q.entry.selector.name for pair in q.selection.tests.items())
    names = {known.name for test_id, known in tests if test_id in passed}
    return DisabledList(by_entry, job_platforms, _by_entry(fixing)).decide(test, signature, names)
