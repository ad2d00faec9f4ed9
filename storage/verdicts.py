"""The latest verdict on each test that has failed on trunk."""

from collections.abc import Iterable
from typing import NamedTuple

from storage.database import EACH, Store, each


class VerdictRow(NamedTuple):
    test_id: int
    platform: str
    repo_id: int
    state: str
    last_at: float
    review_at: float | None
    doc: bytes


def replace(db: Store, test_ids: Iterable[int], rows: Iterable[VerdictRow]) -> None:
    db.write(f"DELETE FROM verdicts WHERE test_id IN {EACH}", each(test_ids))
    db.write_many("INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def of_tests(db: Store, test_ids: Iterable[int]) -> list[tuple[int, bytes]]:
    return db.rows(f"SELECT test_id, doc FROM verdicts WHERE test_id IN {EACH}", each(test_ids))


def in_state(db: Store, repo_id: int, state: str, since: float = 0) -> list[tuple[int, bytes]]:
    sql = "SELECT test_id, doc FROM verdicts WHERE repo_id = ? AND state = ? AND last_at >= ?"
    return db.rows(sql, repo_id, state, since)


def due(db: Store, repo_id: int, platform: str, at: float) -> list[int]:
    """Tests whose verdict one more pass could change."""
    sql = "SELECT test_id FROM verdicts WHERE repo_id = ? AND platform = ? AND review_at <= ?"
    return db.column(sql, repo_id, platform, at)


def troubled(db: Store, repo_id: int) -> list[int]:
    return db.column("SELECT test_id FROM verdicts WHERE repo_id = ? AND state IN ('flaky', 'broken')", repo_id)


def broken_and_listed(db: Store, repo_id: int) -> list[tuple[str, str, str, str]]:
    """The name, suite, file and platform of each broken test that an issue names."""
    return db.rows(
        """SELECT t.name, s.name, s.file, v.platform
           FROM verdicts v CROSS JOIN tests t ON t.id = v.test_id CROSS JOIN suites s ON s.id = t.suite_id
           WHERE v.repo_id = ? AND v.state = 'broken' AND EXISTS (SELECT 1 FROM issue_names WHERE name = t.name)""",
        repo_id,
    )
