"""What the bot says is disabled, what it makes of a pull request's failure, and whether CI obeyed."""

from math import inf

import pytest
from msgspec.structs import replace

from bot.rules.disables import receipts
from bot.rules.disables.listing import Terms
from bot.rules.disables.quarantine import in_force, quarantines, ruling_on
from bot.rules.verdicts.blame import EXCUSED, Failed, Trunk, blame
from bot.rules.verdicts.evidence import same_error
from flakeward_ci.disabled import Ruling
from flakeward_ci.identity import IN_FULL
from tests.rules.disables import AUTOMATIC, MUTE, SKIP, among, entry, issue, quarantined, ran
from tests.rules.histories import ERROR, NOW, SECOND_ERROR, quarantine, verdict

CARD, CASH = ran("TestShop::test_x[card]"), ran("TestShop::test_x[cash]")
SHOP = among(CARD, CASH)
AT_ROOT, IN_API = ran("test_a.py::TestShop::test_x"), ran("api/test_a.py::TestShop::test_x", local="test_a.py")


@pytest.mark.parametrize(
    ("listing", "disabled"),
    [
        (issue("test_x"), True),
        (issue(["test_y", "test_x"]), True),
        (issue("test_y"), False),
        (issue("test_x", "linux"), True),
        (issue("test_x", "win"), False),
        (issue("test_x", terms=Terms(expires=NOW + 1)), True),
        (issue("test_x", terms=Terms(expires=NOW)), False),
        (issue("test_x", open=False), False),
        (issue("test_x", standing="stranger"), False),
        (issue("test_x", kind="job"), False),
        (issue("test_x", kind="unstable"), False),
    ],
)
def test_a_test_is_disabled_only_by_a_current_issue_for_it(listing, disabled):
    found = quarantined(SHOP, listing)
    assert in_force(found, CARD, ["linux"]) == (found[-1] if disabled else None)
    assert ruling_on(found, CARD, ERROR, ["linux"]).reason == ("skipped" if disabled else "not listed")


def test_a_job_with_a_tests_name_selects_no_test():
    [found] = quarantined(SHOP, issue("test_x", kind="job"))
    assert (found.selection.selector.name, found.selection.tests) == ("test_x", {})


@pytest.mark.parametrize(("options", "reason"), [({}, "other error"), ({"skip_only": True}, "skipped")])
def test_a_mute_is_a_skip_where_ci_can_only_skip(options, reason):
    found = quarantines([issue("test_x", terms=MUTE, errors=(ERROR,))], SHOP, **options)
    assert ruling_on(found, CARD, SECOND_ERROR, []).reason == reason
    assert ruling_on(found, CARD, ERROR, []).excused


@pytest.mark.parametrize(("winner", "loser"), [(SKIP, MUTE), (MUTE, AUTOMATIC), (replace(SKIP, automatic=True), MUTE)])
def test_a_skip_is_named_before_a_mute_and_a_persons_mute_before_flakewards(winner, loser):
    issues = [issue("test_x", terms=winner, number=1), issue("test_x", terms=loser, number=2)]
    for ordered in (issues, issues[::-1]):
        assert in_force(quarantined(SHOP, *ordered), CARD, []).issue.number == 1


@pytest.mark.parametrize(("fixing", "reason"), [("test_x", "being fixed"), ("test_y", "skipped")])
def test_a_fix_lifts_the_excuse(fixing, reason):
    found, fixes = quarantined(SHOP, issue("test_x")), quarantined(SHOP, issue(fixing, number=2))
    assert ruling_on(found, CARD, ERROR, [], fixes).reason == reason


@pytest.mark.parametrize(
    ("options", "namesake_too"),
    [
        ({"disabled_at": NOW}, False),
        ({"disabled_at": NOW - 1}, True),
        ({"disabled_at": 0}, False),  # It has yet to be saved.
        ({"disabled_at": NOW - 1, "exact": ("file",)}, False),
    ],
)
def test_only_an_issue_from_before_paths_were_rooted_covers_a_namesake(options, namesake_too):
    found = quarantined(among(AT_ROOT, IN_API, rooted_at=NOW), issue("test_a.py::TestShop::test_x", **options))
    assert in_force(found, AT_ROOT, [])
    assert bool(in_force(found, IN_API, [])) == namesake_too


