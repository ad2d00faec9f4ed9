"""Disable issues, as documents that can be found by number or by a test's name."""

from collections.abc import Iterable

from storage import repos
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
        sql = "INSERT OR REPLACE INTO issues VALUES (?, ?, ?, ?, ?, ?)"
        issue_id = db.insert(sql, issue_id or None, repo_id, number, token, live, doc)
        db.write("DELETE FROM issue_names WHERE issue_id = ?", issue_id)
        db.write_many("INSERT OR IGNORE INTO issue_names VALUES (?, ?)", [(name, issue_id) for name in names])
        touch(db, repo_id)
    return issue_id


def touch(db: Store, repo_id: int) -> None:
    """Marks what was built from the issues as out of date."""
    repos.set_fact(db, repo_id, "list_version", version(db, repo_id) + 1)


def version(db: Store, repo_id: int) -> int:
    return int(repos.fact(db, repo_id, "list_version") or 0)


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


def live(db: Store, repo_id: int) -> list[IssueRow]:
    """Issues that are open, here or on GitHub."""
    return db.rows("SELECT id, doc FROM issues INDEXED BY live_issues WHERE repo_id = ? AND live ORDER BY id", repo_id)
