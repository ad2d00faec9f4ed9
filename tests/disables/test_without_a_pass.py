"""When trunk's error stands in for a pass, and what the pull request is told."""

import json

import pytest

from tests.support.gating import gate
from tests.support.reports import LEAK, STEADY, failed, flaked, passed

SAME, ALIKE = "assert 3 == 4", "assert 7 == 4"
RUNS = {
    "P": passed(LEAK),
    "r": flaked(LEAK, SAME),  # It passed a retry.
    "f": failed(LEAK, SAME),
    "F": failed(LEAK, SAME, tries=4),
    "X": failed(LEAK, "KeyError: 'stock'", tries=4),
}


def play(world, history):
    """In a history, M is a person's mute. Returns the commits."""
    world.start("suggest_only = true")
    return [
        world.say(f"/flaky mute {LEAK.name}") if step == "M" else world.ci(RUNS[step], passed(STEADY))
        for step in history
    ]


@pytest.mark.parametrize(
    ("history", "green"),
    [
        ("PrPM", False),
        ("PrPMFP", False),  # It may have been a bad commit and its revert.
        ("PrPrPrPMFFP", False),
        ("PrPMFPFP", True),
        ("PrPMfPfP", False),  # Nothing was tried again.
        ("PrPMFPFPrPrPrP", True),
        ("PrPMFPFPrPrPrPrP", False),  # By now most of its flakes pass a retry.
        ("PrPMFPFP" + "P" * 30 + "F" * 12, False),  # It has broken since.
        ("PfM", False),
        ("PffM", True),
        ("PFM", True),
        ("PffMP", False),  # It has been fixed.
        ("PrPMFFFF", False),  # It broke under the mute.
        ("PXXMFF", False),  # It broke in a second way under the mute.
    ],
)
def test_retries_that_all_failed_are_excused_only_where_trunk_shows_that_they_prove_nothing(
    stopped, tmp_path, history, green
):
    play(stopped, history)
    assert (gate(stopped, tmp_path, failed(LEAK, SAME, tries=3), passed(STEADY)).exit_code == 0) == green
    assert gate(stopped, tmp_path, failed(LEAK, ALIKE, tries=3), passed(STEADY)).exit_code == 1


def test_a_change_is_not_blamed_while_trunk_fails_too(stopped, tmp_path):
    play(stopped, "PrPMF")
    assert "it is failing on trunk too" in gate(stopped, tmp_path, failed(LEAK, SAME, tries=3)).output


def test_only_the_jobs_own_platform_speaks_for_it(stopped, tmp_path):
    play(stopped, "PffM")
    assert "muted while it was broken, so on rocm CI excuses" in stopped.say(f"/flaky status {LEAK.name}")
    assert gate(stopped, tmp_path, failed(LEAK, SAME, tries=3), on="linux").exit_code == 1


@pytest.mark.parametrize(
    ("history", "case", "said"),
    [
        ("PrPrPM", flaked(LEAK, SAME), "It is not you: 1 known flaky"),
        ("PrPrPM", failed(LEAK, SAME, tries=4), "this change probably broke it"),
        ("PrPrPM", failed(LEAK, SAME), "Run it again to be sure: 1 like a known flake"),
        ("PrPrP", failed(LEAK, ALIKE), "Run it again to be sure: 1 like a known flake"),
        ("PrPrPMF", failed(LEAK, SAME, tries=4), "Not all of it can be explained: 1 cannot tell"),
        ("PP", flaked(LEAK, SAME), "No test has failed"),  # A new flake may be the pull request's own.
        ("PrPMFPFP", failed(LEAK, SAME, tries=2), "It is not you: 1 known flaky"),
        ("PrPMFPFP", failed(LEAK, ALIKE, tries=4), "It may be you"),
        ("Pffff", failed(LEAK, SAME), "It is not you: 1 broken on trunk"),
        ("Pffff", failed(LEAK, ALIKE), "Not all of it can be explained"),
        ("PffM", failed(LEAK, SAME), "It is not you: 1 broken on trunk"),
    ],
)
def test_a_pull_request_is_cleared_only_on_proof(stopped, history, case, said):
    play(stopped, history)
    pull = stopped.actions.open_pull("f" * 40)
    stopped.ci(case, commit="f" * 40, branch="topic", pr=pull.number, shield="gate")
    stopped.advance(15)
    assert said in stopped.say(f"/flaky why {pull.number}")
    # A job that is green gets no comment.
    assert [said in comment.body for comment in pull.comments] == [True] * ("<failure" in case)


def test_the_change_that_broke_a_test_is_never_told_that_it_is_broken_on_trunk(world):
    world.ci(passed(LEAK))
    pull = world.actions.open_pull("f" * 40)
    world.ci(failed(LEAK), commit="f" * 40, branch="topic", pr=pull.number)
    for run in range(101, 105):
        world.ci(failed(LEAK), run=run)
    assert "it failed here first" in world.say(f"/flaky why {pull.number}")
    assert "It may be you" in world.say("/flaky why run 101")
    assert "not you: 1 broken on trunk" in world.say("/flaky why run 102")


def test_a_published_list_follows_what_trunk_shows(stopped):
    def published():
        listed = json.loads(world.actions.published("lists")["disabled.json"])
        return [(record["errors"], record["excused_errors"]) for record in listed["on_trunk"]]

    world = stopped.start("publish_branch = 'lists'")
    world.ci(RUNS["F"])
    world.say(f"/flaky mute {LEAK.name}")
    world.ci(RUNS["F"])
    assert published() == [([], [["here", SAME]])]
    world.ci(RUNS["P"])
    assert published() == []
    world.ci(RUNS["r"])
    world.advance(3700)
    assert published()[0] == ([["here", SAME]], [])