def test_ci_gets_the_issues_terms_under_each_spelling():
    written = "api/test_a.py::TestShop::test_x"
    listing = issue(written, "win", terms=Terms("mute", NOW + 1), errors=(ERROR,), number=3)
    [found] = quarantined(among(IN_API, rooted_at=None), listing)
    terms = {"mode": "mute", "expires": NOW + 1, "errors": (ERROR,), "issue": 3, "url": "issues/3"}
    assert found.listed() == [
        entry(written, "win", exact=("suite",), **terms),
        entry("test_a.py::TestShop::test_x", "win", exact=IN_FULL, **terms),
    ]


GET, V1, V2 = (ran(f"shop::TestGet{subtest}") for subtest in ("", "/v1", "/v2"))
PAYS, ADMIN_PAYS = ran("shop.Cart::pays"), ran("admin.shop.Cart::pays")


@pytest.mark.parametrize(
    ("written", "broken", "test", "platform", "reason"),
    [
        ("test_x", {}, CARD, "linux", "muted"),
        ("test_x", {CARD: ["linux"]}, CARD, "linux", "broken"),
        ("test_x", {CARD: ["linux"]}, CARD, "win", "muted"),
        ("test_x", {CARD: ["linux"]}, CASH, "linux", "muted"),
        ("test_x", {CARD: ["linux"]}, ran("TestShop::test_x[new]"), "linux", "broken"),
        ("test_x", {CARD: ["linux"], CASH: ["win"]}, CASH, "linux", "muted"),
        ("test_x", {CARD: ["linux"], CASH: ["win"]}, CASH, "win", "broken"),
        # A healthy test's own entry must not cover the broken one.
        ("TestGet", {V1: ["linux"]}, V1, "linux", "broken"),
        ("TestGet", {V1: ["linux"]}, V2, "linux", "muted"),
        ("pays", {ADMIN_PAYS: ["linux"]}, ADMIN_PAYS, "linux", "broken"),
        ("pays", {ADMIN_PAYS: ["linux"]}, PAYS, "linux", "muted"),
    ],
)
def test_a_breakage_suspends_a_mute_for_that_test_and_platform_alone(written, broken, test, platform, reason):
    [found] = quarantined(among(CARD, CASH, GET, V1, V2, PAYS, ADMIN_PAYS), issue(written, terms=AUTOMATIC))
    found = [found._replace(broken=broken)]
    assert ruling_on(found, test, ERROR, [platform]).reason == reason
    assert bool(in_force(found, test, [platform])) == (reason == "muted")


ALICE, BOB, CAROL = (f"KeyError: no such user {name}" for name in ("alice", "bob", "carol"))


def blamed(error, found=None, on_trunk=(), *, reports=True, unstable=False, reason="not listed", at=inf):
    lines = [tuple(filter(None, [text])) for text in (error, *on_trunk)]
    streak = [
        other
        for other in lines[1:]
        if found and found.breakage and same_error(found.breakage.signature, "".join(other))
    ]
    failed = Failed("f" * 40, at, error, lines[0])
    return blame(failed, Trunk(found, 100, reports, streak, on_trunk), unstable, Ruling(reason))


@pytest.mark.parametrize(
    ("error", "state", "errors", "on_trunk", "kind"),
    [
        (ERROR, None, [], [], "new"),
        (ERROR, None, [], [SECOND_ERROR], "new"),
        (ERROR, "flaky", [SECOND_ERROR, ERROR], [SECOND_ERROR, ERROR], "like a known flake"),
        (ERROR, "flaky", [SECOND_ERROR], [SECOND_ERROR], "new"),
        (CAROL, "flaky", [ALICE], [ALICE], "new"),
        (CAROL, "flaky", [ALICE, BOB], [ALICE, BOB], "like a known flake"),
        (ERROR, "broken", [ERROR], [ERROR], "broken on trunk"),
        (ERROR, "broken", [SECOND_ERROR], [SECOND_ERROR], "new"),
        (CAROL, "broken", [ALICE], [ALICE], "new"),
        (CAROL, "broken", [ALICE], [ALICE, BOB], "broken on trunk"),
        # Trunk has the error, but no such verdict on this platform.
        (ERROR, None, [], [ERROR], "cannot tell"),
        (CAROL, None, [], [ALICE, BOB], "cannot tell"),
        (ERROR, "healthy", [ERROR], [ERROR], "cannot tell"),
        (ERROR, "unknown", [ERROR], [ERROR], "cannot tell"),
        (ERROR, "flaky", [SECOND_ERROR], [SECOND_ERROR, ERROR], "cannot tell"),
        (ERROR, "broken", [SECOND_ERROR], [SECOND_ERROR, ERROR], "cannot tell"),
        # Missing text proves nothing either way.
        ("", "flaky", [""], [""], "cannot tell"),
        ("", "broken", [""], [""], "cannot tell"),
        ("", "flaky", [ERROR], [ERROR], "cannot tell"),
        (ERROR, "flaky", [""], [""], "cannot tell"),
        ("", None, [], [], "new"),
    ],
)
def test_trunk_excuses_a_failure_only_with_the_same_platform_and_error(error, state, errors, on_trunk, kind):
    assert blamed(error, state and verdict(state=state, errors=tuple(errors)), on_trunk) == kind
    assert (kind in EXCUSED) == (kind not in ("new", "cannot tell", "like a known flake"))


