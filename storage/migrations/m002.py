"""Gives each test one identity, replaces the table of facts with typed state, and splits an issue into its parts."""

import json

from sqlite_utils import Database

_ISSUE_PARTS = {
    "github": "number url author created_at updated_at open labels text_digest written problems standing confirmed",
    "waiting": "edits changes maybe_filed_at filed_for",
    "obedience": "obeyed_by disobeyed recurrence_told_at",
}


def m002_identify_tests(db: Database) -> None:
    _split_issues(db)


def _split_issues(db: Database) -> None:
    for issue_id, doc in db.execute("SELECT id, doc FROM issues").fetchall():
        issue = json.loads(doc)
        issue.pop("granted", None)  # It follows from the rest.
        for part, keys in _ISSUE_PARTS.items():
            issue[part] = {key: issue.pop(key) for key in keys.split() if key in issue}
        db.execute("UPDATE issues SET doc = ? WHERE id = ?", [json.dumps(issue).encode(), issue_id])
