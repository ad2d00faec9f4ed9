"""Resolves a selector to the known tests that it matches, and an id to its test."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import filterfalse
from math import inf

from bot.core.context import Repo
from bot.rules.selection import Selection, select
from flakeward_ci.identity import Selector, Test, cleaned, last_part, stem
from storage import catalog
from storage.catalog import TestRow, Version

_MOST_CACHED = 100_000
_MOST_NEW_TESTS = 20_000  # With more new tests, emptying the cache is quicker than finding its stale entries.


@dataclass
class _Resolved:
    version: Version
    selections: dict[tuple[Selector, float], Selection] = field(default_factory=dict)
    tests: dict[int, Test] = field(default_factory=dict)


@dataclass
class _Latest:
    """Threads may see different versions of the catalog, so an outdated cache is replaced, and never changed."""

    resolved: _Resolved = field(default_factory=lambda: _Resolved(Version(-1, 0)))


def _cache(repo: Repo) -> _Resolved:
    latest, version = repo.db.cache(_Latest, repo.id), catalog.version(repo.db, repo.id)
    old = latest.resolved
    if old.version == version and max(len(old.selections), len(old.tests)) < _MOST_CACHED:
        return old
    # During a write, other threads still see the older catalog. What they find in it must not be kept.
    if version < old.version:
        return _Resolved(version, old.selections.copy(), old.tests.copy())
    new = _Resolved(version)
    if old.version.changes == version.changes and 0 < version.newest_id - old.version.newest_id < _MOST_NEW_TESTS:
        added = [row.test for row in catalog.newer_than(repo.db, repo.id, old.version.newest_id)]
        stems = {stem(test.name) for test in added}
        new.tests = old.tests.copy()
        new.selections = {key: kept for key, kept in old.selections.copy().items() if _stands(key[0], stems, added)}
    latest.resolved = new
    return new


def _stands(selector: Selector, new_stems: set[str], new_tests: list[Test]) -> bool:
    """Whether the selector's cached selection is still valid after these tests were added."""
    name = cleaned(selector).name
    return stem(name) not in new_stems if name else not any(map(selector.matches, new_tests))


class Selections:
    """Resolves selectors, given when each was written. An instance is valid only until the catalog next changes."""

    def __init__(self, repo: Repo) -> None:
        resolved = _cache(repo)
        self._repo, self._cached, self.version = repo, resolved.selections, resolved.version

    def __call__(self, selector: Selector, written_at: float = inf) -> Selection:
        if (found := self._cached.get((selector, written_at))) is None:
            found = self._cached[selector, written_at] = select(selector, written_at, self._near(cleaned(selector)))
        return found

    def _near(self, selector: Selector) -> list[TestRow]:
        db, repo_id = self._repo.db, self._repo.id
        if selector.name:
            return catalog.family(db, repo_id, selector.name)
        suites = catalog.suites_like(db, repo_id, last_part(selector.suite), selector.file)
        return catalog.of_suites(db, repo_id, [row.id for row in suites])


def selected(repo: Repo, selector: Selector) -> Selection:
    return Selections(repo)(selector)


def thread_of(repo: Repo, selectors: tuple[Selector, ...]) -> int | None:
    """Returns the key of the test's Slack thread, or None unless there is exactly one selector."""
    return min(selected(repo, selectors[0]).keys) if len(selectors) == 1 else None


def tests_by_id(repo: Repo, test_ids: Iterable[int]) -> dict[int, Test]:
    """Returns the tests in the order of the given ids, leaving out unknown ids."""
    wanted, cached = list(test_ids), _cache(repo).tests
    if missing := list(filterfalse(cached.__contains__, wanted)):
        cached.update({row.id: row.test for row in catalog.by_ids(repo.db, repo.id, missing)})
    return {test_id: cached[test_id] for test_id in wanted if test_id in cached}
