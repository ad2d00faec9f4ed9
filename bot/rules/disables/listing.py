"""What is disabled: issues, the edits that wait to reach them, and their combined effect."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from flakeward_ci.identity import Test
from flakeward_ci.platforms import applies, is_suspended

Scope = tuple[str, ...]  # Sorted platforms; none means all.
Mode = Literal["skip", "mute"]
# A job is listed as a test that has only a name.
Kind = Literal["tests", "job", "unstable"]

MOST_ERRORS = 100
_OTHER_JOBS = "*"  # What "all" covers beyond the named platforms.


class Terms(Struct, frozen=True, omit_defaults=True):
    mode: Mode = "skip"
    expires: float | None = None
    automatic: bool = False

    def acts_like(self, other: "Terms") -> bool:
        return (self.mode, self.expires) == (other.mode, other.expires)


class Entry(NamedTuple):
    test: Test
    platforms: Scope = ()


class Listing(Struct, frozen=True, omit_defaults=True):
    """What an issue disables."""

    entries: tuple[Entry, ...] = ()
    terms: Terms = Terms()
    errors: tuple[str, ...] = ()  # The signatures of the errors that it is muted for.

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:16]

    def scope_of(self, test: Test) -> Scope | None:
        return next((entry.platforms for entry in self.entries if entry.test == test), None)


class Edit(Struct, frozen=True, omit_defaults=True):
    """A change to one entry. It says what it started from, so it can be laid over someone else's change."""

    test: Test
    before: Scope | None = None
    after: Scope | None = None
    terms_before: Terms | None = None
    terms: Terms | None = None
    errors: tuple[str, ...] = ()

    def reversed(self, now: float) -> "Edit":
        terms = self.terms_before
        if terms and terms.expires and terms.expires <= now:
            terms = replace(terms, expires=None)
        return Edit(self.test, self.after, self.before, self.terms, terms, self.errors if self.after is None else ())


class Issue(Struct, omit_defaults=True):
    """A GitHub issue, or one about to be filed."""

    token: str
    kind: Kind = "tests"
    id: int = 0
    number: int | None = None
    url: str = ""
    author: str = ""
    created_at: float = 0
    updated_at: float = 0
    open: bool = False
    multiple: bool = False
    # What GitHub said when last read, whether or not that counts.
    written: Listing = Listing()
    problems: tuple[str, ...] = ()
    standing: Literal["trusted", "unconfirmed", "stranger", "gone"] = "trusted"
    confirmed: str = ""  # A fingerprint of the listing that a maintainer vouched for.
    text_digest: str = ""
    labels: tuple[str, ...] = ()
    # What counts now: what GitHub grants, with the waiting edits laid over it.
    listing: Listing = Listing()
    granted: Listing = Listing()
    edits: tuple[Edit, ...] = ()
    changes: tuple[int, ...] = ()  # The audit entries behind the edits.
    maybe_filed_at: float | None = None
    filed_for: int = 0  # The audit entry that the body tells of.
    comment_id: int | None = None
    comment_digest: str = ""
    changed_at: float = 0
    disabled_at: float = 0  # Since when it has disabled something without a break.
    duplicate_of: int | None = None
    # Since the last change: the link to a job that obeyed it, and whether one was found that did not.
    obeyed_by: str | None = None
    disobeyed: bool = False
    recurrence_told_at: float = 0
    notice: str = ""  # The Slack post that follows this issue's progress.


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


Step = tuple[Issue | None, Edit]  # Without an issue, a new one is filed.


def merge(current: Scope | None, edit: Edit, universe: Collection[str]) -> Scope | None:
    """Adds and removes on the current scope what the edit added and removed. Repeating it changes nothing."""
    if current == edit.before:
        return edit.after
    before, after = _spread(edit.before, universe), _spread(edit.after, universe)
    return _gather((_spread(current, universe) - (before - after)) | (after - before), universe)


def _spread(scope: Scope | None, universe: Collection[str]) -> set[str]:
    return set() if scope is None else set(scope or (*universe, _OTHER_JOBS))


def _gather(platforms: set[str], universe: Collection[str]) -> Scope | None:
    if platforms >= {*universe, _OTHER_JOBS}:
        return ()
    return tuple(sorted(platforms - {_OTHER_JOBS})) or None


def union(first: Scope | None, second: Scope) -> Scope:
    return () if () in (first, second) else tuple(sorted({*(first or ()), *second}))


def union_of(scopes: Iterable[Scope | None]) -> Scope:
    found = [scope or () for scope in scopes]
    return () if () in found else tuple(sorted({platform for scope in found for platform in scope}))


def without(scope: Scope, removed: Scope, universe: Collection[str]) -> Scope | None:
    return _gather(_spread(scope, universe) - _spread(removed, universe), universe) if removed else None


def each_alone(scope: Scope) -> list[Scope]:
    return [(platform,) for platform in scope] if scope else [()]


def within(scope: Scope, outer: Scope) -> bool:
    return not outer or (bool(scope) and set(scope) <= set(outer))


