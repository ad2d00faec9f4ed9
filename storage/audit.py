"""The audit log: who changed what, when and why. It is kept for good."""

from collections.abc import Iterable

from storage.database import EACH, Store, each


def add(db: Store, repo_id: int, at: float, names: Iterable[str], doc: bytes) -> int:
    audit_id = db.insert("INSERT INTO audit VALUES (NULL, ?, ?, ?)", repo_id, at, doc)
    db.write_many("INSERT OR IGNORE INTO audit_names VALUES (?, ?)", [(name, audit_id) for name in names])
    return audit_id


def by_id(db: Store, audit_id: int) -> list[tuple[int, bytes]]:
    return db.rows("SELECT id, doc FROM audit WHERE id = ?", audit_id)


def newest(db: Store, repo_id: int, limit: int, since: float = 0) -> list[tuple[int, bytes]]:
    sql = "SELECT id, doc FROM audit WHERE repo_id = ? AND at >= ? ORDER BY at DESC, id DESC LIMIT ?"
    return db.rows(sql, repo_id, since, limit)


def naming(db: Store, repo_id: int, names: Iterable[str]) -> list[tuple[int, bytes]]:
    """The changes to tests with one of these names, newest first."""
    return db.rows(
        f"""SELECT id, doc FROM audit WHERE id IN (SELECT audit_id FROM audit_names WHERE name IN {EACH})
            AND +repo_id = ? ORDER BY id DESC LIMIT 500""",
        *(each(names), repo_id),
    )
