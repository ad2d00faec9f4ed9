"""Gives each test in a report its id, which it keeps when jobs describe its path in different ways."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import filterfalse

from bot.core.context import Repo
from bot.rules import recognition
from flakeward_ci.reports.results import Suite
from flakeward_ci.spelling import is_absolute
from storage import catalog, words
from storage.catalog import SuiteRow

_MOST_DESCRIPTIONS = 8  # Some CI systems check out to a new folder for every job.


@dataclass
class _Names:
    ids: dict[str, int] = field(default_factory=dict)
    only_off_trunk: set[str] = field(default_factory=set)  # Names that no trunk report has included yet.


@dataclass
class _Recognised:
    """The ids of reported names, by `_key` and then by the suite's whole description."""

    changes: int = -1
    suites: defaultdict[tuple[str, str], dict[Suite, _Names]] = field(default_factory=lambda: defaultdict(dict))


def _key(suite: Suite) -> tuple[str, str]:
    return suite.name, suite.file.rpartition("/")[2]


class Recogniser:
    """Looks up or creates the ids of reported tests. Use it in a transaction, and call `finish` before the commit."""

    def __init__(self, repo: Repo) -> None:
        self._repo, self._db = repo, repo.db
        self._new_by_word: defaultdict[str, list[int]] = defaultdict(list)
        self._cache = repo.db.cache(_Recognised, repo.id)
        # Another process, or a merge, may have changed what a name stands for.
        if repo.db.is_writing and self._cache.changes != (changes := catalog.version(repo.db, repo.id).changes):
            self._cache.suites, self._cache.changes = defaultdict(dict), changes

    def ids(self, suite: Suite, names: Collection[str], trunk: bool) -> list[int]:
        variants = self._cache.suites[_key(suite)]
        if suite not in variants and len(variants) >= _MOST_DESCRIPTIONS and is_absolute(suite.local):
            del variants[next(iter(variants))]
        known = variants.get(suite) or variants.setdefault(suite, _Names())
        if not (trunk and known.only_off_trunk and not known.only_off_trunk.isdisjoint(names)):
            try:
                return list(map(known.ids.__getitem__, names))
            except KeyError:
                pass
        again = known.only_off_trunk if trunk else ()
        self._learn(
            suite, known, [name for name in dict.fromkeys(names) if name in again or name not in known.ids], trunk
        )
        return list(map(known.ids.__getitem__, names))

    def unfamiliar(self, suite: Suite, names: Iterable[str]) -> Iterable[str]:
        """The names whose ids are not in memory, in their order."""
        return filterfalse(self._cache.suites.get(_key(suite), {}).get(suite, _Names()).ids.__contains__, names)

    def _learn(self, suite: Suite, known: _Names, names: list[str], trunk: bool) -> None:
        db, repo_id = self._db, self._repo.id
        own = catalog.suite_at(db, repo_id, suite)
        stored = {name: test_id for name, test_id, _ in catalog.in_suites(db, [own.id] if own else [], names)}
        # The last parts of an absolute path stand in for it, and a longer path may fit it better than those.
        elsewhere = self._elsewhere(suite, own, [n for n in names if n not in stored or is_absolute(suite.local)])
        new = [name for name in names if name not in stored and name not in elsewhere]
        fullness = recognition.fullness(suite, trunk)
        moving = {
            i: row
            for name, (i, row) in elsewhere.items()
            if trunk and name not in stored and fullness > recognition.fullness(*row[1:])
        }
        if new or moving:
            own = own or catalog.add_suite(db, repo_id, suite, trunk)
            stored.update(self._add(own, new))
            # What another description of the suite stood for may now be ambiguous.
            self._cache.suites.pop((suite.name, ""), None)
            self._cache.suites[_key(suite)] = {suite: known}
        if own and trunk:
            self._update(own, suite, moving)
        known.ids.update({name: elsewhere[name][0] if name in elsewhere else stored[name] for name in names})
        (known.only_off_trunk.difference_update if trunk else known.only_off_trunk.update)(names)

    def _elsewhere(self, suite: Suite, own: SuiteRow | None, names: list[str]) -> dict[str, tuple[int, SuiteRow]]:
        """The tests with these names that are known under another description of the suite, where only one fits."""
        namesakes = catalog.namesakes(self._db, self._repo.id, suite) if names else []
        rows = {row.id: row for row in namesakes if row == own or recognition.may_be_same(row.suite, suite)}
        by_name: defaultdict[str, defaultdict[tuple[bool, int], list[tuple[int, SuiteRow]]]]
        by_name = defaultdict(lambda: defaultdict(list))
        for name, test_id, suite_id in catalog.in_suites(self._db, list(rows), names):
            by_name[name][recognition.closeness(*rows[suite_id][1:], suite)].append((test_id, rows[suite_id]))
        closest = ((name, by_name[name][max(by_name[name])]) for name in names if name in by_name)
        return {name: found[0] for name, found in closest if len(found) == 1}

    def _add(self, row: SuiteRow, names: list[str]) -> dict[str, int]:
        ids = dict(zip(names, catalog.add_tests(self._db, row.id, names), strict=True))
        for word in (words.ALL, *words.words_of(row.suite.name)) if names else ():
            self._new_by_word[word] += ids.values()
        for name, test_id in ids.items():
            for word in words.words_of(name):
                self._new_by_word[word].append(test_id)
        return ids

    def _update(self, own: SuiteRow, reported: Suite, moving: dict[int, SuiteRow]) -> None:
        """Updates the suite's stored paths, and moves tests into it. Only a report from trunk may do this."""
        fuller = recognition.fullness(reported, True) > recognition.fullness(*own[1:])
        suite = reported if fuller else own.suite
        # An older path is kept, because an issue may still use it.
        older = [reported.local, *(row.suite.file for row in moving.values() if row.on_trunk)]
        local = next((path for path in older if path not in ("", suite.file) and not is_absolute(path)), "")
        suite = suite._replace(local=suite.local or local)
        if fuller or suite != own.suite:
            catalog.update_suite(self._db, self._repo.id, own.id, suite, self._repo.now())
        if moving:
            catalog.move_tests(self._db, self._repo.id, moving, own.id)
        self._cache.changes = catalog.version(self._db, self._repo.id).changes

    def finish(self) -> None:
        words.add(self._db, self._repo.id, self._new_by_word)
        self._new_by_word.clear()
