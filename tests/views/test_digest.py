from datetime import UTC, datetime, time

import pytest

from bot.rules.durations import DAY, HOUR
from bot.rules.schedule import DAY_NAMES, latest_period
from tests.support.reports import LEAK, STEADY, failed, flaked, numbered, passed, skipped


def digests(world, channel="C0FLAKY"):
    return [post for post in world.channel(channel) if post.blocks[0]["type"] == "header"]


def next_digest(world):
    """Goes a day on, with CI still running. Gives that day's digest, if there is one."""
    before = len(digests(world))
    world.clock.sleep(DAY)
    world.ci(passed(STEADY), on="linux")
    world.poll()
    return next(iter(digests(world)[before:]), None)


def test_nothing_is_new_twice_and_no_news_sends_nothing(world):
    world.ci(flaked(LEAK))
    assert LEAK.name in world.say("/flaky digest")
    assert "1 newly flaky" in next_digest(world)
    world.ci(flaked(LEAK))
    assert next_digest(world) is None and "No news" in world.say("/flaky digest")


def test_the_worst_come_first_and_one_cause_is_told_once(world):
    together = numbered(3)
    world.ci(*(flaked(test, "OSError: port 80") for test in together), flaked(LEAK))
    world.ci(flaked(LEAK))
    digest = next_digest(world)
    assert digest.text.index(LEAK.name) < digest.text.index("3 tests are flaky on rocm with one error, OSError: port #")
    assert "4 flaky and 0 disabled in all; 4 turned flaky this week, 0 the week before" in digest
    world.press(digest, "Mute 3 on rocm")
    assert len(world.disabled()) == 3


def test_500_new_flakes_are_one_readable_message(world):
    tests = numbered(500)
    for start in range(0, 500, 4):
        world.ci(
            *(flaked(test, f"{chr(0x4E00 + start + n)}Error: no") for n, test in enumerate(tests[start : start + 4]))
        )
    digest = next_digest(world)
    assert "500 newly flaky" in digest and "494 more causes" in digest and len(digest.text) < 2500
    assert next_digest(world) is None


def test_the_other_sections_in_their_order(world):
    broken, ready, expiring, old, hidden = numbered(5)
    world.ci(*map(passed, [broken, ready, expiring, old, hidden]), flaked(LEAK))
    world.say(f"/disable {old.name}")
    world.press(next_digest(world), "Snooze")
    world.clock.sleep(6 * DAY)
    assert world.ci(flaked(LEAK)) and "Came back" not in world.say("/flaky digest")
    world.clock.sleep(24 * DAY)

    world.say(f"/disable {ready.name} on rocm")
    world.say(f"/disable {expiring.name} for 2d")
    world.ci(*[passed(ready)] * 200, isolated=True)
    world.ci(passed(hidden), on="win")
    for _ in range(4):
        world.ci(failed(broken), skipped(hidden, "until triage"), flaked(LEAK))
    text = world.say("/flaky digest").text
    sections = {"Broken": broken, "Came back": LEAK, "Ready to enable": ready, "Expiring within two days": expiring}
    sections |= {"Long disabled": old, "Newly skipped in source": hidden}
    places = [text.index(mark) for heading, test in sections.items() for mark in (f"{heading}\n", test.name)]
    assert places == sorted(places) and "passed 200 isolated reruns" in text and "for 31 days" in text
    assert "Broken" in next_digest(world) and next_digest(world) is None


def test_it_speaks_up_once_when_reports_stop(world):
    for _ in range(3):
        assert next_digest(world) is None
    for _ in range(4):
        world.advance(DAY)
    [digest] = digests(world)
    assert "No report has arrived for 2 days" in digest


def test_tests_are_routed_to_their_owners_channels(stopped):
    stopped.slack.add_channel("C0COMP", "compiler")
    stopped.repo.files["CODEOWNERS"] = "/test/functorch/ @acme/compiler"
    own = 'channel = "#compiler"\nowners = ["@acme/compiler"]\nat = "23:00"\ntimezone = "Asia/Tokyo"'
    world = stopped.start(f"[[digests]]\n[[digests]]\n{own}")
    world.ci(flaked(LEAK), flaked(STEADY, "OSError: x"))
    world.advance(3 * HOUR)
    [theirs], ours = digests(world, "C0COMP"), digests(world)
    assert LEAK.name in theirs and STEADY.name not in theirs and ours == []
    digest = next_digest(world)
    assert STEADY.name in digest and LEAK.name not in digest


def test_it_is_sent_once_across_downtime_restarts_and_a_clock_set_back(world):
    world.ci(flaked(LEAK))
    world.stop_bot()
    world.clock.sleep(3 * DAY)
    world.start().ci(flaked(STEADY))
    world.start().advance(-DAY)
    world.advance(DAY)
    assert len(digests(world)) == 1


@pytest.mark.parametrize(("day", "at"), [("2027-03-28", time(2, 30)), ("2027-10-31", time(2, 30))])
def test_a_skipped_or_repeated_hour_gives_one_digest(day, at):
    start = datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp() - 6 * HOUR
    periods = [latest_period(at, DAY_NAMES, "Europe/Berlin", start + minutes * 60) for minutes in range(0, 1200, 10)]
    assert periods == sorted(periods) and len(set(periods)) == 2 and periods[-1] == day


def test_days_are_named():
    sunday = datetime(2027, 1, 3, 12, tzinfo=UTC).timestamp()
    assert latest_period(time(9), ("mon", "fri"), "UTC", sunday) == "2027-01-01"
