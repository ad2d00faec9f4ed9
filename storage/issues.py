"""Disable issues, as documents that can be found by number or by a test's name."""

from collections.abc import Iterable

from storage.database import EACH, Store, each

IssueRow = tuple[int, bytes]


def save(
    db: Store,
    repo_id: int,
    issue_id: int,
    number: int | None,
    token: str,
    live: bool,
    names: Iterable[str],
    doc: bytes,
) -> int:
    """Stores the issue, as a new one if its id is 0."""
    with db.transaction():
        version = 1 + (db.value("SELECT max(version) FROM issues WHERE repo_id = ?", repo_id) or 0)
        sql = "INSERT OR REPLACE INTO issues VALUES (?, ?, ?, ?, ?, ?, ?)"
        issue_id = db.insert(sql, issue_id or None, repo_id, number, token, live, version, doc)
        db.write("DELETE FROM issue_names WHERE issue_id = ?", issue_id)
        db.write_many("INSERT OR IGNORE INTO issue_names VALUES (?, ?)", [(name, issue_id) for name in names])
    return issue_id


def by_id(db: Store, issue_id: int) -> list[IssueRow]:
    return db.rows("SELECT id, doc FROM issues WHERE id = ?", issue_id)


def by_number(db: Store, repo_id: int, number: int) -> list[IssueRow]:
    return db.rows("SELECT id, doc FROM issues WHERE repo_id = ? AND number = ?", repo_id, number)


def unfiled(db: Store, repo_id: int, token: str) -> list[IssueRow]:
    return db.rows("SELECT id, doc FROM issues WHERE token = ? AND +repo_id = ? AND +number IS NULL", token, repo_id)


def naming(db: Store, repo_id: int, names: Iterable[str]) -> list[IssueRow]:
    """Issues, open or closed, that name one of these, oldest first."""
    ids = f"SELECT issue_id FROM issue_names WHERE name IN {EACH}"
    return db.rows(f"SELECT id, doc FROM issues WHERE id IN ({ids}) AND +repo_id = ? ORDER BY id", each(names), repo_id)


def changed_since(db: Store, repo_id: int, version: int) -> list[tuple[int, bytes | None, int]]:
    """Each issue's id, its document if it is open here or on GitHub, and its version. Every save raises that."""
    sql = "SELECT id, iif(live, doc, NULL), version FROM issues WHERE repo_id = ? AND version > ? ORDER BY version"
    return db.rows(sql, repo_id, version)
