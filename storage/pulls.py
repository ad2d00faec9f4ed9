"""What is remembered of a pull request."""

import json
from typing import NamedTuple

from storage.database import Store, each


class PullRow(NamedTuple):
    fixes: tuple[int, ...] = ()  # The issues that it says it fixes.
    version: str = ""  # A hash of the head and description that those were read from.
    commented: bool = False


def get(db: Store, repo_id: int, number: int) -> PullRow:
    rows = db.rows("SELECT fixes, version, commented FROM pulls WHERE repo_id = ? AND number = ?", repo_id, number)
    return PullRow(tuple(json.loads(rows[0][0])), *rows[0][1:]) if rows else PullRow()


def set_fixes(db: Store, repo_id: int, number: int, now: float, fixes: set[int], version: str) -> None:
    db.write(
        """INSERT INTO pulls VALUES (?1, ?2, ?3, ?4, ?5, 0)
           ON CONFLICT DO UPDATE SET at = ?3, fixes = ?4, version = ?5""",
        *(repo_id, number, now, each(sorted(fixes)), version),
    )


def set_commented(db: Store, repo_id: int, number: int, now: float) -> None:
    sql = "INSERT INTO pulls VALUES (?1, ?2, ?3, '[]', '', 1) ON CONFLICT DO UPDATE SET at = ?3, commented = 1"
    db.write(sql, repo_id, number, now)
