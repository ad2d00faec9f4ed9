"""Marks a database as being served, so that two bots never work through one outbox."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path


class AlreadyServed(Exception):
    pass


@contextmanager
def serving(database: Path, wait_seconds: float) -> Iterator[None]:
    """SQLite's own file lock works on every system, and ends with the process, however that dies."""
    with closing(sqlite3.connect(f"{database.resolve()}.lock", wait_seconds, check_same_thread=False)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise AlreadyServed from None
        yield


def is_served(database: Path) -> bool:
    if not Path(f"{database.resolve()}.lock").exists():
        return False
    try:
        with serving(database, 0):
            return False
    except AlreadyServed:
        return True
