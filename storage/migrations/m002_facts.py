"""Part of m002: moves each kind of fact to its own place, and keys what is said of a test by the test's id."""

import hashlib
import json
import time
from typing import Any

from sqlite_utils import Database

from flakeward_ci.identity import Selector, family, place, stand_in_id

_ASKED_FOR = 7 * 86_400


def move_facts(db: Database) -> None:
    for (repo_id,) in db.execute("SELECT id FROM repos").fetchall():
        facts = dict(db.execute("SELECT key, value FROM facts WHERE repo_id = ?", [repo_id]).fetchall())
        _Repo(db, repo_id, facts).move()
    db.execute("DROP TABLE facts")


class _Repo:
    def __init__(self, db: Database, repo_id: int, facts: dict[str, Any]) -> None:
        self._db, self._id, self._facts = db, repo_id, facts

    def move(self) -> None:
        state = {key: value for key, value in self._facts.items() if "/" not in key and key != "web_url"}
        state |= {key: bool(state.get(key)) for key in ("paused", "told_stuck")}
        state["digest_periods"] = self._under("digest")
        self._add("codeowners", state.pop("codeowners", ""))
        self._db.execute("UPDATE repos SET state = ? WHERE id = ?", [json.dumps(state).encode(), self._id])
        for name in self._under("gated"):
            self._add("gated_jobs", name)
        for key, value in self._under("told").items():
            self._add("digest_items", *key.split("/", 1), value)
        for file, path in self._under("path").items():
            self._add("test_files", file, path, self._facts.get(f"labels/{file}", ""))
        for change_id in self._under("refused"):
            digest = hashlib.sha256(repr((self._id, ("refused", int(change_id)))).encode()).hexdigest()[:24]
            self._db.execute("INSERT OR IGNORE INTO deliveries VALUES (?, ?)", [digest, time.time()])
        self._move_pulls()
        self._move_marks()
        self._move_threads()

    def _under(self, prefix: str) -> dict[str, Any]:
        return {key[len(prefix) + 1 :]: value for key, value in self._facts.items() if key.startswith(f"{prefix}/")}

    def _add(self, table: str, *values: object) -> None:
        self._db.execute(f"INSERT OR REPLACE INTO {table} VALUES (?{', ?' * len(values)})", [self._id, *values])

    def _move_pulls(self) -> None:
        fixes, versions, commented = map(self._under, ("fixes", "pull_version", "pull_comment"))
        for number in {*fixes, *versions, *commented}:
            issues = json.dumps([int(issue) for issue in fixes.get(number, "").split()])
            self._add("pulls", int(number), time.time(), issues, versions.get(number, ""), number in commented)

    def _move_marks(self) -> None:
        for kind in ("claim", "snooze", "dismiss"):
            for key, value in self._under(kind).items():
                for test_id in self._ids_of(key) or [stand_in_id(key.partition(" ")[2])]:
                    self._add("marks", kind, test_id, *(value if kind == k else None for k in ("snooze", "claim")))
        for kind in ("suggested", "held back"):
            for label, at in self._under(kind).items():
                for test_id in self._ids_of(label):
                    self._add("marks", kind, test_id, at + _ASKED_FOR, None)

    def _move_threads(self) -> None:
        for topic, value in self._under("topic").items():
            token, at = value.split()
            ids = self._ids_of(topic.removeprefix("broken ")) if topic.startswith("broken ") else []
            for name in [f"broken {test_id}" for test_id in ids] or [topic]:
                self._add("topics", name, token, float(at))
        sql = "SELECT DISTINCT subject FROM posts WHERE repo_id = ? AND subject != ''"
        for (label,) in self._db.execute(sql, [self._id]).fetchall():
            name = label.rpartition(" (")[0] if "(__main__." in label else label
            subject = str(min(self._ids_of(label), default=stand_in_id(name)))
            sql = "UPDATE posts SET subject = ? WHERE repo_id = ? AND subject = ? AND subject != ''"
            self._db.execute(sql, [subject, self._id, label])

    def _ids_of(self, key: str) -> list[int]:
        """The tests behind "place name" or "name (suite)". Either part may hold a space, so each split is tried."""
        spaces = [at for at, letter in enumerate(key) if letter == " "][:100]
        rows = self._db.execute(
            """SELECT t.id, t.name, s.name, s.file FROM json_each(?) n CROSS JOIN tests t CROSS JOIN suites s
               WHERE t.name COLLATE NOCASE BETWEEN n.value AND n.value || '\\'
               AND s.id = t.suite_id AND s.repo_id = ?""",
            [json.dumps([part for at in spaces for part in (key[:at], key[at + 1 :]) if part]), self._id],
        )
        return [
            test_id
            for test_id, whole, suite, file in rows
            # A key from before a report gave the test's file has the suite as its place.
            if any(
                key in (f"{place(suite, file)} {name}", f"{suite} {name}", Selector(name, suite).label)
                for name in (whole, family(whole))
            )
        ]