def apply(listing: Listing, edits: Iterable[Edit], universe: Collection[str]) -> Listing:
    for edit in edits:
        scopes: dict[Test, Scope | None] = {entry.test: entry.platforms for entry in listing.entries}
        # An issue may gain or lose its file line while the edit waits.
        test = edit.test if edit.test in scopes else next(filter(edit.test.same, scopes), edit.test)
        scopes[test] = merge(scopes.get(test), edit, universe)
        entries = tuple(Entry(test, scope) for test, scope in scopes.items() if scope is not None)
        errors = tuple(dict.fromkeys(filter(None, (*(listing.errors if listing.entries else ()), *edit.errors))))
        listing = Listing(entries, edit.terms or listing.terms, errors[-MOST_ERRORS:] if entries else ())
    return listing


def differences(old: Listing, new: Listing) -> list[Edit]:
    before, after = ({entry.test: entry.platforms for entry in listing.entries} for listing in (old, new))
    return [
        Edit(test, before.get(test), after.get(test), old.terms, new.terms if new.entries else None, old.errors)
        for test in before | after
        if before.get(test) != after.get(test) or old.terms != new.terms
    ]


def effective(terms: Terms, skip_only: bool) -> Terms:
    return replace(terms, mode="skip") if skip_only else terms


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


def plan_disable(
    issues: Sequence[Issue],
    test: Test,
    scope: Scope,
    terms: Terms,
    universe: Collection[str],
    errors: tuple[str, ...] = (),
) -> list[Step]:
    """The edits that disable a test. An issue has one mode and one expiry, so other terms need another issue."""
    current = [quarantine for quarantine in quarantines(issues, 0, False) if _stands_for(quarantine.entry.test, test)]
    alike = [quarantine for quarantine in current if quarantine.terms.acts_like(terms)]
    rivals = [quarantine for quarantine in current if not quarantine.terms.acts_like(terms)]
    replaceable = [
        quarantine
        for quarantine in rivals
        if not quarantine.issue.multiple and within(quarantine.entry.platforms, scope)
    ]
    target = next(reversed(alike or replaceable), None)
    if target is None:
        issue, edit = _reopen_or_file(issues, test, scope, terms)
    else:
        issue, listed = target.issue, target.entry.platforms
        # Once a person has asked for it, it is theirs. An issue that is shared stays as it is.
        automatic = target.terms.automatic and (terms.automatic or issue.multiple)
        kept = replace(terms, automatic=automatic) if alike else terms
        edit = Edit(target.entry.test, listed, union(listed, scope), target.terms, kept)
    errors = errors if terms.mode == "mute" else ()
    adds_errors = bool(issue and issue.listing.errors and set(errors) - {"", *issue.listing.errors})
    changes = (edit.before, edit.terms_before) != (edit.after, edit.terms) or adds_errors
    steps: list[Step] = [(issue, replace(edit, errors=errors))] if changes else []
    # A mute can stay beneath a skip. Anything else would overrule the new terms, or outlast them.
    overruled = [h for h in rivals if h is not target and not (h.terms.mode == "mute" and terms.mode == "skip")]
    return steps + _narrow(overruled, scope, universe)


def _stands_for(listed: Test, test: Test) -> bool:
    return listed.same(test) and bool(listed.suite) == bool(test.suite)


def _reopen_or_file(issues: Sequence[Issue], test: Test, scope: Scope, terms: Terms) -> Step:
    for issue in reversed(issues):
        written = [entry.test for entry in issue.written.entries]
        reusable = issue.standing == "trusted" and not (issue.multiple or issue.confirmed or issue.listing.entries)
        if reusable and len(written) == 1 and written[0].same(test) and written[0].file in ("", test.file):
            return issue, Edit(written[0], None, scope, issue.listing.terms, terms)
    return None, Edit(test, None, scope, None, terms)


def plan_enable(issues: Sequence[Issue], test: Test, scope: Scope, universe: Collection[str]) -> list[Step]:
    current = [quarantine for quarantine in quarantines(issues, 0, False) if test.covers(quarantine.entry.test)]
    return _narrow(current, scope, universe)


def _narrow(current: Iterable[Quarantine], removed: Scope, universe: Collection[str]) -> list[Step]:
    steps: list[Step] = []
    for issue, entry, *_ in current:
        rest = without(entry.platforms, removed, universe)
        if rest != entry.platforms:
            # Keep the terms, so that Undo restores them even after the issue has closed.
            terms = None if rest else issue.listing.terms
            steps.append((issue, Edit(entry.test, entry.platforms, rest, terms, None, issue.listing.errors)))
    return steps


def edited(issue: Issue, edit: Edit, universe: Collection[str]) -> Issue:
    return replace(issue, edits=(*issue.edits, edit), listing=apply(issue.listing, [edit], universe))


def duplicates(first: Issue, second: Issue, ignore_files: bool) -> bool:
    """Whether one issue could stand for both without changing what CI does."""
    if first.multiple or second.multiple or not (first.listing.entries and second.listing.entries):
        return False
    one, other = first.listing.entries[0].test, second.listing.entries[0].test
    same_test = _stands_for(one, other) and (ignore_files or bool(one.file) == bool(other.file))
    return same_test and first.listing.terms.acts_like(second.listing.terms)
