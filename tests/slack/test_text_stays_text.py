"""No test name, error or reason can break a limit, ping anyone or become a link, in Slack or on GitHub."""

import os
import random
import re

import pytest
from markdown_it import MarkdownIt

from bot.demo.stage import USER
from bot.rules.durations import DAY
from flakeward_ci.identity import Test
from tests.support.reports import failed, flaked, numbered, passed, skipped

BAIT = [
    "<!channel>",
    "<@U0EVIL>",
    "@here",
    "@evil",
    "<https://evil.example|x>",
    "https://evil.example",
    "www.evil.example",
]
BAIT += [
    "[x](https://evil.example)",
    "<img src=evil>",
    "`",
    "```",
    "*",
    "_",
    "&amp;",
    "\n",
    "\n\n",
    "-->",
    "😀",
    "\u202e",
    " ",
]


def nasty(chance, longest):
    pieces = chance.choices(BAIT, k=chance.randint(1, 8))
    return ("x" + "".join(pieces) * chance.choice([1, 1, 400]))[:longest] + "x"


def walk(item):
    if isinstance(item, dict):
        yield item
        item = list(item.values())
    for child in item if isinstance(item, list) else ():
        yield from walk(child)


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEXT_SEEDS", "5"))))
def test_on_every_screen(world, seed):
    chance = random.Random(seed)
    tests = [Test(f"t{n}{nasty(chance, 9000)}", nasty(chance, 500), nasty(chance, 300) + ".py") for n in range(14)]
    tests[0] = tests[0]._replace(name="t0" + nasty(chance, 200).replace("\n", ""))
    job, error = "rocm " + nasty(chance, 1500), nasty(chance, 20_000)
    world.get_list()
    world.ci(*map(passed, tests), on="win")
    for number in range(3):
        world.ci(
            *map(passed, tests[1:]), failed(tests[0], error, tries=3), on=job, commit=f"{number}{nasty(chance, 40)}"
        )
        world.ci(
            *(flaked(test, error) for test in tests[1:7]), skipped(tests[7], error), *map(passed, numbered(9)), on=job
        )
    world.ci(*(failed(test, error) for test in tests), on=job, pr=world.actions.open_pull("f" * 40).number)
    world.say(f"/disable {tests[0].name} for 1d because {nasty(chance, 3000)}")
    world.press(world.say(f"/disable job {job}x"), "Disable anyway")
    world.file_issue(f"DISABLED {tests[8].label}"[:256], f"Platforms: {nasty(chance, 300)}\nMode: {nasty(chance, 99)}")
    world.advance(0.9 * DAY)
    for command in (
        "list",
        "top",
        "log",
        "skips",
        "digest",
        "doctor",
        f"status {tests[0].name}",
        "status t1",
        "why 2",
        "why 1",
    ):
        world.say(f"/flaky {command}")
    world.press(world.say("/flaky top"), "Status")
    world.say("/disable t*")
    world.say(f"/flaky {nasty(chance, 3000)}")
    world.say("/disable")
    world.user().search("test", "t1")
    world.point_at(text=tests[0].name)
    world.home()

    assert len(world.slack.chats) > 15 and world.slack.refused_blocks == []
    for item in walk([world.slack.homes, world.slack.modals, *(chat.blocks for chat in world.slack.chats)]):
        assert item.get("type") not in ("mrkdwn", "markdown", "broadcast", "usergroup")
        assert "evil" not in item.get("url", "") and item.get("user_id", USER) == USER
    for chat in world.slack.chats:
        assert not re.search(r"[<>]|@\w|://|www\.", chat.text)

    written = [issue.body for issue in world.repo.issues if issue.author == "flakeward-bot"]
    written += [comment.body for issue in world.repo.all_issues.values() for comment in issue.comments]
    assert len(written) > 5
    for body in written:
        outside_code = re.sub(r"<code.*?</code>|<!--.*?-->", "", MarkdownIt().render(body), flags=re.DOTALL)
        assert not re.search(r"@evil|@here|evil\.example|<img", outside_code), outside_code[:2000]