@pytest.mark.parametrize(
    ("case", "kind"),
    [
        ({"reports": False}, "cannot tell"),
        ({"reason": "skipped"}, "disabled"),
        ({"reason": "muted", "reports": False}, "disabled"),
        ({"reason": "other error"}, "new"),
        ({"reason": "broken"}, "new"),
        ({"unstable": True}, "in an unstable job"),
        ({"reason": "muted", "found": verdict()}, "like a known flake"),
        ({"reason": "muted", "found": verdict(state="broken"), "on_trunk": [ERROR]}, "broken on trunk"),
        ({"found": verdict(state="broken"), "on_trunk": [ERROR], "at": 0}, "new"),
        ({"reason": "never passed", "found": verdict(), "on_trunk": [ERROR]}, "new"),
        ({"reason": "outlasts retries", "found": verdict()}, "known flaky"),
        # The failure shows that the fix does not work.
        ({"reason": "being fixed", "found": verdict(), "on_trunk": [ERROR]}, "new"),
        ({"reason": "being fixed", "unstable": True}, "new"),
    ],
)
def test_a_disable_excuses_a_failure_only_if_it_did_in_ci(case, kind):
    assert blamed(ERROR, **case) == kind


def receipt(mode, result, shield, failed_alone=True):
    """`result` is "not run", "passed", or the list's reason for a failure."""
    ruling = None if result in ("not run", "passed") else Ruling(result)
    outcome = receipts.judge(quarantine(mode=mode), receipts.Seen(result != "not run", ruling, failed_alone, shield))
    assert not (outcome.obeyed and outcome.cause)
    return "obeyed" if outcome.obeyed else "still runs" if outcome.still_runs else outcome.cause or "nothing"


@pytest.mark.parametrize(
    ("mode", "result", "shield", "shown"),
    [
        ("skip", "not run", "", "obeyed"),
        ("skip", "not run", "plugin", "obeyed"),
        ("skip", "passed", "gate", "still runs"),
        ("skip", "skipped", "gate", "still runs"),
        ("skip", "passed", "plugin", "outdated list"),
        ("skip", "skipped", "plugin", "outdated list"),
        ("skip", "passed", "", "does not read"),
        ("skip", "passed", "green", "does not read"),
        ("mute", "passed", "plugin", "obeyed"),
        ("mute", "passed", "gate", "obeyed"),
        ("mute", "passed", "", "nothing"),
        ("mute", "passed", "green", "nothing"),  # It would have been green anyway.
        ("mute", "not run", "plugin", "nothing"),
        ("mute", "muted", "plugin", "obeyed"),
        ("mute", "muted", "gate", "obeyed"),
        ("mute", "muted", "green", "obeyed"),
        ("mute", "muted", "", "does not read"),
        ("mute", "other error", "plugin", "obeyed"),
        ("mute", "other error", "gate", "obeyed"),
        ("mute", "broken", "plugin", "obeyed"),
        ("mute", "broken", "", "nothing"),
    ],
)
def test_a_job_confirms_a_disable_only_if_it_shows_that_it_read_the_list(mode, result, shield, shown):
    assert shown in receipt(mode, result, shield)


def test_a_job_that_was_red_anyway_says_nothing_of_a_mute():
    assert receipt("mute", "muted", "", failed_alone=False) == "nothing"
