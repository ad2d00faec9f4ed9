"""Times every answer of the real process, idle and while uploads saturate it.

Usage: python -m benchmarks.answers RESULTS [SEED [FOLDER]]. A folder keeps the database for another run.
"""

import itertools
import math
import os
import random
import shutil
import sys
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

from benchmarks import corpus, history
from bot.core.context import Bot
from bot.core.settings import load_settings
from bot.demo.stage import MAINTAINER, USER
from storage.database import Store
from tests.support.process import BotProcess
from tests.support.world import Seen, World

ROUNDS = int(os.environ.get("ROUNDS", "100"))
LOAD_SECONDS = 40


class Visitor:
    """A person in Slack, with a stopwatch that stops when the whole answer has reached the stand-in."""

    def __init__(self, world, tests, seed):
        self.world, self.user, self.chance, self.tests = world, world.user(), random.Random(seed), tests
        self.times = defaultdict(list)

    @contextmanager
    def timing(self, what):
        began = time.perf_counter()
        yield
        self.times[what].append((time.perf_counter() - began) * 1000)

    def answer(self, what, action):
        slack = self.world.slack
        with slack.lock:
            slack.chats[:] = slack.chats[-50:]
            before, home = {id(chat): chat.blocks for chat in slack.chats}, slack.homes.get(USER)
        with self.timing(what):
            with self.timing("acknowledgement"):
                action()
            while True:
                new = [chat for chat in slack.chats[-60:] if chat.only_for and before.get(id(chat)) is not chat.blocks]
                if new or slack.homes.get(USER) is not home:
                    break
                time.sleep(0.001)
        seen = Seen(new[-1].blocks, new[-1]) if new else None
        assert not seen or "hit a fault" not in seen, what
        return seen

    def type(self, what, text):
        return self.answer(what, lambda: self.user.type(text))

    def one_of_each(self):
        test, flaky = self.chance.choice(self.chance.choice(self.tests)), self.chance.choice(self.tests)[100]
        whole = f"{test.file}::{test.suite}::{test.name}"
        at = self.chance.randrange(6, len(test.name) - 1)
        slip = test.name[:at] + test.name[at + 1] + test.name[at] + test.name[at + 2 :]
        self.type("status", f"/flaky status {flaky.file}::{flaky.suite}::{flaky.name}")
        self.type("search, part of a name", f"/flaky status {test.name[at - 5 : at + 15]}")
        self.type("search, with a typo", f"/flaky status {slip}")
        self.type("search, pattern", f"/disable *{test.name.split('_')[-3]}_cuda_int8*")
        with self.timing("/disable until the list has it"):
            done = self.type("/disable", f"/disable {whole} on rocm")
            assert test.name in self.world.get_list(platforms="rocm").text
        if "[Undo]" in done:
            self.answer("button", lambda: self.user.press(done.button("Undo"), done.chat))
        self.type("/enable", f"/enable {whole}")
        for command in ("list", "list mine", "top", "top @acme/optim", "log", "skips", "help", "why run 3"):
            self.type(command.removesuffix(" run 3"), f"/flaky {command}")
        self.answer("App Home", self.user.open_home)
        with self.timing("/api/disabled"):
            self.world.get_list(platforms="rocm")

    def report(self, heading):
        print(heading)
        for what, times in self.times.items():
            times.sort()
            p99 = times[math.ceil(len(times) * 0.99) - 1]
            print(f"  {what}: median {median(times):.0f}, p99 {p99:.0f}, most {times[-1]:.0f} ms")
        self.times.clear()


def prepare(world, plan, kept):
    settings = load_settings(world.environ)
    if not kept.exists():
        with closing(Store(kept)) as db:
            print(f"stored {history.build(Bot(settings, db).repo(), plan):,} results")
    shutil.copy(kept, settings.database)
    suites, chance = plan.suites(), random.Random(plan.seed)
    for test in chance.sample([suite[n] for suite in suites for n in range(0, 500, 100)], plan.issues):
        body = f"Platforms: {chance.choice(history.PLATFORMS)}\nMode: mute\n\nTest file path: `{test.file}`"
        world.repo.open_issue(f"DISABLED {test.label}", body, MAINTAINER)
    world.repo.files["CODEOWNERS"] = "".join(f"/test/{area}/ @acme/{area}\n" for area in corpus.AREAS)
    world.github.keeps_exchanges = world.slack.keeps_exchanges = False
    print(f"{plan.tests:,} tests, {plan.issues:,} issues, {settings.database.stat().st_size / 1e6:.0f} MB on disk")
    return suites


def saturate(world, visitor, configs, seed):
    chance, numbers, stop = random.Random(seed), itertools.count(), threading.Event()
    shards = [(name, group[at : at + 40]) for name, group in configs[::3] for at in range(0, len(group), 40)][:40]
    bodies = [(name, corpus.junit([t for suite in shard for t in suite], chance, 0.0002)) for name, shard in shards]

    def upload():
        commit, shard = divmod(next(numbers), len(bodies))
        name, body = bodies[shard]
        world.upload(body, commit=f"f{commit:039}", branch="main", job=name, run=f"load-{commit}").raise_for_status()

    for _ in range(len(bodies) + 20):
        with visitor.timing("one more report, with its verdicts"):
            upload()
    del visitor.times["one more report, with its verdicts"][: len(bodies)]  # The first meet a cold process.
    visitor.report("idle:")

    def client():
        while not stop.is_set():
            upload()

    with ThreadPoolExecutor(8) as pool:
        began, first = time.monotonic(), next(numbers)
        clients = [pool.submit(client) for _ in range(8)]
        try:
            while time.monotonic() - began < LOAD_SECONDS:
                visitor.one_of_each()
        finally:
            stop.set()
        for finished in clients:
            finished.result()
    rate = (next(numbers) - first - 1) * history.SHARD / (time.monotonic() - began)
    visitor.report(f"while 8 clients upload {rate:,.0f} results a second:")


def main(results, seed="1", folder=None):
    plan = history.Plan(int(float(results)), int(seed))
    with tempfile.TemporaryDirectory() as temporary, closing(World(Path(temporary))) as world:
        bot = BotProcess(world)
        suites = prepare(world, plan, Path(folder or temporary) / f"{plan.results}-{seed}.kept")
        bot.start().stop()  # The first start reads the issues from GitHub.
        began = time.perf_counter()
        try:
            bot.start()
            print(f"ready in {time.perf_counter() - began:.1f} s")
            time.sleep(5)
            visitor = Visitor(world, suites, plan.seed)
            for number in range(ROUNDS):
                visitor.one_of_each()
                if number % 10 == 0:
                    visitor.type("digest", "/flaky digest")
                    visitor.type("doctor", "/flaky doctor")
            saturate(world, visitor, plan.configs(suites), plan.seed)
            print(f"peak memory {bot.peak_megabytes():.0f} MB")
        finally:
            bot.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
