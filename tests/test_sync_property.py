"""Whatever happens, in whatever order, both sides end in one state."""

import os
import random
from collections import Counter

import pytest

from bot.demo.stage import MAINTAINER
from bot.demo.standin import Fault
from bot.rules.issue_format.fields import find_marker
from bot.rules.issue_format.markdown import read_lines
from tests.support.reports import numbered, passed

TESTS = numbered(3)
SEEDS = range(int(os.environ.get("SYNC_SEEDS", "6")))


def one_event(world, chance):
    test, issues = chance.choice(TESTS), world.repo.issues
    platforms = ", ".join(chance.sample(["rocm", "win", "mac"], chance.randrange(3)))
    issue = chance.choice(issues) if issues else None
    kind = chance.choice(
        ["slack"] * 5 + ["open", "edit", "state", "retitle", "remove", "fault", "fault", "hooks", "time"]
    )
    if kind == "slack":
        verb = chance.choice(["/disable", "/disable", "/enable", "/flaky mute"])
        world.user().type(f"{verb} {test.name} on {platforms or 'all'}")
    elif kind == "fault":
        status, landed = chance.choice([(500, False), (502, True), (504, True), (429, False)])
        pattern = chance.choice(["POST .*issues$", "POST .*comments", "PATCH", "GET .*issues", "permission"])
        world.github.faults.append(Fault(pattern, status, chance.randint(1, 2), landed))
    elif kind == "hooks":
        waiting = world.github.webhooks
        waiting[:] = chance.choices(waiting, k=chance.randrange(len(waiting) + 2)) if waiting else []
        world.github.deliver_webhooks(world.http, world.url)
    elif kind == "time":
        world.advance(chance.choice([2, 100]))
    else:
        with world.github.lock:
            change_on_github(world.repo, kind, issue, test, platforms, chance)
    if chance.random() < 0.6:
        world.settle()


def change_on_github(repo, kind, issue, test, platforms, chance):
    if kind == "open" or not issue:
        repo.open_issue(
            f"DISABLED {test.label}", f"Platforms: {platforms}", chance.choice([MAINTAINER] * 3 + ["stranger"])
        )
    elif kind == "edit":
        rest = issue.body.partition("\n")[2]
        repo.edit(issue.number, body=f"Platforms: {chance.choice([platforms] * 4 + ['rcom'])}\n{rest}")
    elif kind == "state":
        repo.set_state(issue.number, "open" if issue.state == "closed" else "closed", MAINTAINER)
    elif kind == "retitle":
        repo.edit(issue.number, title=chance.choice([f"DISABLED {test.label}", "Solved"]))
    else:
        repo.remove(issue.number, chance.choice(["deleted", "transferred"]))


@pytest.mark.parametrize("seed", SEEDS)
def test_both_sides_agree_in_the_end(world, seed):
    chance = random.Random(seed)
    world.ci(*map(passed, TESTS))
    world.webhooks_arrive = False
    for _ in range(50):
        one_event(world, chance)
    world.github.faults.clear()
    world.drain()
    world.drain()

    ours = world.get_list().json()["tests"]
    tokens = Counter(find_marker(list(read_lines(issue.body)))[0].token for issue in world.repo.issues)
    assert all(count == 1 for token, count in tokens.items() if token), "an issue was filed twice"
    assert len({(test["name"], test["mode"]) for test in ours}) == len(ours), "duplicates were not merged"
    for issue in world.repo.issues:
        marks = [comment.body.rpartition("<!--")[2] for comment in issue.comments]
        assert len(set(marks)) == len(marks), "a comment was made twice"

    world.wipe()
    assert sorted(map(str, world.start().get_list().json()["tests"])) == sorted(map(str, ours))
