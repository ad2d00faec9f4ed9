"""`/disable` and `/enable`."""

import threading

import pytest

from bot.demo.stage import USER
from bot.demo.standin import Fault
from bot.rules.durations import DAY
from flakeward_ci.identity import Test
from tests.support.reports import LEAK, STEADY, flaked, passed


@pytest.fixture
def world(world):
    for platform in ("linux", "rocm", "win"):
        world.ci(passed(LEAK), passed(STEADY), on=platform)
    return world


def test_a_partial_name_offers_tests_and_changes_nothing(world):
    offer = world.say("/disable test_mem_leak on rocm because it leaks")
    assert LEAK.name in offer and "[Disable anyway on rocm]" in offer
    assert world.disabled() == {}
    assert "Why: it leaks" in world.press(offer, "Disable on rocm")
    assert world.disabled() == {LEAK.name: ["rocm"]}


def test_an_unseen_test_can_be_disabled_anyway(world):
    done = world.press(world.say("/disable test_new (__main__.TestNew)"), "Disable anyway")
    assert "No report has held test_new" in done
    assert world.repo.issues[0].title == "DISABLED test_new (__main__.TestNew)"


def test_an_ambiguous_name_asks_which(world):
    twin = Test(LEAK.name, "TestOther", "test/test_other.py")
    world.ci(flaked(twin))
    offer = world.say(f"/disable {LEAK.name}")
    assert "fits 2 tests" in offer and world.disabled() == {}
    world.press(offer, "Disable", index=0)
    assert [test["suite"] for test in world.get_list().json()["tests"]] == ["TestOther"]


@pytest.mark.parametrize(
    ("clauses", "cause"),
    [
        ("on rcom", 'Did you mean "rocm"'),
        ("on rocm, wn", 'Did you mean "win"'),
        ("on all but win", "not a platform"),
        ("on", "Name a platform"),
        ("for 3x", "not a length of time"),
        ("for 9999d", "a minute to a year"),
    ],
)
def test_a_bad_clause_changes_nothing(world, clauses, cause):
    assert cause in world.say(f"/disable {LEAK.name} {clauses}")
    assert world.disabled() == {} and world.repo.issues == [] and world.channel() == []


def test_platforms_add_up_in_one_issue(world):
    world.say(f"/disable {LEAK.name} on rocm")
    assert "It is skipped on rocm and win" in world.say(f"/disable {LEAK.name} on windows")
    assert "already disabled" in world.say(f"/disable {LEAK.name} on win")
    [issue] = world.repo.issues
    assert issue.body.startswith("Platforms: rocm, win\n")


def test_enabling_one_platform_of_all_lists_the_rest(world):
    world.say(f"/disable {LEAK.name}")
    answer = world.say(f"/enable {LEAK.name} on rocm")
    assert "Still skipped on rocm, because linux is listed" in answer
    assert world.repo.issues[0].body.startswith("Platforms: asan, dynamo, inductor, linux, mac, slow, win, xpu\n")


def test_removing_the_last_platform_closes_the_issue(world):
    world.say(f"/disable {LEAK.name} on rocm and win")
    world.say(f"/enable {LEAK.name} on win")
    assert world.disabled() == {LEAK.name: ["rocm"]}
    world.say(f"/enable {LEAK.name} on rocm")
    assert world.disabled() == {} and world.open_issues == []


def test_it_says_when_no_platform_runs_the_test(world):
    assert "No platform runs this test" not in world.say(f"/disable {LEAK.name} on linux")
    assert "No platform runs this test" in world.say(f"/disable {LEAK.name} on win")


def test_it_says_when_the_test_never_ran_on_that_platform(world):
    assert "No report shows it running on xpu" in world.say(f"/disable {LEAK.name} on xpu")


def test_it_says_when_ci_does_not_read_the_list(world):
    assert "No CI job has read the disabled list" in world.say(f"/disable {LEAK.name}")
    world.get_list()
    assert "No CI job has read" not in world.say(f"/disable {STEADY.name}")


def test_other_terms_get_their_own_issue(world):
    world.say(f"/flaky mute {LEAK.name} on rocm")
    world.say(f"/disable {LEAK.name} on win for 3d")
    muted, timed = world.repo.issues
    assert "Mode: mute" in muted.body and "Expires" not in muted.body and "Expires: " in timed.body
    world.advance(3 * DAY + 60)
    assert world.disabled() == {LEAK.name: ["rocm"]} and timed.state == "closed"


def test_a_mute_replaces_a_skip_unless_a_wider_skip_covers_it(world):
    world.say(f"/disable {LEAK.name} on rocm")
    world.say(f"/flaky mute {LEAK.name} on rocm")
    assert [test["mode"] for test in world.get_list().json()["tests"]] == ["mute"]
    world.say(f"/disable {STEADY.name} on linux")
    assert "Still skipped on rocm, because linux is listed" in world.say(f"/flaky mute {STEADY.name} on rocm")


def test_undo_restores_what_was_there(world):
    world.say(f"/flaky mute {LEAK.name} on rocm for 2d")
    before = world.get_list().json()
    for command in (f"/disable {LEAK.name}", f"/enable {LEAK.name}"):
        world.say(command)
        world.press(world.last_post, "Undo")
        assert world.get_list().json() == before


def test_undo_never_reverts_a_later_change(world):
    world.say(f"/disable {LEAK.name} on rocm")
    first = world.last_post
    world.say(f"/disable {LEAK.name} on win")
    assert "changed again since" in world.press(first, "Undo")
    assert world.disabled() == {LEAK.name: ["rocm", "win"]}


def test_every_change_is_audited(world):
    world.say(f"/disable {LEAK.name} on rocm because the driver leaks")
    world.set_issue(1, "closed")
    newer, older = world.say("/flaky log").text.splitlines()[1:3]
    assert "maintainer (on GitHub) enabled" in newer and " UTC" in newer
    assert f"@{USER} disabled" in older and "the driver leaks" in older


@pytest.mark.parametrize("flags", [{"is_restricted": True}, {"is_ultra_restricted": True}, {"team_id": "T0ELSE"}])
def test_guests_and_outsiders_can_neither_act_nor_read(world, flags):
    world.slack.add_user("U0GUEST", "guest", **flags)
    world.say(f"/disable {STEADY.name}")
    for answer in (
        world.say(f"/disable {LEAK.name}", user="U0GUEST"),
        world.say(f"/flaky status {LEAK.name}", user="U0GUEST"),
        world.press(world.last_post, "Undo", user="U0GUEST"),
    ):
        assert "Only full members" in answer
    assert world.disabled() == {STEADY.name: []}


def test_a_slow_github_delays_nothing_but_the_issue(world):
    answering = threading.Event()
    world.github.faults.append(Fault("", times=99, until=answering))
    for test in (LEAK, STEADY):
        world.user().type(f"/disable {test.name} on rocm")
    world.wait_for(lambda: len(world.channel()) == 2)
    assert world.disabled().keys() == {LEAK.name, STEADY.name} and "filing the issue" in world.last_post
    answering.set()
    world.settle()
    assert len(world.open_issues) == 2 and "/issues/2>" in world.last_post


def test_an_acknowledged_command_outlives_a_restart(world):
    world.slack.faults.append(Fault("users.info", times=99))
    world.say(f"/disable {LEAK.name}")
    assert world.disabled() == {}
    world.slack.faults.clear()
    world.start().drain()
    assert world.disabled() == {LEAK.name: []}
