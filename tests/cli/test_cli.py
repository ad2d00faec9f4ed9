"""The commands that need no credentials, and start-up."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bot.slack.manifest import SCOPES
from tests.support.reports import LEAK, STEADY, flaked, junit, passed

TRUNK = ["--commit", "a" * 40, "--branch", "main", "--platforms", "rocm"]


@pytest.fixture
def report(cli):
    Path("r.xml").write_bytes(junit(flaked(LEAK), passed(STEADY)))
    return "r.xml"


def test_ingest_then_say(cli, report):
    counts = json.loads(cli("ingest", report, *TRUNK, "--json").stdout)
    assert counts == {"tests": 2, "passed": 1, "failed": 0, "skipped": 0, "flaky": 1}
    assert "counted once" in cli("ingest", report, *TRUNK).stdout
    assert "is flaky on rocm" in cli("say", "/flaky status test_mem_leak").stdout
    assert cli("say", "/disable", LEAK.name, "on", "rocm").exit_code == 0
    assert "skipped on rocm" in cli("say", "/flaky list").stdout


def test_ingest_says_when_nothing_counts_as_trunk(cli, report):
    assert "--branch" in cli("ingest", report).stdout


def test_say_fails_when_it_did_not_do_what_was_asked(cli, report):
    cli("ingest", report, *TRUNK)
    assert cli("say", "/disable test_mem").exit_code == cli("say", f"/disable {LEAK.name} on rcom").exit_code == 1
    assert 'Did you mean "status"' in cli("say", "/flaky stauts x").stderr


def test_a_manifest_is_stored_whole_or_not_at_all(cli, report):
    Path("ci").mkdir()
    Path("ci/cut.xml").write_text("<testsuite>")
    lines = [{"path": "../r.xml", "commit": "a1", "branch": "main", "platforms": ["win"]}, {"path": "cut.xml"}]
    Path("ci/jobs.jsonl").write_text("\r\n".join(map(json.dumps, lines)), "utf-8-sig")
    assert "cut.xml is cut off" in cli("ingest", "--manifest", "ci/jobs.jsonl").stderr
    assert "No test is named" in cli("say", f"/flaky status {LEAK.name}").stdout
    Path("ci/cut.xml").write_text("<testsuite/>")
    assert "from 2 jobs" in cli("ingest", "--manifest", "ci/jobs.jsonl").stdout
    assert "flaky on win" in cli("say", f"/flaky status {LEAK.name}").stdout


@pytest.mark.parametrize(("line", "cause"), [("[1]", "one JSON object"), ('{"path": "a", "brnch": 1}', '"branch"')])
def test_a_bad_manifest_line_is_named(cli, line, cause):
    Path("jobs.jsonl").write_text(f"\n{line}\n")
    error = cli("ingest", "--manifest", "jobs.jsonl").stderr
    assert "line 2" in error and cause in error


def test_local_history_and_disables_pass_to_the_bot(cli, report, stopped):
    local = {"FLAKEWARD_DB": stopped.environ["FLAKEWARD_DB"]}
    cli("ingest", report, *TRUNK, env=local)
    cli("say", f"/disable {LEAK.name}", env=local)
    stopped.clock.offset = 0  # The command line ran on the real clock.
    stopped.start().drain()
    assert "flaky on rocm" in stopped.say("/flaky top") and len(stopped.open_issues) == 1


def test_a_backup_of_the_running_bot_restores_it(cli, world):
    world.ci(flaked(LEAK))
    assert cli("backup", "copy.db", env=world.environ).exit_code == 0
    assert "the database itself" in cli("backup", world.environ["FLAKEWARD_DB"], env=world.environ).stderr
    world.wipe()
    Path("copy.db").replace(world.environ["FLAKEWARD_DB"])
    assert "rocm: flaky" in world.start().say(f"/flaky status {LEAK.name}")


def test_a_newer_database_is_refused_untouched(cli, report):
    cli("ingest", report)
    with closing(sqlite3.connect("flakeward.db")) as db, db:
        db.execute("INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('flakeward', 'm999_future')")
    before = Path("flakeward.db").read_bytes()
    assert "newer flakeward" in cli("ingest", report, *TRUNK).stderr
    assert Path("flakeward.db").read_bytes() == before


def test_another_programs_file_is_refused(cli, report):
    assert "cannot be used" in cli("ingest", report, env={"FLAKEWARD_DB": report}).stderr
    with closing(sqlite3.connect("other.db")) as db:
        db.execute("CREATE TABLE orders (id)")
    assert "another program's" in cli("ingest", report, env={"FLAKEWARD_DB": "other.db"}).stderr


def test_missing_settings_are_named_together(cli):
    error = cli("serve", env={"SLACK_BOT_TOKEN": "xoxb-1"}).stderr
    assert all(
        name in error for name in ("SLACK_SIGNING_SECRET", "GITHUB_TOKEN", "FLAKEWARD_REPO", "FLAKEWARD_CHANNEL")
    )
    assert "SLACK_BOT_TOKEN" not in error


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("skip_onyl = true", 'Did you mean "skip_only"'),
        ('[repos."a/b"]\nchanel = "#x"', 'Did you mean "channel"'),
        ('skip_only = "yes"', "skip_only"),
        ('[[digests]]\ntimezone = "Europe/Berln"', "Europe/Berlin"),
        ("[repos.nope]", "owner/name"),
        ("channel = #x", "line 1"),
    ],
)
def test_a_mistake_in_the_settings_is_named(cli, config, cause):
    Path("flakeward.toml").write_text(config + "\n")
    assert cause in cli("manifest").stderr


def test_the_manifest_fits_the_transport(cli):
    socket, http = (json.loads(cli("manifest", *url).stdout) for url in ([], ["--url", "https://bot.example/"]))
    assert socket["settings"]["socket_mode_enabled"] and socket["oauth_config"]["scopes"]["bot"] == list(SCOPES)
    assert {command["url"] for command in http["features"]["slash_commands"]} == {"https://bot.example/slack/events"}
    assert http["settings"]["interactivity"]["request_url"] == "https://bot.example/slack/events"
