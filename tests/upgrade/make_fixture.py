"""Writes the database and the stand-ins' state in `released/`, by using the bot for ten days and then stopping it.

It must run against the RELEASED code, 0.1.0, whose internals it imports. Copy this folder into a checkout of that:

    git worktree add ../released 97fa82f && cp -r tests/upgrade ../released/tests/ && cd ../released
    python3 -m venv .venv && .venv/bin/pip install -e ".[dev]" -e plugin
    .venv/bin/python -m tests.upgrade.make_fixture

Then copy `tests/upgrade/released/` back. Tokens and fractions of seconds differ from run to run.
"""

import gzip
import itertools
import json
import random
import re
import sqlite3
import tempfile
import typing
from base64 import b64encode
from contextlib import closing
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

from bot.cli.main import main as flakeward
from bot.demo.stage import MAINTAINER
from bot.demo.standin import Fault
from bot.messages.parts import Part, Span
from bot.rules.changes import Action
from bot.rules.durations import DAY, HOUR, MINUTE
from bot.rules.intents import Intent
from bot.slack.requests import Ask
from bot.usecases.context import Clock
from bot.usecases.tasks import Task
from flakeward_ci.identity import Test
from storage import outbox
from tests.support.reports import failed, flaked, junit, numbered, passed, skipped, zipped
from tests.support.world import World
from tests.upgrade import fixture
from tests.upgrade.fixture import (
    ADDRESSED,
    BACKSLASH,
    COLLEAGUE,
    DECOMPOSED,
    ENGINE,
    PARSE,
    SLASH,
    TOOLS,
    TOOLS_CHANNEL,
    named,
)

START = datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp()
CONFIG = 'publish_branch = "lists"\n'
SECOND_REPO = f'[repos."{TOOLS}"]\nchannel = "#tools"\npublish_branch = ""\n'
SIZES = [Test(f"test_sizes[{size}]", "test_shapes", "tests/test_shapes.py") for size in (1, 2)]
FACTS = """
    bad_artifact claim/ codeowners default_branch digest/ dismiss/ fixes/ gated/ github_id github_login held.back/
    hourly_chores_at installed_at labels/ list_read_at path/ paused published_at published_digest pull_comment/
    pull_version/ pytorch_read_at refused/ snooze/ suggested/ synced_at told_stuck web_url
    told/.*/broken/ told/.*/expiring/ told/.*/flaky/ told/.*/long/ told/.*/ready/ told/.*/silence told/.*/skips/
    told/.*/woken/ topic/broken.test topic/broken.at topic/held.back topic/incident topic/suggested
"""


