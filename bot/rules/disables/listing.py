"""What an issue lists, and the edits that change that."""

import hashlib
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from flakeward_ci.disabled import Mode
from flakeward_ci.identity import Selector

Scope = tuple[str, ...]  # Sorted platform names. An empty tuple means all platforms.
# A job is listed as a selector that has only a name.
Kind = Literal["tests", "job", "unstable"]

MOST_ERRORS = 100
_OTHER_JOBS = "*"  # What "all" covers beyond the named platforms.


class Terms(Struct, frozen=True, omit_defaults=True):
    mode: Mode = "skip"
    expires: float | None = None
    automatic: bool = False

    def holds_at(self, now: float) -> bool:
        return self.expires is None or self.expires > now

    def acts_like(self, other: "Terms") -> bool:
        return (self.mode, self.expires) == (other.mode, other.expires)


class Entry(NamedTuple):
    selector: Selector
    platforms: Scope = ()


class Listing(Struct, frozen=True, omit_defaults=True):
    """What an issue disables."""

    entries: tuple[Entry, ...] = ()
    terms: Terms = Terms()
    errors: tuple[str, ...] = ()  # The signatures of the errors that it is muted for.

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:16]

    def scope_of(self, test: Selector) -> Scope | None:
        return next((entry.platforms for entry in self.entries if entry.selector == test), None)


class Edit(Struct, frozen=True, omit_defaults=True):
    """A change to one entry's platforms, where None means that the test is not listed.

    It records what it started from, so it can be applied on top of someone else's change.
    """

    selector: Selector = msgspec.field(name="test")
    before: Scope | None = None
    after: Scope | None = None
    terms_before: Terms | None = None
    terms: Terms | None = None
    errors: tuple[str, ...] = ()

    def is_for(self, listed: Selector) -> bool:
        """Whether the edit is for this entry. Either may lack a file, since an issue can gain or lose its file line."""
        mine = self.selector
        return mine[:2] == listed[:2] and (mine.file == listed.file or not (mine.file and listed.file))

    def reversed(self, now: float) -> "Edit":
        terms = self.terms_before
        if terms and terms.expires and terms.expires <= now:
            terms = replace(terms, expires=None)
        return Edit(
            self.selector, self.after, self.before, self.terms, terms, self.errors if self.after is None else ()
        )


def merge(current: Scope | None, edit: Edit, universe: Collection[str]) -> Scope | None:
    """Applies to `current` only what the edit added and removed. Repeating the edit changes nothing.

    For example, an edit from (rocm) to (rocm, win), applied to (mac), results in (mac, win).
    """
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
        scopes: dict[Selector, Scope | None] = {entry.selector: entry.platforms for entry in listing.entries}
        test = edit.selector if edit.selector in scopes else next(filter(edit.is_for, scopes), edit.selector)
        scopes[test] = merge(scopes.get(test), edit, universe)
        entries = tuple(Entry(test, scope) for test, scope in scopes.items() if scope is not None)
        errors = tuple(dict.fromkeys(filter(None, (*(listing.errors if listing.entries else ()), *edit.errors))))
        listing = Listing(entries, edit.terms or listing.terms, errors[-MOST_ERRORS:] if entries else ())
    return listing


def differences(old: Listing, new: Listing) -> list[Edit]:
    before, after = ({entry.selector: entry.platforms for entry in listing.entries} for listing in (old, new))
    return [
        Edit(test, before.get(test), after.get(test), old.terms, new.terms if new.entries else None, old.errors)
        for test in before | after
        if before.get(test) != after.get(test) or old.terms != new.terms
    ]


def effective(terms: Terms, skip_only: bool) -> Terms:
    return replace(terms, mode="skip") if skip_only else terms
