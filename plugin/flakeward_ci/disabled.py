"""Decides, for one CI job, which tests are skipped and which failures are excused."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

from .identity import Test
from .platforms import applies, is_suspended

SKIP_REASON = "flakeward: disabled by"


class Disabled(NamedTuple):
    test: Test
    mode: str
    url: str
    errors: Collection[str]
    broken: bool
    rate: float | None


class Ruling(NamedTuple):
    excused: bool
    why: str


def covers_error(errors: Collection[str], signature: str) -> bool:
    """A mute is for the errors that the test was known to have. Where none was known, it is for any."""
    return not errors or signature in errors


class Shield:
    def __init__(self, listed: dict[str, Any], platforms: Collection[str], fixes: Collection[int], now: float) -> None:
        self._held: defaultdict[str, list[Disabled]] = defaultdict(list)
        self._being_fixed: defaultdict[str, list[Disabled]] = defaultdict(list)
        for key in ("tests", "fixing"):
            for entry in listed.get(key, []):
                expired = (
                    entry["expires"] and datetime.fromisoformat(entry["expires"][:-1] + "+00:00").timestamp() <= now
                )
                if expired or not applies(entry["platforms"], platforms):
                    continue
                test, broken = (
                    Test(entry["name"], entry["suite"], entry["file"]),
                    is_suspended(entry["broken_on"], platforms),
                )
                link = entry["url"] or "an issue that is being filed"
                group = self._being_fixed if key == "fixing" or entry["issue"] in fixes else self._held
                group[test.name].append(Disabled(test, entry["mode"], link, entry["errors"], broken, entry.get("rate")))
        self.has_fixes = bool(self._being_fixed)
        self.families = {Test(name).family for name in (*self._held, *self._being_fixed)}

    @staticmethod
    def _covering(group: dict[str, list[Disabled]], test: Test) -> list[Disabled]:
        named = [entry for name in {test.name, test.family} for entry in group.get(name, ())]
        return sorted((entry for entry in named if entry.test.covers(test)), key=lambda entry: entry.mode != "skip")

    def being_fixed(self, test: Test) -> Disabled | None:
        return next(iter(self._covering(self._being_fixed, test)), None)

    def holds(self, test: Test) -> list[Disabled]:
        """A skip comes first. A test that this pull request fixes runs, whatever else disables it."""
        return [] if self.being_fixed(test) else self._covering(self._held, test)

    def rule_on(self, test: Test, signature: str) -> Ruling:
        """Whether a failure on every try is excused."""
        if fixing := self.being_fixed(test):
            return Ruling(False, f"this pull request says that it fixes {fixing.url}")
        holds = self.holds(test)
        for hold in holds:
            if hold.mode == "skip" or (not hold.broken and covers_error(hold.errors, signature)):
                return Ruling(True, f"{'disabled' if hold.mode == 'skip' else 'muted'} by {hold.url}")
        if not holds:
            return Ruling(False, "not disabled on this platform")
        why = "it is now broken on trunk" if holds[0].broken else "this is not an error that it was muted for"
        return Ruling(False, f"muted by {holds[0].url}, but {why}")