class Story:
    def __init__(self, world):
        self.world, self.bookmarks, self.held_lanes = world, {}, set()
        self.ids = itertools.count(1)

    def ci(self, *cases, **query):
        return self.world.ci(*cases, **{"repo": ENGINE} | query)

    def play(self, results, *tests, error=None, **query):
        """A commit for each letter: `.` passes, `f` fails and then passes, `F` fails."""
        error = error or f"AssertionError: {tests[0].name} went wrong"
        write = {".": passed, "f": lambda test: flaked(test, error), "F": lambda test: failed(test, error)}
        for result in results:
            self.ci(*map(write[result], tests), **query)

    def crowd(self, suite, sizes, write, error, **query):
        """A job of 40 tests for each size, in which that many fail."""
        tests = [Test(f"test_{suite}_{n:02}", f"Test{suite.title()}", f"test/test_{suite}.py") for n in range(40)]
        for size in sizes:
            failing = random.Random(next(self.ids)).sample(tests, size) if suite == "outage" else tests[:size]
            self.ci(*(write(test, error) if test in failing else passed(test) for test in tests), **query)

    def file(self, word, body="", author=MAINTAINER):
        return self.world.file_issue(f"DISABLED {named(word).label}", body, author)

    def status(self, word):
        return self.world.say(f"/flaky status test_{word}")

    def post_with(self, text):
        return [post for post in self.world.channel() if text in post][-1]

    def mark(self, name, seen):
        self.bookmarks[name] = next(n for n, chat in enumerate(self.world.slack.chats) if chat is seen.chat)

    def run_with_artifact(self, data):
        actions = self.world.actions
        run = actions.start_run(f"{next(self.ids)}".ljust(40, "a"))
        actions.add_job(run, "test (macos)", junit=data)
        for item in (run, *run.jobs, *run.artifacts):  # Not the ids that a later process will give out.
            item.id = next(self.ids)
        actions.finish(run)
        self.world.settle()

    def before_flakeward(self):
        world, repo = self.world, self.world.repo
        world.slack.add_user(COLLEAGUE, "colleague")
        repo.files["CODEOWNERS"] = "/test/ @acme/core\n"
        repo.files["test/test_core.py"] = '# Owner(s): ["module: core"]\n'
        fixture.set_clock(world, START - 40 * DAY)
        repo.open_issue("DISABLED tests/test_shapes.py::test_sizes", "Platforms: win", MAINTAINER)
        for word in ("confirmed", "unconfirmed"):
            repo.open_issue(f"DISABLED {named(word).label}", "Platforms: rocm", "outsider")
        world.github.webhooks.clear()
        fixture.set_clock(world, START)

    def first_week(self):
        world = self.world
        world.start(CONFIG).get_list()
        waiting = world.say("/flaky confirm")
        world.press(waiting, "Confirm", int(waiting.text.index("test_confirmed") > waiting.text.index("test_unconf")))
        self.mark("Confirm", world.say("/flaky confirm"))

        self.ci(*map(passed, SIZES))
        # Only a digest offers Claim for a test without its parameters.
        self.mark("family's Claim", world.say("/flaky digest"))
        world.press(world.say("/flaky digest"), "Claim")

        self.play(".f.", named("woken"))
        world.press(self.status("woken"), "Snooze")
        self.play(".", named("expired"), named("closed"), named("ready"))
        world.say("/disable test_expired for 2d")
        world.say("/disable test_closed")
        world.say("/enable test_closed because it is fixed")
        world.say("/disable test_ready on rocm")
        self.play("f.f.", named("overruled"))
        world.press(self.post_with("muted test_overruled"), "Undo")
        self.crowd("outage", [0, 16, 16, 16, 16, 0], failed, "OSError: the device is gone", on="mac")
        for _ in range(8):  # No report arrives, and a digest says so.
            world.advance(DAY)

    def issues_of_every_kind(self):
        world = self.world
        words = "timed extended obeyed disobeyed refused edited_later enabled_later fixed undone enabled terminal"
        self.play(".", *map(named, f"{words} unfiled landed typed pressed submitted commented".split()))
        world.say("/disable test_timed on rocm for 50h because the driver is being replaced")
        world.say("/disable test_extended for 25h")
        for word in ("obeyed", "disobeyed", "edited_later", "enabled_later", "fixed", "enabled", "commented", "undone"):
            world.say(f"/disable test_{word} on rocm")
        self.mark("Undo", world.last_post)
        world.press(world.say("/disable job nightly / docs"), "Disable anyway")
        world.file_issue("UNSTABLE trunk / macos-py3-arm64")
        with mock.patch.object(Clock, "now", lambda _: world.clock.now()):
            CliRunner().invoke(flakeward, ["say", "/disable test_terminal"], env=world.environ | {"USER": "operator"})
        world.advance(10 * MINUTE)
        self.ci(skipped(named("obeyed"), "flakeward: disabled"), flaked(named("disobeyed")))
        self.ci(*[passed(named("ready"))] * 200, isolated=True)

        self.file("stranger", author="outsider")
        self.file("closed_later")
        world.edit_issue(self.file("only_in_issue", "Platforms: win").number, body="Platforms: mac, win")
        self.file("twin", "Platforms: win")
        self.file("twin", "Platforms: mac")
        world.file_issue("DISABLED ()")
        self.file("misspelt", "Platforms: rocm, wndows")
        world.repo.remove(self.file("deleted").number, "deleted")
        world.github.faults.append(Fault("POST .*/issues$", 422, body={"message": "Validation Failed"}))
        world.say("/disable test_refused")
        self.play("f.f.", named("automatic"))
        self.crowd("cluster", [6, 0, 6], flaked, "OSError: the port is taken")

    def spellings_that_will_change(self):
        world = self.world
        self.play(".f", BACKSLASH, on="win", error="Error: no button")
        world.say(f"/disable {BACKSLASH.name} on win")
        world.press(world.say(f"/flaky status {BACKSLASH.name}"), "Claim")
        self.play(".f", SLASH, on="linux", error="Error: no button")
        for result, address in zip(".f.f", ("5ccd43c2", "4aa8f0b4", "7960847b", "3e0e1046"), strict=True):
            self.play(result, ADDRESSED._replace(name=f"[1] Gzip@{address}"), error="IOException: closed")
        world.say(f"/disable {ADDRESSED.name} on rocm")
        self.play(".f", DECOMPOSED, error="KeyError: espresso")
        world.file_issue(f"DISABLED {DECOMPOSED.label}")
        self.play("f.f.", PARSE, on="linux", error="TimeoutError: after 5 s")

    def what_people_said(self):
        world = self.world
        for word, label in [("claimed", "Claim"), ("snoozed", "Snooze")]:
            self.play(".f.", named(word))
            world.press(self.status(word), label)
        self.play("f.f.", named("dismissed"))  # Often enough to be muted.
        world.press(self.status("dismissed"), "Not flaky")
        world.press(self.status("only_in_issue"), "Claim")
        theirs = world.say("/flaky status test_claimed", COLLEAGUE)
        self.mark("Take it over", world.press(theirs, "Claim", user=COLLEAGUE))
        self.play(".f.", named("flaky"))
        self.play(".FFFF", named("long_broken"))
        self.play(".FFFF", named("pair_a"), named("pair_b"))
        self.ci(passed(named("hidden")), on="win")
        self.ci(skipped(named("hidden"), "until triage"))

    def pull_requests_and_artifacts(self):
        world = self.world
        [issue] = [issue for issue in world.open_issues if "test_fixed" in issue.title]
        self.pull = world.actions.open_pull("f" * 40, f"Fixes #{issue.number}")
        world.get_list(pr=self.pull.number)
        self.push(passed(named("fixed")), failed(named("flaky"), "KeyError: first push"))
        world.advance(15)
        self.ci(passed(named("gated")), on="linux", shield="gate")
        self.run_with_artifact(zipped(report_xml=junit(passed(named("fetched")))))
        self.run_with_artifact(zipped(report_xml=b"<testsuite><testcase"))

    def push(self, *cases):
        self.ci(*cases, commit="f" * 40, branch="topic", pr=self.pull.number)

    def last_day(self):
        world = self.world
        world.advance(22 * HOUR)
        self.mark("digest", self.post_with("[Costliest tests]"))
        world.press(self.post_with("The disable of test_extended"), "Extend 2 weeks")
        self.play(".", named("short"))
        world.say("/disable test_short for 8h")
        self.held_lanes.add("upkeep")
        world.advance(6 * HOUR + MINUTE)
        self.mark("Extend", self.post_with("The disable of test_short"))

        self.play(".FFFF", named("broken"))
        self.mark("breakage", world.last_post)
        self.crowd("incident", [0, 12, 12, 12, 12], failed, "ImportError: no module named kernels")
        self.mark("incident", world.last_post)
        self.crowd("held", [12, 0, 12], flaked, "OSError: out of handles")
        self.mark("held back", self.post_with("over 10 tests"))
        world.say("/flaky pause because of the release")
        self.play("f.f.", named("suggested"))
        self.mark("suggestion", world.last_post)
        world.say("/flaky resume")
        self.mark("flaky status", self.status("flaky"))
        self.mark("Enable", self.status("enabled"))
        query = {"repo": ENGINE, "commit": "e" * 40, "branch": "main", "job": "linux", "run": "77"}
        self.report = {"body": junit(flaked(named("resent"))).decode(), "query": query}
        world.upload(self.report["body"], **query).raise_for_status()
        self.mark("Next", world.say("/flaky list"))
        world.home()

    def second_repository(self):
        """It holds what would change how the first behaves: a pause, and CI that reads PyTorch's format."""
        world = self.world
        world.slack.add_channel(TOOLS_CHANNEL, "tools")
        tools = world.github.add_repo(TOOLS)
        tools.writers.add(MAINTAINER)
        tools.open_issue(f"DISABLED {named('flaky').label}", "Platforms: mac", MAINTAINER)
        world.github.webhooks.clear()
        # So the search for earlier posts keeps waiting.
        world.slack.faults.append(Fault("conversations.history", times=10**6))
        world.start(CONFIG + SECOND_REPO).get_list(repo=TOOLS, format="pytorch")
        world.say(f"/flaky pause in {TOOLS}")
        for _ in range(4):  # More than are judged at once.
            cases = (failed(test, f"{chr(65 + n % 20)}Error: no") for n, test in enumerate(numbered(260)))
            self.ci(*cases, repo=TOOLS)

    def work_left_waiting(self):
        world, held = self.world, self.held_lanes
        self.play(".", named("expired_later"))
        world.say("/disable test_expired_later for 1h")
        world.advance(40 * MINUTE)
        world.github.faults.append(Fault("(POST|PATCH) .*/comments", times=10**6))
        world.say("/disable test_commented on win")
        world.advance(16 * MINUTE)  # Long enough for the channel to hear that GitHub is failing.
        self.log = fixture.log_lines(world)

        # Both services take a write, and their answers are lost.
        world.webhooks_arrive = False
        world.github.faults.append(Fault("POST .*/issues$", landed=True))
        world.slack.faults.append(Fault("chat.postMessage", landed=True))
        world.say("/disable test_landed")
        held |= {"github", "slack", "artifacts"}
        world.github.webhooks.clear()
        world.webhooks_arrive = True

        world.say("/disable test_unfiled on mac")
        world.say("/disable test_edited_later on win")
        world.say("/enable test_enabled_later because the driver is back")
        world.advance(5 * MINUTE)  # The hour of test_expired_later is over.
        world.set_issue(next(i.number for i in world.open_issues if "test_closed_later" in i.title), "closed")
        self.push(failed(named("typed"), "KeyError: second push"))
        self.run_with_artifact(zipped(report_xml=junit(passed(named("fetched_later")))))
        world.service.poll()

        self.play(".F", named("pressed"))
        offer = self.status("pressed")
        world.say("/disable")
        [option, *_] = world.user().search("test", "test_submitted")
        held.add("replies")
        self.status("obeyed")
        held.add("requests")
        assert world.user().submit({"test": {"selected_option": option}}) == {}
        world.say("/disable test_typed on win")
        world.press(offer, "Disable on rocm")
        world.point_at(text="FAILED test/test_core.py::TestCore::test_long_broken")
        world.user(COLLEAGUE).open_home()
        world.stop_bot()
        world.clock.sleep(6 * MINUTE)  # Every retry is due by then.

    def stand_ins(self):
        world = self.world
        chats = {id(chat): index for index, chat in enumerate(world.slack.chats)}
        unanswered = {
            f"{world.slack.url}/respond/{key}": [to.channel, to.user, chats.get(id(to.original))]
            for key, to in world.slack._responders.items()
            if not to.uses
        }
        slack = {key: getattr(world.slack, key) for key in ("users", "channels", "homes")}
        slack |= {"chats": list(map(asdict, world.slack.chats)), "response_urls": unanswered}
        repos = {
            name: {"writers": sorted(r.writers), "files": r.files, "issues": list(map(asdict, r.all_issues.values()))}
            for name, r in world.github.repos.items()
        }
        actions = world.actions
        github = {"repos": repos, "runs": list(map(asdict, actions.runs))}
        github |= {"objects": actions.objects, "refs": actions.refs}
        about = {"now": world.clock.now(), "config": world.config.read_text(), "bookmarks": self.bookmarks}
        return about | {"slack": slack, "github": github}

    def carry_on(self):
        """What the released bot shows once it has started again and done the waiting work."""
        world = self.world
        self.held_lanes.clear()
        world.github.faults.clear()
        world.slack.faults.clear()
        world.start().drain()
        lists = {name: fixture.entries(world, name) for name in (ENGINE, TOOLS)}
        return {"lists": lists, "log": self.log, "report": self.report}

    def write(self, name, content):
        text = content if isinstance(content, str) else json.dumps(content, indent=1, default=_base64) + "\n"
        text = text.replace(self.world.github.url, fixture.GITHUB_URL).replace(self.world.slack.url, fixture.SLACK_URL)
        assert not re.search(r"127\.0\.0\.1|/tmp/|/home/", text), f"{name} names something of this machine"
        data = text.encode()
        (fixture.FOLDER / name).write_bytes(gzip.compress(data, mtime=0) if name.endswith(".gz") else data)


