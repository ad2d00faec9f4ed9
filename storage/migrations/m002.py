"""Gives each test one identity, replaces the table of facts with typed state, and splits an issue into its parts."""

import json

from sqlite_utils import Database

from storage.migrations.m002_facts import move_facts
from storage.migrations.m002_spelling import respell_tests

_SCHEMA = """
ALTER TABLE lanes RENAME TO configurations;
ALTER TABLE reports RENAME COLUMN lane_id TO config_id;
ALTER TABLE rounds RENAME COLUMN lane_id TO config_id;
ALTER TABLE skips RENAME COLUMN lane_id TO config_id;
ALTER TABLE crowds RENAME TO mass_failures;

ALTER TABLE repos ADD COLUMN state BLOB NOT NULL DEFAULT '{}';
ALTER TABLE repos ADD COLUMN catalog_changes INTEGER NOT NULL DEFAULT 0;

ALTER TABLE suites ADD COLUMN base TEXT NOT NULL DEFAULT ''; -- The last part of its file's path.
ALTER TABLE suites ADD COLUMN local TEXT NOT NULL DEFAULT '';
ALTER TABLE suites ADD COLUMN rooted_at REAL;
ALTER TABLE suites ADD COLUMN on_trunk INTEGER NOT NULL DEFAULT 1;
DROP INDEX suites_by_name;
CREATE INDEX suites_by_name ON suites (repo_id, name, base);
CREATE INDEX tests_by_suite ON tests (suite_id);
CREATE TABLE former_ids (id INTEGER PRIMARY KEY, test_id INTEGER NOT NULL);
CREATE INDEX former_ids_by_test ON former_ids (test_id);

CREATE TABLE marks (
    repo_id INTEGER, kind TEXT, test_id INTEGER, until REAL, actor BLOB, PRIMARY KEY (repo_id, kind, test_id)
) WITHOUT ROWID;
-- The post that is updated when there is more news on a topic.
CREATE TABLE topics (
    repo_id INTEGER, topic TEXT, token TEXT NOT NULL, at REAL NOT NULL, PRIMARY KEY (repo_id, topic)
) WITHOUT ROWID;
CREATE TABLE digest_items (
    repo_id INTEGER, channel TEXT, item TEXT, value TEXT NOT NULL, PRIMARY KEY (item, repo_id, channel)
) WITHOUT ROWID;
CREATE TABLE pulls (
    repo_id INTEGER, number INTEGER, at REAL NOT NULL, fixes TEXT NOT NULL, version TEXT NOT NULL,
    commented INTEGER NOT NULL, PRIMARY KEY (repo_id, number)
) WITHOUT ROWID;
CREATE TABLE gated_jobs (repo_id INTEGER, name TEXT, PRIMARY KEY (repo_id, name)) WITHOUT ROWID;
CREATE TABLE codeowners (repo_id INTEGER PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE test_files (
    repo_id INTEGER, file TEXT, path TEXT NOT NULL, labels TEXT NOT NULL, PRIMARY KEY (repo_id, file)
) WITHOUT ROWID;
"""
_ISSUE_PARTS = {
    "github": "number url author created_at updated_at open labels text_digest written problems standing confirmed",
    "waiting": "edits changes maybe_filed_at filed_for",
    "obedience": "obeyed_by disobeyed recurrence_told_at",
}


def m002_identify_tests(db: Database) -> None:
    db.executescript(_SCHEMA)
    _split_issues(db)
    move_facts(db)
    respell_tests(db)


def _split_issues(db: Database) -> None:
    for issue_id, doc in db.execute("SELECT id, doc FROM issues").fetchall():
        issue = json.loads(doc)
        issue.pop("granted", None)  # It follows from the rest.
        for part, keys in _ISSUE_PARTS.items():
            issue[part] = {key: issue.pop(key) for key in keys.split() if key in issue}
        db.execute("UPDATE issues SET doc = ? WHERE id = ?", [json.dumps(issue).encode(), issue_id])
