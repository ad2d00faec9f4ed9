"""The first schema. m002 renames its lanes to configurations, and its crowds to mass failures."""

from sqlite_utils import Database


def m001_create(db: Database) -> None:
    db.executescript("""
    CREATE TABLE repos (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE COLLATE NOCASE);
    -- Small things to remember, such as the default branch and sync cursors.
    CREATE TABLE facts (repo_id INTEGER, key TEXT, value, PRIMARY KEY (repo_id, key)) WITHOUT ROWID;

    CREATE TABLE suites (
        id INTEGER PRIMARY KEY, repo_id INTEGER NOT NULL, place TEXT NOT NULL,
        name TEXT NOT NULL, file TEXT NOT NULL, UNIQUE (repo_id, place)
    );
    CREATE INDEX suites_by_name ON suites (repo_id, name);
    CREATE TABLE tests (id INTEGER PRIMARY KEY, suite_id INTEGER NOT NULL, name TEXT NOT NULL);
    CREATE INDEX tests_by_name ON tests (name COLLATE NOCASE, suite_id);
    -- For search: the tests whose name or suite holds a word.
    CREATE TABLE words (repo_id INTEGER, word TEXT, tests BLOB NOT NULL, UNIQUE (repo_id, word));

    -- Compressed sets of test ids. The id is a hash of the contents, so equal sets are stored once.
    CREATE TABLE sets (
        id INTEGER PRIMARY KEY, rounds_only INTEGER NOT NULL, used_at REAL NOT NULL, tests BLOB NOT NULL
    );
    -- A lane is one job configuration, with all its shards.
    CREATE TABLE lanes (
        id INTEGER PRIMARY KEY, repo_id INTEGER NOT NULL, name TEXT NOT NULL, platforms TEXT NOT NULL,
        platform TEXT NOT NULL, isolated INTEGER NOT NULL, UNIQUE (repo_id, name, platforms, platform, isolated)
    );
    CREATE TABLE reports (
        id INTEGER PRIMARY KEY AUTOINCREMENT, repo_id INTEGER NOT NULL, lane_id INTEGER NOT NULL,
        sha TEXT NOT NULL, branch TEXT NOT NULL, job TEXT NOT NULL, run TEXT NOT NULL, attempt INTEGER NOT NULL,
        at REAL NOT NULL, url TEXT NOT NULL, pr INTEGER NOT NULL, fork INTEGER NOT NULL,
        artifact INTEGER NOT NULL, received REAL NOT NULL, seconds REAL NOT NULL,
        repeats INTEGER NOT NULL, -- How often an isolated rerun ran each test; 0 for any other report.
        ran INTEGER NOT NULL, skipped INTEGER NOT NULL, round_id INTEGER
    );
    CREATE INDEX reports_by_time ON reports (repo_id, at);
    CREATE INDEX reports_by_run ON reports (repo_id, run);
    CREATE INDEX isolated_reports ON reports (lane_id) WHERE repeats > 0;
    CREATE INDEX reports_by_pr ON reports (repo_id, pr) WHERE pr > 0;
    -- Hashes of what must count once: each XML file with its job, each Slack request, each fetched run.
    CREATE TABLE deliveries (digest TEXT PRIMARY KEY, received REAL NOT NULL) WITHOUT ROWID;
    -- Trunk commits, in the order in which CI first ran them.
    CREATE TABLE commits (repo_id INTEGER, sha TEXT, first_at REAL NOT NULL, PRIMARY KEY (repo_id, sha)) WITHOUT ROWID;
    -- One pass of a lane over a trunk commit: the union of its shards, which is the same however they are cut.
    CREATE TABLE rounds (
        id INTEGER PRIMARY KEY AUTOINCREMENT, lane_id INTEGER NOT NULL, commit_at REAL NOT NULL,
        sha TEXT NOT NULL, at REAL NOT NULL, ran INTEGER NOT NULL
    );
    CREATE INDEX rounds_in_order ON rounds (lane_id, commit_at, sha, at, id, ran);
    CREATE INDEX rounds_by_set ON rounds (ran);
    CREATE TABLE errors (id INTEGER PRIMARY KEY, used_at REAL NOT NULL, headline TEXT NOT NULL, detail BLOB NOT NULL);
    CREATE TABLE failures (
        test_id INTEGER, at REAL, report_id INTEGER, tries INTEGER NOT NULL, passed INTEGER NOT NULL,
        signature TEXT NOT NULL, error_id INTEGER NOT NULL, seconds REAL NOT NULL,
        excused INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (test_id, at, report_id)
    ) WITHOUT ROWID;
    CREATE INDEX failures_by_report ON failures (report_id);
    -- What each lane skips now, by reason and by when it was first seen to.
    CREATE TABLE skips (lane_id INTEGER, reason TEXT, since REAL, tests BLOB NOT NULL, UNIQUE (lane_id, reason, since));
    CREATE TABLE crowds (
        report_id INTEGER, signature TEXT, at REAL NOT NULL, kind TEXT NOT NULL, share REAL NOT NULL,
        tests BLOB NOT NULL, never_passed BLOB NOT NULL,
        members BLOB NOT NULL, -- Its tests, and those that were expected to fail with its error.
        UNIQUE (report_id, signature)
    );
    CREATE INDEX crowds_by_error ON crowds (signature, at);
    -- Only for tests that have failed on trunk; any other test that has run is healthy.
    CREATE TABLE verdicts (
        test_id INTEGER, platform TEXT, repo_id INTEGER NOT NULL, state TEXT NOT NULL, last_at REAL NOT NULL,
        review_at REAL, since REAL NOT NULL, red_jobs INTEGER NOT NULL, lost_seconds REAL NOT NULL,
        flakes INTEGER NOT NULL, doc BLOB NOT NULL, PRIMARY KEY (test_id, platform)
    ) WITHOUT ROWID;
    CREATE INDEX verdicts_to_review ON verdicts (repo_id, platform, review_at) WHERE review_at IS NOT NULL;
    CREATE INDEX verdicts_by_state
        ON verdicts (repo_id, state, test_id, platform, last_at, since, red_jobs, lost_seconds, flakes);

    CREATE TABLE issues (
        id INTEGER PRIMARY KEY AUTOINCREMENT, repo_id INTEGER NOT NULL, number INTEGER, token TEXT NOT NULL,
        live INTEGER NOT NULL, version INTEGER NOT NULL, doc BLOB NOT NULL, UNIQUE (repo_id, number)
    );
    CREATE INDEX issues_by_version ON issues (repo_id, version);
    CREATE INDEX issues_by_token ON issues (token);
    CREATE TABLE issue_names (name TEXT COLLATE NOCASE, issue_id INTEGER, PRIMARY KEY (name, issue_id)) WITHOUT ROWID;
    CREATE INDEX issue_names_by_issue ON issue_names (issue_id);
    CREATE TABLE audit (id INTEGER PRIMARY KEY, repo_id INTEGER NOT NULL, at REAL NOT NULL, doc BLOB NOT NULL);
    CREATE INDEX audit_by_time ON audit (repo_id, at);
    CREATE TABLE audit_names (name TEXT, audit_id INTEGER, PRIMARY KEY (name, audit_id)) WITHOUT ROWID;

    -- What the bot has said in Slack. A button's value points here, so it cannot be forged.
    CREATE TABLE posts (
        token TEXT PRIMARY KEY, repo_id INTEGER NOT NULL, subject TEXT NOT NULL, at REAL NOT NULL, doc BLOB NOT NULL
    );
    CREATE INDEX posts_by_subject ON posts (repo_id, subject, at) WHERE subject != '';
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT, repo_id INTEGER NOT NULL, lane TEXT NOT NULL,
        key TEXT NOT NULL UNIQUE, queue TEXT NOT NULL,
        task BLOB NOT NULL, version INTEGER NOT NULL DEFAULT 0, attempts INTEGER NOT NULL DEFAULT 0,
        created REAL NOT NULL, due REAL NOT NULL, error TEXT NOT NULL DEFAULT ''
    );
    CREATE INDEX outbox_by_lane ON outbox (lane, due);
    CREATE INDEX outbox_by_queue ON outbox (queue, id);
    """)
