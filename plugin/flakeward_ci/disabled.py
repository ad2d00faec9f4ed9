"""The disabled list, and the one place that decides whether it excuses a failure.

The plugin and the gate use it in CI. The bot uses it on the same entries, so its answers agree with CI's.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping
from datetime import datetime, timezone
from typing import Any, Literal, NamedTuple

from .error_lines import Lines
from .identity import COLLECTION, Selector, Test, cleaned, family, stem
from .likeness import is_known
from .platforms import Platforms, applies, is_suspended

# Keys may be added within a version. A reader must not obey a later version, whose keys may mean something else.
LIST_VERSION = 1
SKIP_REASON = "flakeward: disabled by"

Mode = Literal["skip", "mute"]
Reason = Literal[
    "skipped",
    "muted",
    "passed a retry",
    "outlasts retries",
    "broken when muted",
    "not listed",
    "being fixed",
    "broken",
    "other error",
    "never passed",
    "fails on trunk too",
    "not retried",
    "wrote a snapshot",
]
_EXCUSES: dict[Reason, str] = {
    "skipped": "disabled by {link}, but it could not be kept from running",
    "muted": "muted by {link}, and unproven, because it was not tried again",
    "passed a retry": "muted by {link}, and it passed on try {next_try}",
    "outlasts retries": "muted by {link}; on trunk too it fails with this error, and retries do not help",
    "broken when muted": "muted by {link} while it was broken on trunk with this error",
}
_OBJECTIONS: dict[Reason, str] = {
    "not listed": "not disabled on this platform",
    "being fixed": "this pull request says that it fixes {link}",
    "broken": "muted by {link}, but it is now broken on trunk",
    "other error": "muted by {link}, but this is not an error that it was muted for",
    "never passed": "muted by {link}, but it failed all {tries} tries, so this change probably broke it",
    "fails on trunk too": "muted by {link}, but it failed all {tries} tries, and it is failing on trunk too",
    "not retried": "muted by {link}, but it was not tried again",
    "wrote a snapshot": "muted by {link}, but it has only now written its snapshot, so a retry would prove nothing",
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


class OnTrunk(NamedTuple):
    """How a muted test fails on trunk, on one platform. docs/http.md describes its keys."""

    selector: Selector = Selector("")
    platform: str = ""
    rate: float | None = None
    errors: tuple[Lines, ...] = ()
    excused_errors: tuple[Lines, ...] = ()  # The errors that stand in for a pass, because a retry proves nothing.
    broken: bool = False  # Whether that is so because a person muted it while it was broken.
    failing: bool = False  # Whether it has failed its latest tries there.

    def to_json(self) -> dict[str, Any]:
        return dict(zip(_TRUNK_KEYS, self.selector + self[1:]))

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> OnTrunk:
        """Raises KeyError, TypeError or ValueError if the entry is malformed."""
        errors, excused_errors = (tuple(map(tuple, entry[key])) for key in ("errors", "excused_errors"))
        selector, rate = Selector(*(entry[key] + "" for key in Selector._fields)), entry["rate"]
        return cls(
            selector, entry["platform"], rate and float(rate), errors, excused_errors, entry["broken"], entry["failing"]
        )


_TRUNK_KEYS = Selector._fields + OnTrunk._fields[1:]


class Ruling(NamedTuple):
    reason: Reason
    entry: Listed | None = None
    tries: int = 0  # How many failed, where it was tried again.

    @property
    def excused(self) -> bool:
        return self.reason in _EXCUSES

    @property
    def awaits_proof(self) -> bool:
        """Whether the test is muted, so that a retry decides."""
        return self.reason in ("muted", "other error")

    @property
    def why(self) -> str:
        said = _EXCUSES.get(self.reason) or _OBJECTIONS[self.reason]
        return said.format(link=self.entry and self.entry.link, tries=self.tries, next_try=self.tries + 1)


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


def unexpired(listed: Mapping[str, Any], key: str, now: float) -> list[Listed]:
    return [entry for entry in map(Listed.from_json, listed.get(key, ())) if not entry.expires or entry.expires > now]


class DisabledList:
    """What is disabled in one job. `fixing` is what its pull request says that it fixes."""

    def __init__(
        self,
        entries: Iterable[Listed] = (),
        platforms: Collection[str] = (),
        fixing: Iterable[Listed] = (),
        on_trunk: Iterable[OnTrunk] = (),
    ) -> None:
        self._platforms = platforms
        self._entries, self._fixing = (
            _Entries(entry for entry in group if applies(entry.platforms, platforms)) for group in (entries, fixing)
        )
        self._stems = {*self._entries.by_stem, *self._fixing.by_stem}
        self._on_trunk = list(on_trunk)
        self.has_fixes = bool(self._fixing.by_stem)

    @classmethod
    def from_json(
        cls, listed: Mapping[str, Any], platforms: Collection[str], fixes: Container[int | None], now: float
    ) -> DisabledList:
        """Builds a job's list. `fixes` holds the issue numbers that the job read in its pull request's description."""
        entries, fixing = (unexpired(listed, key, now) for key in ("tests", "fixing"))
        # A ROCm job is also linux, but only what happens on rocm speaks for it.
        own = Platforms(listed.get("platform_patterns")).narrowest(platforms)
        on_trunk = (OnTrunk.from_json(entry) for entry in listed.get("on_trunk", ()) if entry["platform"] == own)
        return cls(entries, platforms, fixing + [entry for entry in entries if entry.issue in fixes], on_trunk)

    @property
    def entries(self) -> list[Listed]:
        """Every entry for this job's platforms, also those that are being fixed."""
        return [entry for group in (self._entries, self._fixing) for found in group.by_stem.values() for entry in found]

    def on_trunk(self, test: Test, entry: Listed | None) -> OnTrunk:
        """What trunk shows of a test that this entry mutes. It is empty if the test has not failed there."""
        named = (found for found in self._on_trunk if found.selector.name == test.name)
        return next((found for found in named if entry and found.selector.matches(test, entry.exact)), OnTrunk())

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
        """Says what the list makes of a failure with this error. A muted one still needs proof: see `proof.Trial`.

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
        # Where nothing can be run again, a mute excuses only the errors that it lists, or any if it lists none.
        return "muted" if not entry.errors or is_known(signature, entry.errors) else "other error"
