"""The disabled list, and the one place that decides whether it excuses a failure.

The plugin and the gate use it in CI. The bot uses it on the same entries, so its answers agree with CI's.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping
from datetime import datetime, timezone
from typing import Any, Literal, NamedTuple

from .identity import COLLECTION, Selector, Test, cleaned, family, stem
from .likeness import is_known
from .platforms import applies, is_suspended

# Keys may be added within a version. A reader must not obey a later version, whose keys may mean something else.
LIST_VERSION = 1
SKIP_REASON = "flakeward: disabled by"

Mode = Literal["skip", "mute"]
Reason = Literal["skipped", "muted", "not listed", "being fixed", "broken", "other error"]
_WHY: dict[Reason, str] = {
    "skipped": "disabled by {}",
    "muted": "muted by {}",
    "not listed": "not disabled on this platform",
    "being fixed": "this pull request says that it fixes {}",
    "broken": "muted by {}, but it is now broken on trunk",
    "other error": "muted by {}, but this is not an error that it was muted for",
}


class Listed(NamedTuple):
    """One entry of the list. docs/http.md describes its keys."""

    selector: Selector
    exact: tuple[str, ...] = ()
    platforms: tuple[str, ...] = ()
    mode: Mode = "skip"
    expires: float | None = None
    errors: tuple[str, ...] = ()
    broken_on: tuple[str, ...] = ()
    issue: int | None = None
    url: str = ""
    rate: float | None = None  # The test's flake rate, set only if the pull request says that it fixes the test.

    @property
    def link(self) -> str:
        return self.url or "an issue that is being filed"

    def applies_to(self, job_platforms: Collection[str]) -> bool:
        return applies(self.platforms, job_platforms) and not is_suspended(self.broken_on, job_platforms)

    def to_json(self) -> dict[str, Any]:
        ends = self.expires and datetime.fromtimestamp(self.expires, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
        return dict(zip(_KEYS, self.selector + self[1:]), expires=ends)

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> Listed:
        """Raises KeyError, TypeError or ValueError if the entry is malformed."""
        selector, ends = Selector(*(entry[key] + "" for key in Selector._fields)), entry["expires"]
        if entry["mode"] not in ("skip", "mute"):
            raise ValueError(f"the mode {entry['mode']!r}")
        lists: dict[str, Any] = {key: tuple(entry[key]) for key in ("platforms", "errors", "broken_on")}
        for key in (key for key in lists if isinstance(entry[key], str)):
            raise TypeError(f"the list {key!r}")
        return cls(
            selector,
            exact=tuple(entry.get("exact", ())),
            mode=entry["mode"],
            expires=datetime.fromisoformat(str(ends).replace("Z", "+00:00")).timestamp() if ends else None,
            issue=entry["issue"],
            url=entry["url"],
            rate=entry.get("rate"),
            **lists,
        )


_KEYS = Selector._fields + Listed._fields[1:]


class Ruling(NamedTuple):
    reason: Reason
    entry: Listed | None = None

    @property
    def excused(self) -> bool:
        return self.reason in ("skipped", "muted")

    @property
    def why(self) -> str:
        return _WHY[self.reason].format(self.entry and self.entry.link)


class _Entries:
    """Entries, indexed so that a test is compared only with those that can match it."""

    def __init__(self, entries: Iterable[Listed]) -> None:
        self.by_stem: defaultdict[str, list[Listed]] = defaultdict(list)
        for entry in entries:
            self.by_stem[stem(cleaned(entry.selector).name)].append(entry)

    def matching(self, test: Test) -> list[Listed]:
        """Returns the entries that match the test, with skips before mutes."""
        if test.name == COLLECTION:
            return []
        named = [*self.by_stem.get(stem(test.name), ()), *self.by_stem.get("", ())]
        return sorted((e for e in named if e.selector.matches(test, e.exact)), key=lambda e: e.mode != "skip")


class DisabledList:
    """What is disabled in one job. `fixing` is what its pull request says that it fixes."""

    def __init__(self, entries: Iterable[Listed], platforms: Collection[str], fixing: Iterable[Listed] = ()) -> None:
        self._platforms = platforms
        self._entries, self._fixing = (
            _Entries(entry for entry in group if applies(entry.platforms, platforms)) for group in (entries, fixing)
        )
        self._stems = {*self._entries.by_stem, *self._fixing.by_stem}
        self.has_fixes = bool(self._fixing.by_stem)

    @classmethod
    def from_json(
        cls, listed: Mapping[str, Any], platforms: Collection[str], fixes: Container[int | None], now: float
    ) -> DisabledList:
        """Builds a job's list. `fixes` holds the issue numbers that the job read in its pull request's description."""
        entries, fixing = (
            [entry for entry in map(Listed.from_json, listed.get(key, ())) if not entry.expires or entry.expires > now]
            for key in ("tests", "fixing")
        )
        return cls(entries, platforms, fixing + [entry for entry in entries if entry.issue in fixes])

    def may_concern(self, name: str) -> bool:
        """Whether any entry could match a test with this name. It is quick enough to call on every test of a job."""
        return family(name) in self._stems or "" in self._stems or ("/" in name and stem(name) in self._stems)

    def being_fixed(self, test: Test) -> Listed | None:
        return next(iter(self._fixing.matching(test)), None)

    def in_force(self, test: Test) -> Listed | None:
        """Returns the entry that the job obeys for the test, or None. A test that is being fixed runs as usual."""
        matching = () if self.being_fixed(test) else self._entries.matching(test)
        return next((entry for entry in matching if entry.applies_to(self._platforms)), None)

    def decide(self, test: Test, signature: str, passed: Container[str] = ()) -> Ruling:
        """Decides whether a test that failed every try, with this error, is excused.

        `passed` names tests of its suite that passed. Go fails a parent with its subtest, so if `TestA/b` passed, it is
        not the parent of a failed `TestA/b/c`, and its entry does not excuse that failure.
        """
        if fixing := self.being_fixed(test):
            return Ruling("being fixed", fixing)
        matching = [
            e for e in self._entries.matching(test) if "/" not in e.selector.name or e.selector.name not in passed
        ]
        rulings = [Ruling(self._reason(entry, signature), entry) for entry in matching]
        return min(rulings, key=lambda r: (not r.excused, r.reason == "broken"), default=Ruling("not listed"))

    def _reason(self, entry: Listed, signature: str) -> Reason:
        if entry.mode == "skip":
            return "skipped"
        if is_suspended(entry.broken_on, self._platforms):
            return "broken"
        # A mute excuses only the errors that it lists. If it lists none, it excuses any error.
        return "muted" if not entry.errors or is_known(signature, entry.errors) else "other error"
