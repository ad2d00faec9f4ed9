"""A selector, with the known tests that it matches. Two selectors are compared through those tests."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from flakeward_ci.identity import IN_FULL, Selector, Test, cleaned, family, place, stand_in_id, stem, stems
from flakeward_ci.spelling import is_absolute


class Selection(NamedTuple):
    selector: Selector
    tests: Mapping[int, Test] = {}  # By id. It is empty for a job, and for a test that was never reported.
    exact: tuple[str, ...] = ()  # See `Selector.matches`.
    # Other spellings of the same tests, for jobs that give another path or cannot disable a whole class.
    respellings: Sequence[Selector] = ()

    @classmethod
    def of(cls, test_id: int, test: Test) -> "Selection":
        return cls(test.selector, {test_id: test}, IN_FULL)

    @property
    def meant(self) -> Mapping[int, Test]:
        """The test that the selector spells exactly, without its subtests. If there is none, all the matching tests."""
        if len(self.tests) < 2:
            return self.tests
        return {i: test for i, test in self.tests.items() if test.selector == cleaned(self.selector)} or self.tests

    @property
    def example(self) -> Test:
        """One of the tests in `meant`. If none is known, it is built from the selector, as a report would spell it."""
        return next(iter(self.meant.values())) if self.tests else Test(*cleaned(self.selector))

    @property
    def keys(self) -> list[int]:
        """The keys under which a claim or a snooze is stored: the tests' ids, or a stand-in for an unknown test."""
        return list(self.meant) or [stand_in_id(self.selector.name or self.selector.label)]

    @property
    def stems(self) -> set[str]:
        """Any selector that overlaps this one has one of these stems. A class's or a file's is empty."""
        return {"", *stems([self.selector]), *(stem(test.name) for test in self.tests.values())}

    def at_least(self, exact: Collection[str]) -> "Selection":
        """Returns the selection narrowed so that these fields, "suite" or "file", must also match exactly."""
        if all(field in self.exact for field in exact):
            return self
        both = tuple(field for field in IN_FULL if field in (*exact, *self.exact))
        tests = {test_id: test for test_id, test in self.tests.items() if self.selector.matches(test, both)}
        return Selection(self.selector, tests, both, self.respellings if tests == self.tests else ())

    def matches(self, test: Test) -> bool:
        return self.selector.matches(test, self.exact)

    def overlaps(self, other: "Selection") -> bool:
        if self.tests and other.tests:
            return not self.tests.keys().isdisjoint(other.tests.keys())
        return self.matches(other.example) or other.matches(self.example)

    def is_same(self, other: "Selection") -> bool:
        """Whether either selection could replace the other without changing what CI does."""
        mine, theirs = cleaned(self.selector), cleaned(other.selector)
        if mine.name != theirs.name or bool(mine.suite) != bool(theirs.suite) or not self.overlaps(other):
            return False
        return self.tests.keys() == other.tests.keys() and (bool(mine.name) or mine.suite == theirs.suite)

    def takes_in(self, other: "Selection") -> bool:
        """Whether enabling this lifts the other. Enabling one parameter does not lift a disable of the whole test."""
        mine, theirs = cleaned(self.selector), cleaned(other.selector)
        if mine.name:
            return bool(theirs.name) and Selector(mine.name).matches(Test(theirs.name)) and self.overlaps(other)
        within = bool(theirs.name) or not mine.suite or theirs.suite.startswith(mine.suite)
        return self.overlaps(other) and (
            within or (bool(theirs.suite and other.tests) and other.tests.keys() <= self.tests.keys())
        )


# Resolves a selector, given the time when it was written.
Select = Callable[[Selector, float], Selection]


def select(selector: Selector, written_at: float, near: Iterable[tuple[int, Test, bool, float | None]]) -> Selection:
    """Resolves a selector against `near`, the known tests that could match it.

    Each row holds the test's id, the test, whether trunk has it, and since when its path is known to start at the
    repository's root (None if it is not).
    """
    rows, (name, suite, file) = list(near), cleaned(selector)
    loose = {test_id: test for test_id, test, _, _ in rows if selector.matches(test)}
    trunk = {test_id: (test, rooted_at) for test_id, test, on_trunk, rooted_at in rows if on_trunk}
    spelled = [trunk[test_id] for test_id in loose if test_id in trunk]
    # Before paths were given from the root, the same path may have meant a test in any package.
    at_that_path = any(test.file == file and since is not None and since <= written_at for test, since in spelled)
    exact = ("suite",) * any(test.suite == suite for test, _ in spelled) + ("file",) * at_that_path
    tests = {test_id: test for test_id, test in loose.items() if selector.matches(test, exact)} if exact else loose
    others = (test for test_id, (test, _) in trunk.items() if test_id not in tests)
    return Selection(selector, tests, exact, _respellings(name, file, (tests[i] for i in tests if i in trunk), others))


def _respellings(name: str, file: str, tests: Iterable[Test], others: Iterable[Test]) -> list[Selector]:
    rivals: defaultdict[tuple[str, str], list[Test]] = defaultdict(list)
    for other in others:
        rivals[family(other.name), other.suite].append(other)
    found = []
    for test in tests:
        # A path from the runner's folder is safe to list only where it fits no test that is not disabled.
        shared = is_absolute(test.local) or any(
            test.local == other.local
            or f"/{other.file}".endswith(f"/{test.local}")
            or place(other.suite, other.file) == place(test.suite, test.local)
            for other in rivals.get((family(test.name), test.suite), ())
        )
        for path in [test.file, *([test.local] if test.local and not shared else [])]:
            if not name or (file and path and place(test.suite, path) != place(test.suite, file)):
                found.append(Selector(name or family(test.name), test.suite, path))
    return list(dict.fromkeys(found))
