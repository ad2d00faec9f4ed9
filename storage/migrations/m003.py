"""Records which test runner each job steers, because only some can be made to skip a test."""

from sqlite_utils import Database


def m003_note_runners(db: Database) -> None:
    db.execute("ALTER TABLE gated_jobs ADD COLUMN runner TEXT NOT NULL DEFAULT ''")
