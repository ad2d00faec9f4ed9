"""The gate, the pull request's comment, receipts and status agree on whether a failure is excused."""

import pytest

from tests.support.gating import gate
from tests.support.reports import LEAK, STEADY, failed, flaked, passed


def no_such(user):
    return f"KeyError: no such user {user}"


def flake_with(world, *errors):
    world.get_list()
    for error in errors:
        world.ci(flaked(LEAK, error), passed(STEADY))
        world.ci(passed(LEAK), passed(STEADY))


@pytest.mark.parametrize(
    ("on_trunk", "error", "excused"),
    [
        (["alice", "bob"], no_such("carol"), True),
        (["alice", "bob"], "KeyError: no such table carol", False),
        (["alice", "bob"], "TypeError: no such user carol", False),
        (["alice", "alice"], no_such("carol"), False),
        (["alice", "alice", "alice", "bob"], no_such("carol"), True),
    ],
)
def test_only_what_varies_on_trunk_may_differ(world, tmp_path, on_trunk, error, excused):
    flake_with(world, *map(no_such, on_trunk))
    assert (gate(world, tmp_path, failed(LEAK, error)).exit_code == 0) == excused

    pull = world.actions.open_pull("f" * 40)
    world.ci(failed(LEAK, error), commit="f" * 40, branch="topic", pr=pull.number, shield="gate")
    world.advance(15)
    assert ("no retry has shown that this was a flake" in pull.comments[0].body) == excused
    assert ("not for this error" in pull.comments[0].body) != excused


def test_slack_says_what_a_mute_excuses(world):
    flake_with(world, no_such("alice"), no_such("alice"))
    assert "green only if it then passes" in world.say(f"/flaky status {LEAK.name}")
    assert "green only if it then passes" in world.say(f"/flaky mute {STEADY.name}")


def test_a_failure_that_only_the_list_excuses_is_not_blamed_on_the_pull_request_or_on_trunk(world):
    world.ci(passed(LEAK))
    world.say(f"/disable {LEAK.name}")
    pull = world.actions.open_pull("f" * 40)
    world.ci(failed(LEAK), commit="f" * 40, branch="topic", pr=pull.number, shield="gate")
    answer = world.say(f"/flaky why {pull.number}")
    assert "Each failure is excused: 1 disabled" in answer and "It is not you" not in answer


@pytest.mark.parametrize(
    ("damage", "said"), [('"version":2', "from a newer flakeward"), ('"version":1,"tests":[{}]', "lacks or misstates")]
)
def test_a_list_that_cannot_be_understood_excuses_nothing(world, cli, tmp_path, damage, said):
    flake_with(world, no_such("alice"), no_such("alice"))
    (tmp_path / "list.json").write_text(f"{world.get_list().text[:-1]},{damage}}}")
    (tmp_path / "r.xml").write_text(f"<testsuite>{failed(LEAK, no_such('alice'))}</testsuite>")
    environ = {"FLAKEWARD_LIST": "list.json", "FLAKEWARD_CACHE": "cache"}
    done = cli("gate", "r.xml", "--platforms", "rocm", env=environ)
    assert done.exit_code == 1 and said in done.output
