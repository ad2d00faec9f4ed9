"""Part of m002: tests that differ only by backslashes, an object's address or a Unicode form become one."""

import json
import time

from sqlite_utils import Database

from flakeward_ci.identity import place, stem
from flakeward_ci.spelling import clean_name, clean_path, clean_suite, may_need_cleaning
from storage import merging


def respell_tests(db: Database) -> None:
    _respell_suites(db)
    names = db.execute("SELECT id, name FROM tests")
    renamed = [(new, i) for i, name in names if may_need_cleaning([name]) and (new := clean_name(name)) != name]
    db.conn.executemany("UPDATE tests SET name = ? WHERE id = ?", renamed)
    _merge_twins(db)
    for table in ("issue_names", "audit_names"):
        stems = [(stem(clean_name(name)), row_id) for name, row_id in db.execute(f"SELECT * FROM {table}")]
        db.conn.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", stems)


def _respell_suites(db: Database) -> None:
    for suite_id, repo_id, old_name, old_file in db.execute("SELECT id, repo_id, name, file FROM suites").fetchall():
        name, file = clean_suite(old_name, old_file)
        file = clean_path(file)
        sql = "SELECT id FROM suites WHERE repo_id = ? AND place = ? AND id != ?"
        if twin := db.execute(sql, [repo_id, place(name, file), suite_id]).fetchone():
            db.execute("UPDATE tests SET suite_id = ? WHERE suite_id = ?", [twin[0], suite_id])
            db.execute("DELETE FROM suites WHERE id = ?", [suite_id])
        else:
            values = [place(name, file), name, file, file.rpartition("/")[2], suite_id]
            db.execute("UPDATE suites SET place = ?, name = ?, file = ?, base = ? WHERE id = ?", values)


def _merge_twins(db: Database) -> None:
    twins = """SELECT s.repo_id, json_group_array(t.id) FROM tests t JOIN suites s ON s.id = t.suite_id
               GROUP BY t.suite_id, t.name HAVING count(*) > 1"""
    for repo_id, ids in db.execute(twins).fetchall():
        *former_ids, test_id = sorted(json.loads(ids))
        for sql in merging.STATEMENTS:
            db.conn.executemany(sql, [(former_id, test_id) for former_id in former_ids])
        if db.execute("SELECT 1 FROM failures WHERE test_id = ?", [test_id]).fetchone():
            task = json.dumps({"type": "Judge", "repo_id": repo_id, "test_ids": [test_id], "quiet": True})
            db.execute(
                """INSERT INTO outbox (repo_id, lane, key, queue, task, created, due)
                   VALUES (?1, 'upkeep', ?2, ?2, ?3, ?4, 0)""",
                [repo_id, task, task.encode(), time.time()],
            )
