"""Repositories, the state of each, and what must count only once."""

from storage.database import Store

UNNAMED = ""


def open_repo(db: Store, name: str) -> int:
    """The repository's id. What was stored before any repository was named belongs to the first name given."""
    find = "SELECT id FROM repos WHERE name = ?"
    if (found := db.value(find, name)) is None:
        with db.transaction():
            db.write("UPDATE OR IGNORE repos SET name = ? WHERE name = ?", name, UNNAMED)
            db.write("INSERT OR IGNORE INTO repos (name) VALUES (?)", name)
            found = db.value(find, name)
    return int(found)


def names(db: Store) -> list[str]:
    return db.column("SELECT name FROM repos ORDER BY id")


def state(db: Store, repo_id: int) -> bytes:
    doc: bytes = db.value("SELECT state FROM repos WHERE id = ?", repo_id)
    return doc


def set_state(db: Store, repo_id: int, doc: bytes) -> None:
    db.write("UPDATE repos SET state = ? WHERE id = ?", doc, repo_id)


def is_first_time(db: Store, digest: str, now: float) -> bool:
    return db.write("INSERT OR IGNORE INTO deliveries VALUES (?, ?)", digest, now).rowcount == 1


def has_seen(db: Store, digest: str) -> bool:
    return bool(db.value("SELECT 1 FROM deliveries WHERE digest = ?", digest))