def _base64(data):
    return b64encode(data).decode()


def dump(db):
    """SQL in which stored JSON is text, so that it can be read and its addresses replaced."""

    def readable(match):
        data = bytes.fromhex(match[1])
        if not (data.startswith(b'{"') and data.endswith(b"}")):
            return match[0]
        return "CAST('{}' AS BLOB)".format(data.decode().replace("'", "''"))

    return "".join(re.sub(r"X'([0-9A-F]+)'", readable, line) + "\n" for line in db.iterdump())


def missing_from(db):
    """The kinds of stored things that the story did not bring about."""

    def stored(column, table):
        return "\n".join(row[0] for row in db.execute(f"SELECT CAST({column} AS TEXT) FROM {table}"))

    def tags(*kinds):
        return [f'"type":"{kind.__name__}"' for kind in kinds if kind is not str]

    # No released button pauses.
    intents = [kind for kind in typing.get_args(Intent) if kind.__name__ != "Pause"]
    issue_states = """
        "kind":"job" "kind":"unstable" "multiple":true "edits" "expires" "errors" "automatic":true "confirmed":
        "standing":"stranger" "standing":"unconfirmed" "standing":"gone" "problems" "duplicate_of" "maybe_filed_at"
        "obeyed_by" "disobeyed" "recurrence_told_at"
    """
    wanted = {
        ("key", "facts"): [f"^{key}" for key in FACTS.split()],
        ("task", "outbox"): tags(*Task.__subclasses__(), *typing.get_args(Ask)),
        ("doc", "posts"): [*tags(*typing.get_args(Part | Span), *intents), '"parent"', '"home"', '"takes_over"'],
        ("doc", "audit"): [*(f'"action":"{a}"' for a in typing.get_args(Action)), '"terminal"', '"github"'],
        ("doc", "issues"): issue_states.split(),
        ("state", "verdicts"): ["flaky", "broken"],
        ("kind", "crowds"): ["outage", "broken", "cluster"],
        ("reason", "skips"): ["until triage"],
    }
    found = {where: stored(*where) for where in wanted}
    return [(where[1], p) for where in wanted for p in wanted[where] if not re.search(p, found[where], re.MULTILINE)]


def main():
    with tempfile.TemporaryDirectory() as folder:
        # A new World counts comments from 1000 and commits from 1, and must not meet the fixture's.
        with mock.patch("bot.demo.github_issues.count", lambda _: itertools.count(1)):
            world = World(Path(folder))
        world._numbers = itertools.count(5001)
        story, next_due = Story(world), outbox.next_due

        def unless_held(db, lane, *rest):
            """A lane that is held leaves its work as a bot does that is killed before reaching it."""
            return None if lane in story.held_lanes else next_due(db, lane, *rest)

        with mock.patch.object(outbox, "next_due", unless_held), closing(world):
            story.before_flakeward()
            story.first_week()
            story.issues_of_every_kind()
            story.spellings_that_will_change()
            story.what_people_said()
            story.pull_requests_and_artifacts()
            story.last_day()
            story.second_repository()
            story.work_left_waiting()
            with closing(sqlite3.connect(world.environ["FLAKEWARD_DB"])) as db:
                assert not (missing := missing_from(db)), missing
                story.write("database.sql.gz", dump(db))
            story.write("stand_ins.json.gz", story.stand_ins())
            story.write("expected.json.gz", story.carry_on())


if __name__ == "__main__":
    main()
