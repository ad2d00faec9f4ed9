"""kill -9 at random moments, while Slack and GitHub fail. KILLS sets how many, and CRASH_SEED which."""

import itertools
import os
import random
import sqlite3
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx

from bot.demo.stage import MAINTAINER
from bot.demo.standin import Fault
from flakeward_ci.identity import Test
from tests.support.process import BotProcess
from tests.support.reports import flaked, junit, passed

KILLS, SEED = int(os.environ.get("KILLS", "8")), int(os.environ.get("CRASH_SEED", "1"))


class Traffic:
    """Uploads, commands and GitHub edits. It notes what the bot acknowledged."""

    def __init__(self, world):
        self.world, self.stop = world, threading.Event()
        self.stored, self.commanded, self.filed = [], [], []
        self._began = time.monotonic()

    def _has_room(self, made, seconds_each):
        """GitHub takes one write a second, so more would only pile up."""
        return len(made) * seconds_each < time.monotonic() - self._began

    def upload(self):
        for run in itertools.takewhile(lambda _: not self.stop.wait(0.02), itertools.count()):
            cases = (
                flaked(Test(f"test_flaky_{run}_", "S"), f"E{'abcdefg'[run % 7]}: no"),
                passed(Test(f"test_{run}", "S")),
            )
            with suppress(httpx.TransportError):
                self.world.upload(
                    junit(*cases), branch="main", commit=f"c{run}", run=run, job="linux"
                ).raise_for_status()
                self.stored.append(run)

    def command(self):
        while not self.stop.wait(0.15):
            with suppress(httpx.TransportError):
                if self.stored and self._has_room(self.commanded, 3) and self.stored[-1] not in self.commanded:
                    self.world.user().type(f"/disable test_{(run := self.stored[-1])} on rocm")
                    self.commanded.append(run)
                else:
                    self.world.user().type("/flaky top")

    def edit_github(self):
        while not self.stop.wait(0.3):
            with self.world.github.lock:
                if self._has_room(self.filed, 10):
                    self.filed.append(name := f"test_by_hand_{len(self.filed)}")
                    self.world.repo.open_issue(f"DISABLED {name} (__main__.S)", "", MAINTAINER)
            with suppress(httpx.TransportError):
                self.world.github.deliver_webhooks(self.world.http, self.world.url)


DIGEST_IS_DUE = """UPDATE repos SET state = json_set(CAST(state AS TEXT), '$.digest_periods',
    (SELECT json_group_object(key, '2000-01-01') FROM json_each(CAST(state AS TEXT), '$.digest_periods')))"""


def add_fault(world, chance):
    service, pattern = chance.choice(
        [(world.slack, method) for method in ("postMessage", "chat.update", "respond", "users.info", "history")]
        + [(world.github, route) for route in ("POST .*issues$", "POST .*comments", "GET .*issues", "permission")]
    )
    hangs = Fault(pattern, until=threading.Event())
    threading.Timer(1, hangs.until.set).start()
    faults = [
        Fault(pattern, 500),
        Fault(pattern, 504, landed=True),
        Fault(pattern, 429, headers={"Retry-After": "1"}),
        hangs,
    ]
    service.faults.append(chance.choice(faults))


def query(world, sql):
    with closing(sqlite3.connect(world.environ["FLAKEWARD_DB"], timeout=30)) as db, db:
        return db.execute(sql).fetchall()


def test_nothing_is_lost_or_doubled(stopped):
    world, chance = stopped, random.Random(SEED)
    world.config.write_text("suggest_only = true")
    bot, traffic = BotProcess(world).start(), Traffic(world)
    try:
        with ThreadPoolExecutor() as pool:
            clients = [pool.submit(client) for client in (traffic.upload, traffic.command, traffic.edit_github)]
            try:
                for _ in range(KILLS):
                    add_fault(world, chance)
                    time.sleep(chance.uniform(0.3, 2.2))  # The shorter waits end in the middle of start-up.
                    assert bot.process.poll() is None, bot.log.read_text()[-3000:]
                    bot.kill()
                    # Makes a digest due, as if a day had passed.
                    query(world, DIGEST_IS_DUE)
                    bot.launch()
            finally:
                traffic.stop.set()
            for client in clients:
                client.result()
        world.slack.faults.clear()
        world.github.faults.clear()
        bot.kill()
        query(world, "UPDATE outbox SET due = 0")
        bot.start()
        world.wait_for(lambda: not query(world, "SELECT 1 FROM outbox"), seconds=60 + KILLS * 3)
        listed = world.disabled()
    finally:
        bot.stop()

    assert query(world, "PRAGMA integrity_check") == [("ok",)] and "Traceback" not in bot.log.read_text()
    runs = Counter(int(run) for (run,) in query(world, "SELECT run FROM reports"))
    assert set(traffic.stored) <= runs.keys() and set(runs.values()) == {1}
    assert query(world, "SELECT count(*) FROM failures") == [(len(runs),)], "a report was half stored"
    assert traffic.commanded and {*traffic.filed, *(f"test_{run}" for run in traffic.commanded)} <= listed.keys()
    assert sorted(issue.title.split()[1] for issue in world.repo.issues) == sorted(listed)
    assert {len(issue.comments) for issue in world.repo.issues} == {1}
    posts = world.channel()
    assert len({post.chat.metadata["event_payload"]["token"] for post in posts}) == len(posts)
    digests = [post for post in posts if "newly flaky" in post]
    told = sum(int(digest.text.split()[1].replace(",", "")) for digest in digests)
    assert digests and told == len(query(world, "SELECT 1 FROM digest_items WHERE item LIKE 'flaky/%'"))
    print(KILLS, "kills;", len(runs), "reports,", len(listed), "issues,", len(posts), "posts,", len(digests), "digests")
