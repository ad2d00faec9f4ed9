"""Which issues a disable or an enable edits. Issues are listed oldest first."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.rules.disables.listing import Listing, Terms, apply
from bot.rules.disables.plans import Planner
from tests.rules.disables import AUTOMATIC, MUTE, SKIP, UNIVERSE, among, issue, selector
from tests.rules.histories import ERROR, NOW, SECOND_ERROR

X, Y, IN_FILE = "TestShop::test_x", "TestShop::test_y", "test_a.py::TestShop::test_x"
KNOWN = among(f"{IN_FILE}[card]", f"{IN_FILE}[cash]", f"test_a.py::{Y}")
TIMED = Terms("skip", NOW + 1)
ALL, WIN, MAC, BOTH = (), ("win",), ("mac",), ("mac", "win")
NEW = None


def planner(*issues):
    return Planner(issues, KNOWN, UNIVERSE)


def listings(steps):
    """What each edited issue then lists, by its number."""
    return {old and old.number: apply(old.listing if old else Listing(), [edit], UNIVERSE) for old, edit in steps}


def outcome(steps):
    """The platforms and terms of X in each edited issue, or None where it is no longer listed."""
    assert all(edit.selector.name.startswith("test_x") for _, edit in steps)
    return {
        number: next(((e.platforms, after.terms) for e in after.entries if e.selector != selector(Y)), None)
        for number, after in listings(steps).items()
    }


@pytest.mark.parametrize(
    ("issues", "scope", "terms", "edited"),
    [
        ([], WIN, SKIP, {NEW: (WIN, SKIP)}),
        ([issue(Y)], WIN, SKIP, {NEW: (WIN, SKIP)}),
        ([issue(f"{X}[card]")], WIN, SKIP, {NEW: (WIN, SKIP)}),
        ([issue("TestShop::")], WIN, MUTE, {NEW: (WIN, MUTE)}),
        # The same terms share an issue.
        ([issue(X, "win")], WIN, SKIP, {}),
        ([issue(IN_FILE, "win")], WIN, SKIP, {}),
        ([issue(X)], WIN, SKIP, {}),
        ([issue(X, "mac")], WIN, SKIP, {1: (BOTH, SKIP)}),
        ([issue(IN_FILE, "mac")], ALL, SKIP, {1: (ALL, SKIP)}),
        ([issue([X, Y], "mac")], WIN, SKIP, {1: (BOTH, SKIP)}),
        ([issue(X, "linux"), issue(X, "mac", number=2)], WIN, SKIP, {2: (BOTH, SKIP)}),
        # Other terms take over an issue only if they cover all of it.
        ([issue(X, "win", terms=MUTE)], WIN, SKIP, {1: (WIN, SKIP)}),
        ([issue(X, "win")], BOTH, MUTE, {1: (BOTH, MUTE)}),
        ([issue(X, "win")], ALL, TIMED, {1: (ALL, TIMED)}),
        ([issue(X, "mac")], WIN, MUTE, {NEW: (WIN, MUTE)}),
        # A mute stays beneath a skip. Anything else gives way.
        ([issue(X, "mac", "win", terms=MUTE)], WIN, SKIP, {NEW: (WIN, SKIP)}),
        ([issue(X, "mac", "win")], WIN, MUTE, {NEW: (WIN, MUTE), 1: (MAC, SKIP)}),
        ([issue(X, "mac", "win")], WIN, TIMED, {NEW: (WIN, TIMED), 1: (MAC, SKIP)}),
        ([issue(X, *BOTH, terms=Terms("mute", NOW))], WIN, MUTE, {NEW: (WIN, MUTE), 1: (MAC, Terms("mute", NOW))}),
        ([issue([X, Y], "win")], WIN, MUTE, {NEW: (WIN, MUTE), 1: None}),
        ([issue(X, "mac", terms=MUTE), issue(X, "win", number=2)], WIN, MUTE, {1: (BOTH, MUTE), 2: None}),
        # What a person has asked for is theirs, unless other tests share the issue.
        ([issue(X, "win", terms=AUTOMATIC)], WIN, MUTE, {1: (WIN, MUTE)}),
        ([issue(X, "mac", terms=MUTE)], WIN, AUTOMATIC, {1: (BOTH, MUTE)}),
        ([issue(X, "mac", terms=AUTOMATIC)], WIN, AUTOMATIC, {1: (BOTH, AUTOMATIC)}),
        ([issue([X, Y], "mac", terms=AUTOMATIC)], WIN, MUTE, {1: (BOTH, AUTOMATIC)}),
    ],
)
def test_an_issue_has_one_mode_and_one_expiry(issues, scope, terms, edited):
    assert outcome(planner(*issues).disable(selector(X), scope, terms)) == edited


@pytest.mark.parametrize(
    ("issues", "number"),
    [
        ([issue(X, "mac", open=False)], 1),
        ([issue(X, open=False), issue(X, open=False, number=2)], 2),
        ([issue(X, open=False), issue([X], open=False, number=2)], 1),
        ([issue(IN_FILE, open=False)], 1),
        ([issue(Y, open=False)], NEW),
        ([issue(f"{X}[card]", open=False)], NEW),
        ([issue([X, Y], open=False)], NEW),
        ([issue(f"test/{IN_FILE}", open=False)], NEW),  # Its text would give another path.
        # Its author could edit it to disable anything.
        ([issue(X, open=False, standing="stranger")], NEW),
        ([issue(X, standing="unconfirmed")], NEW),
        ([issue(X, open=False, confirmed="a fingerprint")], NEW),
        ([issue(X, open=False, standing="gone")], NEW),
    ],
)
def test_the_newest_closed_issue_is_reopened_if_it_is_trusted_and_for_this_test_alone(issues, number):
    assert outcome(planner(*issues).disable(selector(IN_FILE), WIN, MUTE)) == {number: (WIN, MUTE)}


@pytest.mark.parametrize(
    ("issues", "terms", "errors", "edited"),
    [
        ([], MUTE, (ERROR,), {NEW: (ERROR,)}),
        ([], SKIP, (ERROR,), {NEW: ()}),
        ([issue(X, terms=MUTE, errors=(ERROR,))], MUTE, (ERROR,), {}),
        ([issue(X, terms=MUTE, errors=(ERROR,))], MUTE, ("",), {}),
        ([issue(X, terms=MUTE, errors=(ERROR,))], MUTE, (SECOND_ERROR,), {1: (ERROR, SECOND_ERROR)}),
        ([issue(X, terms=MUTE)], MUTE, (ERROR,), {}),  # It is muted for any error already.
        ([issue(X, terms=MUTE, errors=(ERROR,), open=False)], MUTE, (SECOND_ERROR,), {1: (SECOND_ERROR,)}),
    ],
)
def test_a_mute_gathers_its_errors(issues, terms, errors, edited):
    steps = planner(*issues).disable(selector(X), ALL, terms, errors)
    assert {number: after.errors for number, after in listings(steps).items()} == edited


@pytest.mark.parametrize(
    ("issues", "scope", "edited"),
    [
        ([], ALL, {}),
        ([issue(Y)], ALL, {}),
        ([issue("TestShop::")], ALL, {}),
        ([issue(X, "mac")], WIN, {}),
        ([issue(X, "win")], WIN, {1: None}),
        ([issue(X, "mac", "win")], WIN, {1: (MAC, SKIP)}),
        ([issue(X)], WIN, {1: (("linux", "mac"), SKIP)}),
        ([issue(X, "mac", "win")], ALL, {1: None}),
        ([issue(X), issue(f"{X}[card]", terms=MUTE, number=2)], ALL, {1: None, 2: None}),
    ],
)
def test_an_enable_takes_its_platforms_out_of_every_issue_for_the_test(issues, scope, edited):
    for written in (X, IN_FILE):
        assert outcome(planner(*issues).enable(selector(written), scope)) == edited


def test_an_enable_leaves_the_other_tests_of_a_shared_issue():
    after = listings(planner(issue([X, Y], terms=MUTE, errors=(ERROR,))).enable(selector(X), ALL))
    assert after == {1: issue([Y], terms=MUTE, errors=(ERROR,)).listing}


@pytest.mark.parametrize(
    ("old", "plan"),
    [
        (issue(X, "win", terms=MUTE, errors=(ERROR,)), lambda plans: plans.enable(selector(X), ALL)),
        (issue(X, *BOTH, terms=MUTE, errors=(ERROR,)), lambda plans: plans.enable(selector(X), WIN)),
        (issue(X, "win", terms=MUTE), lambda plans: plans.disable(selector(X), BOTH, TIMED)),
        (issue(X, terms=MUTE, open=False), lambda plans: plans.disable(selector(X), WIN, TIMED)),
    ],
)
def test_a_step_can_be_undone(old, plan):
    [(_, edit)] = plan(planner(old))
    after = apply(old.listing, [edit], UNIVERSE)
    # Once an issue has closed, its terms may be forgotten.
    assert apply(after if after.entries else Listing(), [edit.reversed(NOW)], UNIVERSE) == old.listing


@pytest.mark.parametrize(
    ("other", "duplicate"),
    [
        (issue(X, "mac", number=2), True),
        (issue(IN_FILE, number=2), True),
        (issue(X, terms=Terms(automatic=True), number=2), True),
        (issue(X, terms=MUTE, number=2), False),
        (issue(X, terms=TIMED, number=2), False),
        (issue(f"{X}[card]", number=2), False),
        (issue(Y, number=2), False),
        (issue([X, Y], number=2), False),
        (issue(X, number=None), False),
        (issue(X, number=2, open=False), False),
        (issue(X, number=2, standing="stranger"), False),
    ],
)
def test_duplicates_are_filed_issues_with_the_same_test_and_terms(other, duplicate):
    own = issue(X, "win")
    assert planner(own, other).duplicates(own) == ([own, other] if duplicate else [own])


scopes = st.sampled_from([ALL, WIN, MAC, BOTH])
any_terms = st.sampled_from([SKIP, MUTE, TIMED])


def modes_on(platform, found):
    entries = [(entry, listing.terms.mode) for listing in found.values() for entry in listing.entries]
    return {
        mode for entry, mode in entries if entry.selector == selector(X) and platform in (entry.platforms or UNIVERSE)
    }


@given(st.lists(st.tuples(st.sampled_from([X, [X, Y]]), scopes, any_terms), max_size=3), scopes, st.none() | any_terms)
def test_a_plan_has_the_effect_that_was_asked_for_and_none_elsewhere(existing, scope, terms):
    issues = [issue(texts, *where, terms=old, number=n) for n, (texts, where, old) in enumerate(existing, 1)]
    plans, before = planner(*issues), {each.number: each.listing for each in issues}
    after = before | listings(plans.disable(selector(X), scope, terms) if terms else plans.enable(selector(X), scope))
    for platform in UNIVERSE:
        modes = modes_on(platform, after)
        if scope and platform not in scope:
            assert modes == modes_on(platform, before)
        else:
            assert ("skip" if "skip" in modes else next(iter(modes), None)) == (terms and terms.mode)
