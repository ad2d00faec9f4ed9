"""The tests that reports have held, each with a small id that all its history hangs on."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from flakeward_ci.identity import Test, place
from flakeward_ci.reports.results import Suite
from storage import merging
from storage.database import EACH, Store, each


class SuiteRow(NamedTuple):
    id: int
    suite: Suite
    on_trunk: bool


class TestRow(NamedTuple):
    id: int
    test: Test
    on_trunk: bool  # Whether trunk has reported its suite.
    # Since when its path is known to be from the repository's root: 0 if it always was, and None if it is not.
    rooted_at: float | None


class Version(NamedTuple):
    changes: int  # Counts the changes to tests that were already known.
    newest_id: int


_TESTS = """SELECT t.id, s.on_trunk, s.rooted_at, t.name, s.name, s.file, s.local
            FROM tests t CROSS JOIN suites s ON s.id = t.suite_id"""
_MOST_NAMESAKES = 1000


def _suites(db: Store, condition: str, *values: object) -> list[SuiteRow]:
    rows = db.rows(f"SELECT id, on_trunk, name, file, local, rooted_at NOTNULL FROM suites WHERE {condition}", *values)
    return [SuiteRow(row[0], Suite(*row[2:]), row[1]) for row in rows]


def _base(file: str) -> str:
    return file.rpartition("/")[2]


def suite_at(db: Store, repo_id: int, suite: Suite) -> SuiteRow | None:
    return next(iter(_suites(db, "repo_id = ? AND place = ?", repo_id, place(suite.name, suite.file))), None)


def namesakes(db: Store, repo_id: int, suite: Suite) -> list[SuiteRow]:
    """The suites with this one's name whose file, where both have one, has the same last part."""
    files = ("AND base IN (?, '')", [_base(suite.file)]) if suite.file else ("", [])
    return _suites(db, f"repo_id = ? AND name = ? {files[0]} LIMIT ?", repo_id, suite.name, *files[1], _MOST_NAMESAKES)


def suites_like(db: Store, repo_id: int, name: str, file: str) -> list[SuiteRow]:
    """Every suite that could be in the file; or, without one, every suite with this in its name."""
    if file:
        return _suites(db, "repo_id = ? AND (base = ?2 OR instr(name, ?2)) AND ?2 != ''", repo_id, _base(file))
    return _suites(db, "repo_id = ? AND instr(name, ?)", repo_id, name)


def add_suite(db: Store, repo_id: int, suite: Suite, on_trunk: bool) -> SuiteRow:
    name, file, local, rooted = suite
    values = repo_id, place(name, file), name, file, _base(file), local, 0 if rooted else None, on_trunk
    return SuiteRow(db.insert("INSERT INTO suites VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", *values), suite, on_trunk)


def update_suite(db: Store, repo_id: int, suite_id: int, suite: Suite, now: float) -> None:
    """Stores what trunk says of a suite."""
    db.write(
        """UPDATE suites SET name = ?, file = ?, base = ?, local = ?, on_trunk = 1,
           rooted_at = iif(?, coalesce(rooted_at, ?), NULL) WHERE id = ?""",
        *(suite.name, suite.file, _base(suite.file), suite.local, suite.rooted, now, suite_id),
    )
    _note_change(db, repo_id)


def in_suites(db: Store, suite_ids: Sequence[int], names: Iterable[str]) -> list[tuple[str, int, int]]:
    """The name, id and suite of the tests with these names, in any letter case."""
    sql = f"""SELECT name, id, suite_id FROM tests INDEXED BY tests_by_name
              WHERE name COLLATE NOCASE IN {EACH} AND suite_id IN {EACH}"""
    return db.rows(sql, each(names), each(suite_ids)) if suite_ids else []


def add_tests(db: Store, suite_id: int, names: Sequence[str]) -> range:
    # Old runs still hold the id of a test that was merged away, so no new test may get it.
    first = 1 + db.value("SELECT max(coalesce((SELECT max(id) FROM tests), 0), coalesce(max(id), 0)) FROM former_ids")
    db.write("INSERT INTO tests SELECT ? + key, ?, value FROM json_each(?)", first, suite_id, each(names))
    return range(first, first + len(names))


