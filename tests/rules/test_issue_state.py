"""Whose issue counts, and what counts while edits are on their way to GitHub."""

import pytest
from msgspec.structs import replace

from bot.rules.disables.issue import Issue, Obedience, OnGitHub, Waiting
from bot.rules.disables.listing import Edit, Listing
from tests.rules.disables import MUTE, UNIVERSE, issue, selector
from tests.rules.histories import ERROR, NOW, START

X = selector("test_x")
ON_WIN = issue("test_x", "win")
ADD_MAC, ADD_LINUX = Edit(X, ("win",), ("mac", "win")), Edit(X, ("mac", "win"), UNIVERSE)
ENABLE = Edit(X, ("win",), None)


def pending(*edits, start=ON_WIN):
    """The audit entries' ids count from 1."""
    for change_id, edit in enumerate(edits, 1):
        start = start.edited(edit, UNIVERSE).changed(NOW, change_id)
    return start


@pytest.mark.parametrize("is_open", [True, False])
@pytest.mark.parametrize("standing", ["trusted", "unconfirmed", "stranger", "gone"])
def test_only_an_open_and_trusted_issue_counts(standing, is_open):
    read = issue("test_x", terms=MUTE, errors=(ERROR,), open=is_open, standing=standing).github
    assert read.granted == (read.written if is_open and standing == "trusted" else Listing(terms=MUTE))


@pytest.mark.parametrize(("is_open", "scope"), [(True, ("win",)), (False, None)])
def test_a_confirmation_is_for_what_an_open_issue_says_now(is_open, scope):
    confirmed = issue("test_x", "win", standing="unconfirmed", open=is_open).confirmed(NOW)
    assert (confirmed.listing.scope_of(X), confirmed.changed_at) == (scope, NOW)
    assert confirmed.github.confirmed == ON_WIN.listing.fingerprint


@pytest.mark.parametrize("confirmed", [True, False])
def test_our_own_edit_keeps_a_confirmation_but_gives_none(confirmed):
    pushed = pending(ADD_MAC, start=ON_WIN.confirmed(NOW) if confirmed else ON_WIN)
    landed = pushed.landed(pushed.waiting, pushed.listing)
    assert landed.github.confirmed == (pushed.listing.fingerprint if confirmed else "")


@pytest.mark.parametrize(
    ("now_on_github", "edits", "scope"),
    [
        (ON_WIN, (), ("win",)),
        (ON_WIN, (ADD_MAC,), ("mac", "win")),
        (ON_WIN, (ENABLE,), None),
        (issue("test_x", "linux"), (ADD_MAC,), ("linux", "mac")),
        (issue("test_x"), (ENABLE,), ("linux", "mac")),
        (issue("test_x", "win", open=False), (), None),
        (issue("test_x", standing="stranger"), (), None),
        # A waiting edit lends a stranger's text no authority.
        (issue("test_x", standing="stranger"), (ADD_MAC,), ("mac",)),
    ],
)
def test_waiting_edits_are_laid_over_what_github_grants(now_on_github, edits, scope):
    read = pending(ADD_MAC).read_anew(now_on_github.github, "tests", False).rebased(edits, UNIVERSE)
    assert read.listing.scope_of(X) == scope
    assert read.waiting == Waiting(edits, (1,) if edits else ())


@pytest.mark.parametrize(("start", "scope"), [(ON_WIN, None), (issue("test_x"), ("linux", "mac"))])
def test_an_edit_counts_at_once(start, scope):
    assert pending(ENABLE, start=start).listing.scope_of(X) == scope


@pytest.mark.parametrize("pushed", [0, 1, 2])
def test_edits_made_during_a_push_go_on_waiting(pushed):
    edits = (ADD_MAC, ADD_LINUX)
    landed = pending(*edits).landed(pending(*edits[:pushed]).waiting, Listing())
    assert landed.waiting == Waiting(edits[pushed:], (1, 2)[pushed:])
    assert landed.listing.scope_of(X) == UNIVERSE


@pytest.mark.parametrize("start", [ON_WIN, issue("test_x", standing="stranger")])
def test_edits_that_are_given_up_count_no_more(start):
    dropped = pending(ADD_MAC, start=start).without_waiting()
    assert (dropped.listing, dropped.waiting) == (start.listing, Waiting())


@pytest.mark.parametrize(
    ("state", "live"),
    [
        (issue("test_x", standing="unconfirmed"), True),
        (issue("test_x", open=False), False),
        (pending(ENABLE, start=issue("test_x", open=False)), True),
        (replace(ON_WIN, github=OnGitHub()), True),
    ],
)
def test_an_issue_is_live_while_it_is_open_or_has_something_for_github(state, live):
    assert state.is_live == live


@pytest.mark.parametrize(
    ("state", "since"),
    [
        (issue("test_x", disabled_at=START), START),
        (issue("test_x", disabled_at=START, open=False), 0),
        (issue("test_x", disabled_at=0, created_at=START), NOW),
        # An issue that is seen for the first time has counted since it was opened.
        (issue("test_x", disabled_at=0, created_at=START).with_id(0), START),
        (issue("test_x", disabled_at=0, number=None), NOW),
    ],
)
def test_the_clock_runs_while_something_is_disabled(state, since):
    assert state.as_saved(NOW).disabled_at == since


@pytest.mark.parametrize(
    ("was_open", "is_open", "duplicate_of"), [(False, True, None), (False, False, 9), (True, True, 9), (True, False, 9)]
)
def test_a_reopened_issue_is_no_longer_a_duplicate(was_open, is_open, duplicate_of):
    merged = issue("test_x", open=was_open).merged_into(9)
    read = merged.read_anew(issue("test_x", open=is_open).github, "job", True)
    assert (read.duplicate_of, read.github.open, read.kind, read.multiple) == (duplicate_of, is_open, "job", True)


def test_after_a_change_ci_must_show_again_that_it_obeys():
    seen = ON_WIN.obeyed("jobs/1").disobeyed().told_of_recurrence(START)
    assert seen.obedience == Obedience("jobs/1", True, recurrence_told_at=START)
    assert (seen.changed(NOW).obedience, seen.changed(NOW).changed_at) == (Obedience(recurrence_told_at=START), NOW)


@pytest.mark.parametrize(("changes", "filed_for"), [((), 0), ((4, 5), 4)])
def test_filing_again_keeps_the_time_of_the_first_try(changes, filed_for):
    filed = Issue("token").changed(START, *changes).being_filed(START).being_filed(NOW).filed_as(12)
    assert (filed.waiting.maybe_filed_at, filed.waiting.filed_for, filed.number) == (START, filed_for, 12)
