"""Records which test runner each job steers, because only some can skip a test, and which jobs were red."""

from sqlite_utils import Database


def m003_note_runners(db: Database) -> None:
    db.execute("ALTER TABLE gated_jobs ADD COLUMN runner TEXT NOT NULL DEFAULT ''")
    db.execute("CREATE TABLE red_reports (report_id INTEGER PRIMARY KEY)")