def move_tests(db: Store, repo_id: int, test_ids: Iterable[int], suite_id: int) -> None:
    db.write(f"UPDATE tests SET suite_id = ? WHERE id IN {EACH}", suite_id, each(test_ids))
    _note_change(db, repo_id)


def merge(db: Store, repo_id: int, former_id: int, test_id: int) -> None:
    """Gives one test's history and marks to another, and forgets the first."""
    for sql in merging.STATEMENTS:
        db.write(sql, former_id, test_id)
    _note_change(db, repo_id)


def former_ids(db: Store, test_id: int) -> list[int]:
    return db.column("SELECT id FROM former_ids WHERE test_id = ?", test_id)


def in_file_of(db: Store, test_id: int, suite_names: Iterable[str]) -> list[int]:
    """The tests of these suites that are in the same file as this test."""
    return db.column(
        f"""SELECT t.id FROM tests own CROSS JOIN suites home ON home.id = own.suite_id
            CROSS JOIN suites s ON (s.repo_id, s.base, s.file) = (home.repo_id, home.base, home.file)
            CROSS JOIN tests t ON t.suite_id = s.id WHERE own.id = ? AND s.name IN {EACH}""",
        *(test_id, each(suite_names)),
    )


def present_ids(db: Store) -> dict[int, int]:
    """For each former id, the test that it is part of now."""
    return dict(db.rows("SELECT id, test_id FROM former_ids"))


def _note_change(db: Store, repo_id: int) -> None:
    db.write("UPDATE repos SET catalog_changes = catalog_changes + 1 WHERE id = ?", repo_id)


def version(db: Store, repo_id: int) -> Version:
    """Another process may write to the catalog too, so a cache of it must compare this."""
    sql = "SELECT catalog_changes, (SELECT coalesce(max(id), 0) FROM tests) FROM repos WHERE id = ?"
    return Version(*db.rows(sql, repo_id)[0])


def _tests(db: Store, repo_id: int, condition: str, *values: object) -> list[TestRow]:
    rows = db.rows(f"{_TESTS} WHERE s.repo_id = ? AND {condition}", repo_id, *values)
    return [TestRow(row[0], Test(*row[3:]), row[1], row[2]) for row in rows]


def by_ids(db: Store, repo_id: int, ids: Iterable[int]) -> list[TestRow]:
    return _tests(db, repo_id, f"t.id IN {EACH}", each(ids))


def newer_than(db: Store, repo_id: int, test_id: int) -> list[TestRow]:
    return _tests(db, repo_id, "t.id > ?", test_id)


def of_suites(db: Store, repo_id: int, suite_ids: Iterable[int]) -> list[TestRow]:
    return _tests(db, repo_id, f"t.suite_id IN {EACH}", each(suite_ids))


def family(db: Store, repo_id: int, name: str) -> list[TestRow]:
    """The tests with this name, in any letter case, and those that add parameters or a subtest to it."""
    between = "t.name COLLATE NOCASE >= ? AND t.name COLLATE NOCASE < ?"
    ranges = [(name, name + "\x01"), (name + "[", name + "\\"), (name + "/", name + "0")]
    return [row for bounds in ranges for row in _tests(db, repo_id, between, *bounds)]


def like(db: Store, repo_id: int, pattern: str, among: Iterable[int] | None, limit: int) -> list[TestRow]:
    """Tests whose names fit a pattern, in which `*` is any text."""
    escaped = re.sub(r"[%_\\]", r"\\\g<0>", pattern[:1000]).replace("*", "%")
    only = ("", []) if among is None else (f"AND t.id IN {EACH}", [each(among)])
    return _tests(db, repo_id, f"t.name LIKE ? ESCAPE '\\' {only[0]} LIMIT ?", escaped, *only[1], limit)


def copy(db: Store, repo_id: int, target: Store, target_repo_id: int) -> None:
    """Copies a repository's tests, with their ids, into an empty database."""
    suites = ((row[0], target_repo_id, *row[2:]) for row in db.rows("SELECT * FROM suites WHERE repo_id = ?", repo_id))
    target.write_many("INSERT INTO suites VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", suites)
    own = "SELECT * FROM tests WHERE suite_id IN (SELECT id FROM suites WHERE repo_id = ?)"
    target.write_many("INSERT INTO tests VALUES (?, ?, ?)", db.connection.execute(own, [repo_id]))
