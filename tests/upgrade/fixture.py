"""Puts a World where the released bot stopped. `make_fixture.py` wrote the files that this reads."""

import gzip
import json
import sqlite3
from base64 import b64decode
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

from flakeward_ci.identity import Test
from tests.support.github_actions import Artifact, Job, Run
from tests.support.world import Seen

FOLDER = Path(__file__).parent / "released"
# The stand-ins get new ports each time, so the files hold these in place of their addresses.
GITHUB_URL, SLACK_URL = "{{github}}", "{{slack}}"

ENGINE, TOOLS = "acme/engine", "acme/tools"
TOOLS_CHANNEL = "C0TOOLS"
COLLEAGUE = "U0COLLEAGUE"

# As their reports spell them.
BACKSLASH = Test("adds an item", "e2e\\cart.spec.js")
SLASH = Test("adds an item", "e2e/cart.spec.js")
ADDRESSED = Test("[1] Gzip@3e0e1046", "com.acme.CodecTest")
DECOMPOSED = Test("test_cafe\N{COMBINING ACUTE ACCENT}", "TestMenu", "test/test_menu.py")
PARSE = Test("test_parse", "tests.test_utils")


def named(word):
    """Most tests in the fixture are named for what has happened to them."""
    return Test(f"test_{word}", "TestCore", "test/test_core.py")


def read(name, world):
    data = (FOLDER / name).read_bytes()
    text = (gzip.decompress(data) if name.endswith(".gz") else data).decode()
    return text.replace(GITHUB_URL, world.github.url).replace(SLACK_URL, world.slack.url)


def set_clock(world, now):
    world.clock.offset += now - world.clock.now()


def restore(world):
    """Fills a World that has not started. Gives the messages that the fixture bookmarked, by name."""
    state = json.loads(read("stand_ins.json.gz", world))
    set_clock(world, state["now"])
    world.config.write_text(state["config"])
    _restore_github(world, state["github"])
    _restore_slack(world.slack, state["slack"])

    dump = read("database.sql.gz", world)
    for url, (channel, user, pressed) in state["slack"]["response_urls"].items():
        original = None if pressed is None else world.slack.chats[pressed]
        dump = dump.replace(url, world.slack.new_response_url(channel, user, original))
    with closing(sqlite3.connect(world.environ["FLAKEWARD_DB"])) as db:
        db.executescript(dump)
    return {name: world.slack.chats[index] for name, index in state["bookmarks"].items()}


def as_seen(chat):
    return Seen(chat.blocks, chat)


def _restore_slack(slack, state):
    slack.users, slack.channels, slack.homes = state["users"], state["channels"], state["homes"]
    for chat in state["chats"]:
        vars(slack.show(chat["channel"], chat["text"], chat["blocks"])).update(chat)


def _restore_github(world, state):
    for name, saved in state["repos"].items():
        repo = world.github.repos.get(name) or world.github.add_repo(name)
        repo.writers.update(saved["writers"])
        repo.files.update(saved["files"])
        for issue in saved["issues"]:
            comments = [SimpleNamespace(**comment) for comment in issue["comments"]]
            vars(repo.open_issue(issue["title"], issue["body"], issue["author"])).update(issue, comments=comments)
    world.github.webhooks.clear()
    for run in state["runs"]:
        artifacts = [Artifact(**artifact | {"data": b64decode(artifact["data"])}) for artifact in run["artifacts"]]
        world.actions.runs.append(Run(**run | {"jobs": [Job(**job) for job in run["jobs"]], "artifacts": artifacts}))
    world.actions.objects.update(state["objects"])
    world.actions.refs.update(state["refs"])


def entries(world, repo):
    """The disabled list over HTTP, in the fields that the release has."""
    fields = ("name", "suite", "file", "platforms", "mode", "expires", "errors", "broken_on", "issue", "url")
    listed = world.get_list(repo=repo).json()
    return [
        {"kind": kind} | {field: entry[field] for field in fields}
        for kind in ("tests", "jobs", "unstable_jobs")
        for entry in listed[kind]
    ]


def log_lines(world):
    """Every page of `/flaky log`, newest first."""
    page, lines = world.say("/flaky log"), []
    while True:
        lines += [line for line in page.text.splitlines() if line[:1].isdigit() and "UTC" in line]
        if "[Next]" not in page:
            return lines
        page = world.press(page, "Next")
