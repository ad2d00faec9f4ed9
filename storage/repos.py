"""Repositories, and small facts about each."""

from typing import Any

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


def fact(db: Store, repo_id: int, key: str) -> Any:
    return db.value("SELECT value FROM facts WHERE repo_id = ? AND key = ?", repo_id, key)


def set_fact(db: Store, repo_id: int, key: str, value: object) -> None:
    if value is None:
        db.write("DELETE FROM facts WHERE repo_id = ? AND key = ?", repo_id, key)
    elif fact(db, repo_id, key) != value:
        db.write("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", repo_id, key, value)


def facts_under(db: Store, repo_id: int, prefix: str) -> dict[str, Any]:
    """The facts whose keys start with the prefix, by the rest of the key."""
    sql = "SELECT key, value FROM facts WHERE repo_id = ? AND key >= ? AND key < ?"
    return {key[len(prefix) :]: value for key, value in db.rows(sql, repo_id, prefix, prefix + "\U0010ffff")}


def is_first_time(db: Store, digest: str, now: float) -> bool:
    return db.write("INSERT OR IGNORE INTO deliveries VALUES (?, ?)", digest, now).rowcount == 1


def has_seen(db: Store, digest: str) -> bool:
    return bool(db.value("SELECT 1 FROM deliveries WHERE digest = ?", digest))
