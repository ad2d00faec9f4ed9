"""The tests that have been seen, interned as small ids, and the index that finds them by word."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import filterfalse

from pyroaring import BitMap

from storage.database import EACH, Store, each

TestRow = tuple[int, str, str, str]  # Id, name, suite and file.

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\x00-\x7f]+")
_TESTS = "SELECT t.id, t.name, s.name, s.file FROM tests t CROSS JOIN suites s ON s.id = t.suite_id"
# Every test is indexed under this word.
_ALL = ""


def words_of(text: str) -> list[str]:
    return " ".join(_WORD.findall(text)).lower().split()


class Interner:
    """Gives tests their ids, inside one transaction. Call `finish` before it commits."""

    def __init__(self, db: Store, repo_id: int) -> None:
        self._db, self._repo_id = db, repo_id
        self._new_by_word: defaultdict[str, list[int]] = defaultdict(list)

    def ids(self, suite: str, file: str, place: str, names: Collection[str]) -> list[int]:
        suites = self._db.caches["suites"]
        key = self._repo_id, place
        if key not in suites:
            suites[key] = self._suite_id(suite, file, place), {}
        suite_id, known = suites[key]
        try:
            return list(map(known.__getitem__, names))
        except KeyError:
            self._learn(suite_id, suite, known, [name for name in names if name not in known])
            return list(map(known.__getitem__, names))

    def unfamiliar(self, place: str, names: Iterable[str]) -> Iterable[str]:
        """The names whose ids are not in memory, in their order."""
        _, known = self._db.caches["suites"].get((self._repo_id, place), (0, {}))
        return filterfalse(known.__contains__, names)

    def _suite_id(self, name: str, file: str, place: str) -> int:
        db, repo_id = self._db, self._repo_id
        if found := db.value("SELECT id FROM suites WHERE repo_id = ? AND place = ?", repo_id, place):
            return int(found)
        # Some jobs report a suite's file and some do not. While its name is unique, it is one suite.
        namesakes = db.rows("SELECT id, file FROM suites WHERE repo_id = ? AND name = ? LIMIT 2", repo_id, name)
        if len(namesakes) == 1 and not (file and namesakes[0][1]):
            if file:
                db.write("UPDATE suites SET place = ?, file = ? WHERE id = ?", place, file, namesakes[0][0])
                db.caches.pop(f"tests of {repo_id}", None)
            return int(namesakes[0][0])
        return db.insert("INSERT INTO suites VALUES (NULL, ?, ?, ?, ?)", repo_id, place, name, file)

    def _learn(self, suite_id: int, suite: str, known: dict[str, int], names: list[str]) -> None:
        sql = f"SELECT name, id FROM tests WHERE name COLLATE NOCASE IN {EACH} AND suite_id = ?"
        known.update(self._db.rows(sql, each(names), suite_id))
        new = [name for name in dict.fromkeys(names) if name not in known]
        first = (self._db.value("SELECT max(id) FROM tests") or 0) + 1
        ids = range(first, first + len(new))
        self._db.write("INSERT INTO tests SELECT ? + key, ?, value FROM json_each(?)", first, suite_id, each(new))
        known.update(zip(new, ids, strict=True))
        for word in (_ALL, *words_of(suite)) if new else ():
            self._new_by_word[word] += ids
        for test_id, name in zip(ids, new, strict=True):
            for word in words_of(name):
                self._new_by_word[word].append(test_id)

    def finish(self) -> None:
        rows = []
        for word, ids in self._new_by_word.items():
            tests = with_words(self._db, self._repo_id, [word]) | BitMap(ids)
            tests.run_optimize()
            rows.append((self._repo_id, word, tests.serialize()))
        if rows:
            upsert = "INSERT INTO words VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET tests = excluded.tests"
            self._db.write_many(upsert, rows)
        self._new_by_word.clear()


def by_ids(db: Store, repo_id: int, ids: Iterable[int]) -> list[TestRow]:
    return db.rows(f"{_TESTS} WHERE t.id IN {EACH} AND s.repo_id = ?", each(ids), repo_id)


def named(db: Store, repo_id: int, names: Iterable[str]) -> list[TestRow]:
    """Tests with one of these names, in any letter case."""
    return db.rows(f"{_TESTS} WHERE t.name COLLATE NOCASE IN {EACH} AND s.repo_id = ?", each(names), repo_id)


def family(db: Store, repo_id: int, name: str) -> list[TestRow]:
    """The test with this name, and those that add parameters to it."""
    between = "t.name COLLATE NOCASE >= ? AND t.name COLLATE NOCASE < ?"
    sql = f"{_TESTS} WHERE {between} AND s.repo_id = ?"
    return named(db, repo_id, [name]) + db.rows(sql, name + "[", name + "\\", repo_id)


def everything(db: Store, repo_id: int) -> BitMap:
    return with_words(db, repo_id, [_ALL])


def with_words(db: Store, repo_id: int, words: Iterable[str]) -> BitMap:
    """Tests that hold any of the words."""
    blobs = db.column(f"SELECT tests FROM words WHERE repo_id = ? AND word IN {EACH}", repo_id, each(words))
    return BitMap().union(*map(BitMap.deserialize, blobs))


def vocabulary(db: Store, repo_id: int) -> list[str]:
    newest = db.value("SELECT max(rowid) FROM words")
    cache = db.caches["vocabulary"]
    if repo_id not in cache or cache[repo_id][0] != newest:
        cache[repo_id] = newest, db.column("SELECT word FROM words WHERE repo_id = ? AND word != ''", repo_id)
    return list(cache[repo_id][1])


def like(db: Store, repo_id: int, pattern: str, among: Iterable[int] | None, limit: int) -> list[TestRow]:
    """Tests whose names fit a pattern, in which `*` is any text."""
    escaped = re.sub(r"[%_\\]", r"\\\g<0>", pattern[:1000]).replace("*", "%")
    sql = f"{_TESTS} WHERE t.name LIKE ? ESCAPE '\\' AND s.repo_id = ?"
    if among is None:
        return db.rows(f"{sql} LIMIT ?", escaped, repo_id, limit)
    return db.rows(f"{sql} AND t.id IN {EACH} LIMIT ?", escaped, repo_id, each(among), limit)


def copy(db: Store, repo_id: int, target: Store, target_repo_id: int) -> None:
    """Copies a repository's tests, with their ids, into an empty database."""
    suites = db.rows("SELECT id, ?, place, name, file FROM suites WHERE repo_id = ?", target_repo_id, repo_id)
    target.write_many("INSERT INTO suites VALUES (?, ?, ?, ?, ?)", suites)
    own = "SELECT * FROM tests WHERE suite_id IN (SELECT id FROM suites WHERE repo_id = ?)"
    target.write_many("INSERT INTO tests VALUES (?, ?, ?)", db.connection.execute(own, [repo_id]))
