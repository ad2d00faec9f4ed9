"""What has been said of a test: that someone has claimed it, has snoozed it, and so on."""

from collections.abc import Iterable
from typing import NamedTuple

from storage.database import EACH, Store, each


class MarkRow(NamedTuple):
    test_id: int
    until: float | None
    actor: bytes | None


def put(db: Store, repo_id: int, kind: str, rows: Iterable[MarkRow]) -> None:
    db.write_many("INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?, ?)", [(repo_id, kind, *row) for row in rows])


def remove(db: Store, repo_id: int, kind: str, test_ids: Iterable[int]) -> bool:
    sql = f"DELETE FROM marks WHERE repo_id = ? AND kind = ? AND test_id IN {EACH}"
    return db.write(sql, repo_id, kind, each(test_ids)).rowcount > 0


def of_kind(db: Store, repo_id: int, kind: str, among: Iterable[int] | None = None) -> list[MarkRow]:
    only = ("", []) if among is None else (f"AND test_id IN {EACH}", [each(among)])
    sql = f"SELECT test_id, until, actor FROM marks WHERE repo_id = ? AND kind = ? {only[0]}"
    return list(map(MarkRow._make, db.rows(sql, repo_id, kind, *only[1])))
