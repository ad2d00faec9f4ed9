"""Work that must outlive a crash: requests to answer, and writes to Slack and GitHub."""

from collections.abc import Iterable
from typing import NamedTuple

from storage.database import EACH, Store, each


class Item(NamedTuple):
    id: int
    queue: str
    task: bytes
    version: int
    attempts: int


def put(db: Store, repo_id: int, lane: str, key: str, queue: str, task: bytes, now: float, due: float) -> None:
    """Adds work. If its key is already there, that item runs once more instead, and keeps its back-off."""
    with db.transaction():
        db.write(
            """INSERT INTO outbox (repo_id, lane, key, queue, task, created, due) VALUES (?, ?, ?, ?, ?, ?, ?)
               ON CONFLICT (key) DO UPDATE SET version = version + 1, task = excluded.task,
                   due = iif(error = '', min(due, excluded.due), due)""",
            *(repo_id, lane, key, queue, task, now, due),
        )
        db.signal_on_commit(lane)


def remove(db: Store, key: str) -> None:
    db.write("DELETE FROM outbox WHERE key = ?", key)


def next_due(db: Store, lane: str, now: float, busy_queues: Iterable[str]) -> Item | None:
    """The item that has waited longest, among those at the head of their queue."""
    rows = db.rows(
        f"""SELECT id, queue, task, version, attempts FROM outbox item
            WHERE lane = ? AND due <= ? AND queue NOT IN {EACH}
            AND NOT EXISTS (SELECT 1 FROM outbox WHERE queue = item.queue AND id < item.id)
            ORDER BY due, id LIMIT 1""",
        *(lane, now, each(busy_queues)),
    )
    return Item(*rows[0]) if rows else None


def finish(db: Store, item: Item, now: float) -> None:
    """Removes the item, unless it was asked for again while it ran."""
    if not db.value("SELECT 1 FROM outbox WHERE id = ?", item.id):
        return
    with db.transaction():
        db.write("DELETE FROM outbox WHERE id = ? AND version = ?", item.id, item.version)
        db.write("UPDATE outbox SET attempts = 0, error = '', created = ?1, due = ?1 WHERE id = ?2", now, item.id)


def postpone(db: Store, item: Item, due: float, error: str) -> None:
    db.write("UPDATE outbox SET due = ?, error = ?, attempts = attempts + 1 WHERE id = ?", due, error, item.id)


def holds(db: Store, key: str) -> bool:
    return bool(db.value("SELECT 1 FROM outbox WHERE key = ?", key))


def backlog(db: Store) -> list[tuple[str, int, float, str]]:
    """For each lane: how many items wait, since when, and the oldest one's last error."""
    return db.rows("SELECT lane, count(*), min(created), error FROM outbox GROUP BY lane")


def longest_failing(db: Store, lane: str, repo_id: int) -> tuple[float, str] | None:
    """Since when the lane's oldest failing item has waited, and its last error."""
    sql = "SELECT created, error FROM outbox WHERE lane = ? AND repo_id = ? AND error != '' ORDER BY created LIMIT 1"
    return next(iter(db.rows(sql, lane, repo_id)), None)


def length_of(db: Store, queue: str) -> int:
    return int(db.value("SELECT count(*) FROM outbox WHERE queue = ?", queue))
