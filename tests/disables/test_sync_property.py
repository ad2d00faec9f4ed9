"""Whatever happens, in whatever order, both sides end in one state."""

import os
import random
import re
from collections import Counter

import pytest

from bot.demo.stage import MAINTAINER
from bot.demo.standin import Fault
from bot.rules.issue_format.fields import find_marker
from bot.rules.issue_format.markdown import read_lines
from tests.support.reports import numbered, passed

# Either side may win a race, so only a test that nobody touches on GitHub has one right ending.
*TESTS, SLACK_ONLY = numbered(4)
PLATFORMS = ["rocm", "win", "mac"]
SEEDS = range(int(os.environ.get("SYNC_SEEDS", "6")))


def one_event(world, chance):
    test, issues = chance.choice(TESTS), [issue for issue in world.repo.issues if SLACK_ONLY.name not in issue.title]
    platforms = ", ".join(chance.sample(PLATFORMS, chance.randrange(3)))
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


def toggle_twice(world, chance, wanted):
    """Changes SLACK_ONLY, and again while GitHub takes the first change. Keeps `wanted` as it should then be."""
    commands = []
    for platform in chance.sample(PLATFORMS, 2):
        commands.append(f"/{'enable' if platform in wanted else 'disable'} {SLACK_ONLY.name} on {platform}")
        wanted ^= {platform}
    world.say_during_a_write(*commands)


def shown_on_github(world):
    """Each open issue's test and platforms as a person reads them, not as the bot's parser does."""
    shown = {}
    for issue in world.open_issues:
        platforms = re.findall(r"\w+", " ".join(re.findall(r"^Platforms:(.*)", issue.body, re.MULTILINE)))
        if issue.title.startswith("DISABLED") and issue.author != "stranger" and "rcom" not in platforms:
            shown[issue.number] = issue.title.split()[1], sorted(set(platforms) - {"all"})
    return shown


@pytest.mark.parametrize("seed", SEEDS)
def test_both_sides_agree_in_the_end(world, seed):
    chance = random.Random(seed)
    world.ci(*map(passed, [*TESTS, SLACK_ONLY]))
    world.webhooks_arrive = False
    wanted = set()
    for step in range(50):
        if step % 10 == 0:
            toggle_twice(world, chance, wanted)
        one_event(world, chance)
    world.github.faults.clear()
    world.drain()
    world.drain()

    ours = world.get_list().json()["tests"]
    assert {test["issue"]: (test["name"], test["platforms"]) for test in ours} == shown_on_github(world)
    assert world.disabled().get(SLACK_ONLY.name) == (sorted(wanted) or None), "a change from Slack was lost"
    tokens = Counter(find_marker(list(read_lines(issue.body)))[0].token for issue in world.repo.issues)
    assert all(count == 1 for token, count in tokens.items() if token), "an issue was filed twice"
    assert len({(test["name"], test["mode"]) for test in ours}) == len(ours), "duplicates were not merged"
    for issue in world.repo.issues:
        marks = [comment.body.rpartition("<!--")[2] for comment in issue.comments]
        assert len(set(marks)) == len(marks), "a comment was made twice"

    world.wipe()
    # Whether a person's spelling is trunk's own is learnt from the next report.
    rebuilt = world.start().get_list().json()["tests"]
    assert sorted(str(entry | {"exact": None}) for entry in rebuilt) == sorted(str(e | {"exact": None}) for e in ours)
