"""A disabled test that moves to another file."""

import pytest

from tests.support.reports import JOBS, LEAK, STEADY, failed, flaked, numbered, passed, skipped

MOVED = LEAK._replace(file="test/aot/test_memory.py")


def offers(world):
    return [post for post in world.channel() if "vanished in commit" in post]


@pytest.fixture
def muted(world):
    for case in (flaked, passed, flaked):
        world.ci(case(LEAK), passed(STEADY))
    return world


def test_one_button_carries_the_mute_and_the_history_over(muted, is_excused):
    world = muted
    world.ci(passed(MOVED), passed(STEADY), branch="topic", pr=5)
    assert offers(world) == []
    commit = world.ci(passed(MOVED), passed(STEADY))
    world.ci(passed(MOVED), passed(STEADY))
    [offer] = offers(world)
    assert commit[:8] in offer and LEAK.file in offer and MOVED.file in offer and not is_excused(failed(MOVED))

    assert "carried the disable and the history over" in world.press(offer, "Carry over")
    assert is_excused(failed(MOVED)) and not is_excused(failed(MOVED, "TypeError: new"))
    [issue] = world.open_issues
    assert MOVED.file in issue.body and "Mode: mute" in issue.body and "Platforms: rocm" in issue.body
    answer = world.start().say(f"/flaky status {LEAK.name}")
    assert "is flaky on rocm" in answer and "2 failures, 5 successes" in answer and MOVED.file in answer
    assert "Nothing changed" in world.press(offer, "Carry over")


def test_a_move_is_not_offered_until_every_shard_is_in(muted):
    def shard(number, *cases, commit=None):
        return muted.ci(*cases, on=JOBS["rocm"].replace("1, 2", f"{number}, 2"), commit=commit)

    shard(2, passed(LEAK), commit=shard(1, passed(STEADY)))
    commit = shard(1, passed(STEADY), passed(MOVED))
    shard(2, passed(LEAK), commit=commit)
    assert offers(muted) == []


def test_a_namesake_that_trunk_ran_before_is_no_move(muted):
    for tests in ([LEAK, MOVED], [LEAK], [MOVED]):
        muted.ci(*map(passed, tests), passed(STEADY))
    assert offers(muted) == []


def test_what_vanished_before_it_was_disabled_is_no_move(world):
    world.ci(passed(LEAK))
    world.ci(passed(MOVED))
    world.advance(60)
    world.say(f"/disable {LEAK.file}::{LEAK.suite}::{LEAK.name}")
    world.ci(skipped(LEAK))
    assert offers(world) == []


def test_a_move_that_was_reverted_is_not_carried_over(muted):
    muted.ci(passed(MOVED), passed(STEADY))
    muted.ci(passed(LEAK), passed(STEADY))
    assert "is back where it was" in muted.press(offers(muted)[0], "Carry over")
    assert [entry["file"] for entry in muted.get_list().json()["tests"]] == [LEAK.file]


def test_a_test_that_leaves_a_disabled_file_does_not_disable_its_new_neighbours(world, is_excused):
    staying, leaving = numbered(2)
    arrived = STEADY._replace(name=leaving.name)
    world.ci(passed(staying), passed(leaving), passed(STEADY))
    world.file_issue(f"DISABLED {staying.file}")
    world.ci(skipped(staying), passed(arrived), passed(STEADY))
    world.press(offers(world)[0], "Carry over")
    assert is_excused(failed(arrived), failed(staying)) and not is_excused(failed(STEADY))


def test_of_several_namesakes_a_person_picks_one(muted):
    other = LEAK._replace(file="test/test_other.py")
    muted.ci(passed(MOVED), passed(other), passed(STEADY))
    [offer] = offers(muted)
    muted.press(offer, "Carry over", 1)
    assert [entry["file"] for entry in muted.get_list().json()["tests"]] == [other.file]


def test_a_disabled_file_that_is_renamed_keeps_its_end(world):
    old, new = numbered(3), numbered(3, file="test/test_renamed.py")
    world.ci(*map(passed, old), passed(STEADY))
    world.press(world.say("/disable test/test_many.py for 3d"), "Disable 3 tests")
    [ends] = {entry["expires"] for entry in world.get_list().json()["tests"]}
    world.ci(*map(skipped, old), passed(STEADY))
    world.ci(*map(passed, new), passed(STEADY))
    world.press(offers(world)[0], "Carry over")
    assert [issue.title for issue in world.open_issues] == ["DISABLED test/test_renamed.py"]
    assert {entry["expires"] for entry in world.get_list().json()["tests"]} == {ends}
