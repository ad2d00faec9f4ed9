"""Which retries a muted failure gets, and what they prove."""

import pytest

from flakeward_ci.disabled import Listed, OnTrunk, Ruling
from flakeward_ci.identity import Selector
from flakeward_ci.proof import Budget, Trial, tries_for, without_retries
from flakeward_ci.refusal import Refused

KNOWN, NEW, LONELY = ("assert 3 == 4",), ("assert 7 == 4",), ("no stock",)
MUTED = Ruling("muted", Listed(Selector("test_x"), mode="mute"))
FLAKY = OnTrunk(rate=0.05, errors=(KNOWN,))
OUTLASTING = FLAKY._replace(excused_errors=(KNOWN,))
BROKEN = OnTrunk(excused_errors=(KNOWN,), broken=True)
PASS, ABSENT = "pass", None


def play(on_trunk, error, alone, in_order, can_run_alone=True):
    """Each way always has the same outcome. Returns the tries as letters, and the reason."""
    trial, tries = Trial(MUTED, on_trunk, error), ""
    while way := trial.next_try(can_run_alone):
        tries, outcome = tries + way[0], alone if way == "alone" else in_order
        trial.note_pass(way) if outcome == PASS else trial.note_failure(way, outcome)
    return tries, trial.ruling.reason


@pytest.mark.parametrize(
    ("on_trunk", "error", "alone", "in_order", "expected"),
    [
        (FLAKY, KNOWN, PASS, KNOWN, ("a", "passed a retry")),
        (FLAKY, KNOWN, KNOWN, KNOWN, ("aaaii", "never passed")),
        (FLAKY, KNOWN, LONELY, PASS, ("aaai", "passed a retry")),
        (FLAKY, KNOWN, LONELY, KNOWN, ("aaaiii", "never passed")),
        (FLAKY, KNOWN, ABSENT, ABSENT, ("aaaiii", "not retried")),
        (FLAKY, NEW, PASS, NEW, ("iii", "never passed")),
        (FLAKY, NEW, NEW, PASS, ("i", "passed a retry")),
        (FLAKY._replace(errors=(KNOWN, ("assert 2 == 4",))), NEW, PASS, NEW, ("iii", "never passed")),
        (
            FLAKY._replace(errors=(KNOWN, ("assert 2 == 4",), ("assert 1 == 4",))),
            NEW,
            PASS,
            NEW,
            ("a", "passed a retry"),
        ),
        (FLAKY, ("A snapshot doesn't exist at a.txt, writing actual.",), PASS, PASS, ("", "wrote a snapshot")),
        (FLAKY, ("Failed: File not found in data directory, created:",), PASS, PASS, ("", "wrote a snapshot")),
        (FLAKY, ("snapshot of the disk not found",), PASS, PASS, ("i", "passed a retry")),
        (OnTrunk(), KNOWN, PASS, KNOWN, ("iiiii", "never passed")),
        (OUTLASTING, KNOWN, KNOWN, KNOWN, ("a", "outlasts retries")),
        (OUTLASTING, KNOWN, PASS, KNOWN, ("a", "passed a retry")),
        (OUTLASTING, NEW, PASS, NEW, ("iii", "never passed")),
        (BROKEN, KNOWN, PASS, PASS, ("", "broken when muted")),
        (BROKEN, KNOWN + NEW, PASS, KNOWN, ("iiiii", "never passed")),
    ],
)
def test_the_tries_and_what_they_show(on_trunk, error, alone, in_order, expected):
    assert play(on_trunk, error, alone, in_order) == expected


def test_a_runner_that_cannot_run_one_test_is_run_whole():
    assert play(FLAKY, KNOWN, PASS, KNOWN, can_run_alone=False) == ("iii", "never passed")
    assert play(OUTLASTING, KNOWN, PASS, KNOWN, can_run_alone=False) == ("", "outlasts retries")


def test_a_pass_alone_stops_counting_once_a_new_error_shows_in_order():
    trial = Trial(MUTED, FLAKY, KNOWN)
    trial.note_pass("alone")
    assert trial.ruling.excused
    trial.note_failure("in order", NEW)
    assert not trial.ruling.excused and trial.next_try(True) == "in order"


@pytest.mark.parametrize(("rate", "tries"), [(None, 5), (0.001, 3), (0.09, 3), (0.11, 4), (0.3, 6), (0.5, 10), (1, 10)])
def test_a_more_frequent_flake_gets_more_tries(rate, tries):
    assert tries_for(rate) == tries


@pytest.mark.parametrize(
    ("listed", "on_trunk", "error", "tries", "reason"),
    [
        ("muted", FLAKY, NEW, 1, "muted"),
        ("muted", FLAKY, KNOWN, 2, "never passed"),
        ("muted", OUTLASTING, KNOWN, 3, "outlasts retries"),
        ("other error", FLAKY, NEW, 1, "other error"),
        ("broken", OUTLASTING, KNOWN, 3, "broken"),
        ("skipped", FLAKY, NEW, 3, "skipped"),
    ],
)
def test_where_nothing_can_be_run_again(listed, on_trunk, error, tries, reason):
    assert without_retries(Ruling(listed, MUTED.entry), on_trunk, error, tries).reason == reason


def test_the_budget_allows_a_first_try_of_each_way_and_then_what_fits():
    budget, trials = Budget({"FLAKEWARD_RETRY_SECONDS": "100"}), [Trial(MUTED, FLAKY, KNOWN)]
    budget.spend("alone", 50)
    assert budget.next_way(trials, True) == "alone"
    budget.spend("alone", 26)
    assert budget.next_way(trials, True) == "in order"
    budget.spend("in order", 13)
    assert budget.next_way(trials, True) is None
    with pytest.raises(Refused, match="whole number of seconds"):
        Budget({"FLAKEWARD_RETRY_SECONDS": "10m"})
