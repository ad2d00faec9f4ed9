"""The SQLite file: connections, transactions and backups."""

import json
import sqlite3
import threading
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from sqlite_utils import Database

from storage.migrations import migrations

Cache = TypeVar("Cache")
StorageError = sqlite3.Error


class UnusableDatabase(Exception):
    """Its message names the cause and the next step."""


class Store:
    """One database, shared by all threads. Each thread gets its own connection."""

    def __init__(self, path: Path | str) -> None:
        self.path = path
        self._caches: dict[tuple[type, int], Any] = {}
        self._signals: dict[str, threading.Event] = {}
        self._to_signal: set[str] = set()
        self._local = threading.local()
        self._opened: list[sqlite3.Connection] = []
        # SQLite's own lock makes waiting writers sleep and retry; this one wakes them at once.
        self._writing, self._next_in_line = threading.Lock(), threading.Lock()
        try:
            self._migrate()
        except sqlite3.DatabaseError as error:
            raise UnusableDatabase(f"The database {path} cannot be used: {error}. Check FLAKEWARD_DB.") from None

    def _migrate(self) -> None:
        db = Database(self.connection, execute_plugins=False)
        applied = {migration.name for migration in migrations.applied(db)}
        known = {migration.name for migration in migrations.pending(Database(memory=True, execute_plugins=False))}
        if applied - known:
            raise UnusableDatabase(f"{self.path} was written by a newer flakeward. Upgrade flakeward to open it.")
        if not applied and set(db.table_names()) - {migrations.migrations_table}:
            raise UnusableDatabase(f"{self.path} is another program's database. Point FLAKEWARD_DB elsewhere.")
        db.enable_wal()
        if known - applied:
            with self.transaction():
                migrations.apply(db)

    @property
    def connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = sqlite3.connect(
                self.path, timeout=30, isolation_level=None, check_same_thread=False, cached_statements=256
            )
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA journal_size_limit = 67108864")
            self._local.connection = connection
            self._opened.append(connection)
        return connection

    @contextmanager
    def transaction(self) -> Generator[None]:
        """All or nothing. A nested one is part of the outer one."""
        connection = self.connection
        if connection.in_transaction:
            yield
            return
        with self._turn():
            # A deferred BEGIN would fail at once if another process wrote between our read and our write.
            connection.execute("BEGIN IMMEDIATE")
            changes = connection.total_changes
            try:
                yield
                connection.commit()
            except BaseException:
                connection.rollback()
                if connection.total_changes != changes:
                    self._caches.clear()
                raise
            while self._to_signal:
                self.signal(self._to_signal.pop()).set()

    @contextmanager
    def savepoint(self) -> Generator[None]:
        """A part of a transaction that is undone if it raises, and leaves the rest standing."""
        self.connection.execute("SAVEPOINT part")
        try:
            yield
        except BaseException:
            self._caches.clear()
            if self.connection.in_transaction:  # SQLite ends the whole transaction by itself on a full disk.
                self.connection.execute("ROLLBACK TO part")
            raise
        finally:
            if self.connection.in_transaction:
                self.connection.execute("RELEASE part")

    def cache(self, kind: type[Cache], repo_id: int) -> Cache:
        """The repository's one cache of this type. A rollback drops them all, since they may hold what it undid."""
        cache: Cache = self._caches.get((kind, repo_id)) or self._caches.setdefault((kind, repo_id), kind())
        return cache

    @contextmanager
    def _turn(self) -> Generator[None]:
        # Whoever waits holds the place in line, so a busy writer cannot take the lock straight back.
        with self._next_in_line:
            self._writing.acquire()
        try:
            yield
        finally:
            self._writing.release()

    @property
    def is_writing(self) -> bool:
        return self.connection.in_transaction

    def signal(self, name: str) -> threading.Event:
        return self._signals.setdefault(name, threading.Event())

    def signal_on_commit(self, name: str) -> None:
        self._to_signal.add(name)

    def write(self, sql: str, *values: object) -> sqlite3.Cursor:
        if self.connection.in_transaction:
            return self.connection.execute(sql, values)
        with self.transaction():
            return self.connection.execute(sql, values)

    def insert(self, sql: str, *values: object) -> int:
        return self.write(sql, *values).lastrowid or 0

    def write_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            self.connection.executemany(sql, rows)

    def rows(self, sql: str, *values: object) -> list[Any]:
        return self.connection.execute(sql, values).fetchall()

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.connection.execute(sql, values)]

    def value(self, sql: str, *values: object) -> Any:
        row = self.connection.execute(sql, values).fetchone()
        return row[0] if row else None

    def backup(self, target: Path) -> None:
        """A consistent copy, made while others go on writing. It appears whole or not at all."""
        partial = target.with_name(target.name + ".partial")
        try:
            with closing(sqlite3.connect(partial)) as copy:
                self.connection.backup(copy)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def close(self) -> None:
        while self._opened:
            self._opened.pop().close()


# `x IN {EACH}`, with `each(values)` as its parameter, takes any number of values.
EACH = "(SELECT value FROM json_each(?))"


def each(values: Iterable[object]) -> str:
    return json.dumps(list(values))
