"""The real bot between the stand-ins, with a clock that tests can move."""

import itertools
import shutil
import sys
import threading
import time
from pathlib import Path

from bot.demo.stage import CHANNEL, CI_TOKEN, MAINTAINER, USER, MovableClock, Stage
from bot.demo.standin import Fault
from bot.rules.durations import MINUTE
from bot.rules.jobs.job import iso
from bot.slack.manifest import SHORTCUT
from storage import outbox
from tests.support.github_actions import Actions
from tests.support.reports import JOBS, junit

FLAKEWARD = shutil.which("flakeward", path=Path(sys.executable).parent)
AUTHORIZED = {"Authorization": f"Bearer {CI_TOKEN}"}


class QuickClock(MovableClock):
    def __init__(self):
        # Noon, so that no test meets the digest's hour by chance.
        # It is a past one, because other processes keep real time, and their jobs must not seem to start earlier.
        self.offset = -3600 - (time.time() - 13 * 3600) % 86400

    def sleep(self, seconds):
        self.offset += seconds


def _leaves(item):
    if isinstance(item, list):
        return "".join(map(_leaves, item))
    match item["type"]:
        case "text" | "plain_text":
            return item["text"]
        case "link":
            return f"{item['text']} <{item['url']}>"
        case "user":
            return f"@{item['user_id']}"
        case "date":
            return item["fallback"]
        case "button":
            return f"[{item['text']['text']}]"
        case "data_visualization":
            return f"(chart: {item['title']})\n"
        case "rich_text":
            return _leaves(item["elements"])
    return _leaves(item.get("elements") or item.get("text") or []) + "\n"


class Seen:
    """A message or a Home tab, as its reader sees it."""

    def __init__(self, blocks, chat=None):
        self.chat, self.blocks = chat, blocks
        self.text = _leaves(blocks) if blocks or not chat else chat.text

    def __contains__(self, text):
        return text in self.text

    def __repr__(self):
        return self.text

    @property
    def buttons(self):
        return [button for block in self.blocks if block["type"] == "actions" for button in block["elements"]]

    def button(self, label, index=0):
        found = [button for button in self.buttons if button["text"]["text"] == label]
        assert found, f"no button {label!r} in:\n{self.text}"
        return found[index]


class World(Stage):
    def __init__(self, folder, github_prefix=""):
        super().__init__(folder, QuickClock(), github_prefix)
        self._numbers = itertools.count(1)

    def add_routes(self):
        super().add_routes()
        self.actions = Actions(self.github, self.repo)
        self.actions.blob_host.start()

    def close(self):
        super().close()
        self.actions.blob_host.stop()

    def start(self, config=None):
        if config is not None:
            self.config.write_text(config)
        self.stop_bot()
        self.start_bot().do_chores()
        self.settle()
        return self

    def use_real_time(self):
        """Other processes read the real clock, so ours must not run ahead of it."""
        self.clock.offset = 0
        self.clock.sleep = lambda seconds: None

    def wipe(self):
        """As Heroku does to its disk."""
        self.stop_bot()
        for file in Path(self.environ["FLAKEWARD_DB"]).parent.glob("flakeward.db*"):
            file.unlink()

    advance = Stage.skip

    def wait_for(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.01)

    def poll(self):
        self.advance(1)

    def drain(self):
        """Lets every retry happen."""
        for _ in range(60):
            self.advance(6 * MINUTE)
            if not outbox.backlog(self.service.bot.db):
                return
        raise AssertionError(f"the outbox is stuck: {outbox.backlog(self.service.bot.db)}")

    # CI

    def upload(self, body, **query):
        return self.http.post(f"{self.url}/api/reports", params=query, content=body, headers=AUTHORIZED)

    def ci(self, *cases, on="rocm", commit=None, **query):
        """A job on trunk, on a new commit unless one is given. Gives the commit."""
        number = next(self._numbers)
        self.clock.sleep(5)
        job = {"commit": commit or f"{number:04}".ljust(40, "c"), "branch": "main", "job": JOBS.get(on, on)}
        job |= {"run": number, "at": iso(self.clock.now()), "url": f"https://ci.example/job/{number}"}
        response = self.upload(junit(*cases), **job | query)
        assert response.status_code == 200, response.text
        self.settle()
        return job["commit"]

    def get_list(self, **query):
        return self.http.get(f"{self.url}/api/disabled", params=query, headers=AUTHORIZED)

    def disabled(self, **query):
        """The platforms of each disabled test, by name."""
        response = self.get_list(**query)
        assert response.status_code == 200, response.text
        found = {}
        for test in response.json()["tests"]:
            earlier = found.get(test["name"])
            widest = [] if [] in (earlier, test["platforms"]) else sorted({*(earlier or []), *test["platforms"]})
            found[test["name"]] = widest
        return found

    # Slack

    def _answer_to(self, action, user):
        before = {id(chat): chat.blocks for chat in self.slack.chats}
        action()
        self.settle()
        mine = [c for c in self.slack.chats if c.only_for == user and before.get(id(c)) is not c.blocks]
        return Seen(mine[-1].blocks, mine[-1]) if mine else None

    def say(self, typed, user=USER, **where):
        """Types a command, and gives the answer."""
        return self._answer_to(lambda: self.user(user, **where).type(typed), user)

    def say_during_a_write(self, first, second):
        """Types the second command while GitHub holds up the first one's write. Tells whether there was a write."""

        def answers():
            return sum(chat.only_for == USER for chat in self.slack.chats)

        self.settle()
        before, slow = answers(), Fault(r"(POST|PATCH) .*/issues(/\d+)?$", until=threading.Event())
        self.github.faults.insert(0, slow)
        self.user().type(first)
        self.wait_for(lambda: answers() == before + 1 and (not slow.times or self.service.worker.idle()))
        held_up = not slow.times
        self.user().type(second)
        self.wait_for(lambda: answers() == before + 2)
        self.github.faults.remove(slow)
        slow.until.set()
        self.settle()
        return held_up

    def press(self, seen, label, index=0, user=USER):
        return self._answer_to(lambda: self.user(user).press(seen.button(label, index), seen.chat), user)

    def home(self, user=USER):
        self.user(user).open_home()
        self.settle()
        return Seen(self.slack.homes[user]["blocks"])

    def press_on_home(self, label, user=USER):
        self.user(user).press(Seen(self.slack.homes[user]["blocks"]).button(label), None)
        self.settle()
        return Seen(self.slack.homes[user]["blocks"])

    def point_at(self, **message):
        """Uses the message shortcut."""
        return self._answer_to(lambda: self.user().use_shortcut(SHORTCUT, message), USER)

    def channel(self, channel=CHANNEL):
        return [Seen(chat.blocks, chat) for chat in self.slack.chats if chat.channel == channel and not chat.only_for]

    @property
    def last_post(self):
        return self.channel()[-1]

    # GitHub

    def file_issue(self, title, body="", author=MAINTAINER):
        with self.github.lock:
            issue = self.repo.open_issue(title, body, author)
        self.settle()
        return issue

    def edit_issue(self, number, **fields):
        with self.github.lock:
            self.repo.edit(number, **fields)
        self.settle()

    def set_issue(self, number, state, by=MAINTAINER):
        with self.github.lock:
            self.repo.set_state(number, state, by)
        self.settle()

    @property
    def open_issues(self):
        return [issue for issue in self.repo.issues if issue.state == "open"]

    def writes_to_github(self):
        return [
            (e.method, e.path) for e in self.github.exchanges if e.method != "GET" and "access_tokens" not in e.path
        ]
