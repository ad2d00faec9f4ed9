"""What a job does with the disabled list, and when the gate lets it be green."""

import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flakeward_ci.disabled import DisabledList, Listed, Ruling
from flakeward_ci.gating.unproven import doubt, rule_on_all
from flakeward_ci.identity import COLLECTION
from flakeward_ci.platforms import applies, is_suspended
from flakeward_ci.reports.results import Failure, Report, Suite
from tests.rules.disables import entry, ran
from tests.rules.histories import ERROR, NOW, SECOND_ERROR

TEST = ran("test_a.py::TestShop::test_x[card]")
ROCM_JOB = ("linux", "rocm")


def mute(*where, errors=(ERROR,), **fields):
    return entry(*where, mode="mute", errors=errors, **fields)


SKIP, MUTE = entry(), mute()
BROKEN, OTHER_MUTE = mute(broken_on=("rocm",)), mute(errors=(SECOND_ERROR,))


@pytest.mark.parametrize(
    ("listed", "job", "applied", "suspended"),
    [
        ((), (), True, False),
        ((), ("linux",), True, False),
        (("linux",), ("linux",), True, True),
        (("linux",), ROCM_JOB, True, True),
        (("rocm", "win"), ROCM_JOB, True, True),
        (("rocm",), ("linux",), False, False),
        (("linux",), (), False, False),
    ],
)
def test_one_shared_platform_is_enough_and_only_a_disable_can_be_for_all(listed, job, applied, suspended):
    assert applies(listed, job) == applied
    assert is_suspended(listed, job) == suspended


@pytest.mark.parametrize(("job", "suspended"), [((), True), (("linux",), False)])
def test_jobs_without_a_platform_break_by_themselves(job, suspended):
    assert is_suspended([""], job) == suspended


@pytest.mark.parametrize(
    ("listed", "reason", "held"),
    [
        (SKIP, "skipped", True),
        (entry("test_x", "linux"), "skipped", True),
        (entry("test_x", "win"), "not listed", False),
        (entry("test_y"), "not listed", False),
        (entry("test_x[cash]"), "not listed", False),
        (entry("TestCart::test_x"), "not listed", False),
        (entry("TestShop::"), "skipped", True),
        (entry("test_a.py::"), "skipped", True),
        (entry("test_b.py::"), "not listed", False),
        (entry("shop.TestShop::test_x"), "skipped", True),
        (entry("shop.TestShop::test_x", exact=("suite",)), "not listed", False),
        (MUTE, "muted", True),
        (mute(errors=()), "muted", True),
        (mute(errors=(SECOND_ERROR, ERROR)), "muted", True),
        (mute(errors=("OSError: file in use", "OSError: lock in use")), "muted", True),
        (mute(errors=("OSError: file in use",)), "other error", True),
        (BROKEN, "broken", False),
        (mute(errors=(), broken_on=("linux",)), "broken", False),
        (mute(broken_on=("win",)), "muted", True),
    ],
)
def test_a_failure_is_excused_for_its_test_platform_and_error(listed, reason, held):
    disabled = DisabledList([listed], ROCM_JOB)
    ruling = disabled.decide(TEST, ERROR)
    assert ruling == Ruling(reason, None if reason == "not listed" else listed)
    assert ruling.excused == (reason in ("skipped", "muted"))
    assert disabled.in_force(TEST) == (listed if held else None)


def test_a_failure_without_text_is_not_the_error_that_a_mute_is_for():
    assert DisabledList([MUTE], ROCM_JOB).decide(TEST, "").reason == "other error"


@pytest.mark.parametrize(
    ("winner", "loser", "reason"),
    [
        (SKIP, MUTE, "skipped"),
        (entry("TestShop::"), MUTE, "skipped"),
        (SKIP, BROKEN, "skipped"),
        (MUTE, BROKEN, "muted"),
        (MUTE, entry("test_x", "win"), "muted"),
        (OTHER_MUTE, BROKEN, "other error"),
    ],
)
def test_the_stronger_of_two_entries_decides_in_either_order(winner, loser, reason):
    for entries in ([winner, loser], [loser, winner]):
        assert DisabledList(entries, ROCM_JOB).decide(TEST, ERROR) == Ruling(reason, winner)
        assert DisabledList(entries, ROCM_JOB).in_force(TEST) == winner


def test_of_several_mutes_the_first_one_for_the_error_is_named():
    first, second = mute(issue=2), mute(issue=1)
    assert DisabledList([OTHER_MUTE, first, second], ROCM_JOB).decide(TEST, ERROR) == Ruling("muted", first)


@pytest.mark.parametrize(
    ("fixing", "fixed"),
    [(MUTE, True), (entry("TestShop::"), True), (entry("test_y"), False), (entry("test_x", "win"), False)],
)
def test_a_test_that_the_pull_request_fixes_runs_whatever_else_lists_it(fixing, fixed):
    disabled = DisabledList([SKIP], ROCM_JOB, [fixing])
    ruling = disabled.decide(TEST, ERROR)
    assert ruling == (Ruling("being fixed", fixing) if fixed else Ruling("skipped", SKIP))
    assert ruling.excused != fixed
    assert disabled.in_force(TEST) == (None if fixed else SKIP)
    assert disabled.has_fixes == (fixing.platforms != ("win",))


@pytest.mark.parametrize(
    ("listed", "passed", "excused"),
    [
        ("TestGet/v1", [], True),
        ("TestGet/v1", ["TestGet/v2"], True),
        ("TestGet/v1", ["TestGet/v1"], False),
        ("TestGet", ["TestGet/v1"], True),
        ("TestGet", ["TestGet"], True),  # Only a subtest's name can have a slash of its own.
        ("TestGet/v1/users", ["TestGet/v1"], True),
    ],
)
def test_a_go_subtest_that_passed_is_no_parent_of_one_that_failed(listed, passed, excused):
    assert DisabledList([entry(listed)], ()).decide(ran("TestGet/v1/users"), ERROR, passed).excused == excused


@pytest.mark.parametrize("listed", ["test_a.py::", "test_a::"])
def test_a_disabled_file_that_fails_to_load_is_not_excused(listed):
    assert not DisabledList([entry(listed)], ()).decide(ran(f"test_a.py::test_a::{COLLECTION}"), ERROR).excused


@pytest.mark.parametrize(
    ("reason", "url", "why"),
    [
        ("skipped", "issues/1", "disabled by issues/1, but it could not be kept from running"),
        ("muted", "", "muted by an issue that is being filed, and unproven, because it was not tried again"),
        ("broken", "issues/1", "muted by issues/1, but it is now broken on trunk"),
    ],
)
def test_a_ruling_names_its_issue(reason, url, why):
    assert Ruling(reason, entry(url=url)).why == why


@pytest.mark.parametrize(
    ("listed", "name", "concerned"),
    [
        (SKIP, "test_x", True),
        (SKIP, "test_x[a/b]", True),
        (SKIP, "test_xy", False),
        (SKIP, "test_y[a/b]", False),
        (entry("test_x", "win"), "test_x", False),
        (entry("TestShop::"), "test_y", True),
        (entry("TestGet"), "TestGet/v1", True),
        (entry("TestGet"), "TestPut/v1", False),
    ],
)
def test_the_quick_look_passes_over_other_names(listed, name, concerned):
    assert DisabledList([listed], ROCM_JOB).may_concern(name) == concerned
    assert DisabledList([], ROCM_JOB, [listed]).may_concern(name) == concerned


@given(st.lists(st.sampled_from(["Test", "x", "/", "[", "]", "_", " "]), min_size=1).map("".join), st.booleans())
def test_neither_the_quick_look_nor_the_index_misses_an_entry(name, fixing):
    test = ran(f"TestShop::{name}")
    for listed in (entry(f"TestShop::{name[:length]}") for length in range(len(name) + 1)):
        disabled = DisabledList([], (), [listed]) if fixing else DisabledList([listed], ())
        found = disabled.decide(test, ERROR).entry
        assert bool(found) == listed.selector.matches(test)
        assert disabled.may_concern(name) or not found


FULL = mute(
    *("test_a.py::TestShop::test_x", "rocm"),
    exact=("suite",),
    expires=NOW,
    broken_on=("",),
    issue=12,
    url="issues/12",
    rate=0.03,
)


@pytest.mark.parametrize("listed", [SKIP, FULL, entry("test_é.py::")])
def test_an_entry_survives_json(listed):
    assert Listed.from_json(json.loads(json.dumps(listed.to_json()))) == listed


@pytest.fixture
def east_of_greenwich():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


def test_an_expiry_is_in_utc_wherever_the_machine_is(east_of_greenwich):
    written = entry(expires=1_700_000_000).to_json()
    assert (written["expires"], Listed.from_json(written).expires) == ("2023-11-14T22:13:20Z", 1_700_000_000)


def test_an_entry_may_lack_the_optional_keys_and_have_unknown_ones():
    older = {key: value for key, value in FULL.to_json().items() if key not in ("exact", "rate")}
    assert Listed.from_json({**older, "later": 1}) == FULL._replace(exact=(), rate=None)


# Read as empty, most of these would excuse more than the entry was for.
@pytest.mark.parametrize("key", ["name", "suite", "file", "platforms", "mode", "errors", "broken_on"])
def test_an_entry_that_lacks_a_value_is_refused(key):
    with pytest.raises((TypeError, ValueError)):
        Listed.from_json({**FULL.to_json(), key: None})
    with pytest.raises(KeyError):
        Listed.from_json({name: value for name, value in FULL.to_json().items() if name != key})


@pytest.mark.parametrize(("key", "value"), [("mode", "retry"), ("expires", "soon")])
def test_an_unknown_mode_or_time_is_refused(key, value):
    with pytest.raises(ValueError, match=value):
        Listed.from_json({**FULL.to_json(), key: value})


@pytest.mark.parametrize(
    ("key", "listed", "fixes", "reason"),
    [
        ("tests", entry(), [], "skipped"),
        ("tests", entry("test_x", "rocm"), [], "skipped"),
        ("tests", entry("test_x", "win"), [], "not listed"),
        # A cached list can outlive an entry.
        ("tests", entry(expires=NOW + 1), [], "skipped"),
        ("tests", entry(expires=NOW), [], "not listed"),
        ("tests", entry(issue=12), [12], "being fixed"),
        ("tests", entry(issue=12), [13], "skipped"),
        ("fixing", entry(issue=12), [], "being fixed"),
        ("jobs", entry(), [], "not listed"),
    ],
)
def test_a_job_reads_what_is_unexpired_and_what_it_fixes(key, listed, fixes, reason):
    assert DisabledList.from_json({key: [listed.to_json()]}, ROCM_JOB, fixes, NOW).decide(TEST, ERROR).reason == reason


def failure(name="test_x", error=ERROR, suite="TestShop", passed=False, **fields):
    return Failure(Suite(suite), name, 1, passed, signature=error, **fields)


@pytest.mark.parametrize(
    ("files", "reasons"),
    [
        ([[]], []),
        ([[failure("test_y", passed=True)]], []),
        ([[failure(), failure("test_y")]], ["muted", "not listed"]),
        ([[failure()], [failure()]], ["never passed"]),
        # An excused failure must not stand in for one that is not.
        ([[failure(error=SECOND_ERROR)], [failure()]], ["never passed"]),
        ([[failure(suite="TestCart")], [failure()]], ["not listed", "muted"]),
        ([[failure("TestGet/v1/users")]], ["skipped"]),
        ([[failure("TestGet/v1/users", passed_prefixes=("TestGet/v1",))]], ["not listed"]),
    ],
)
def test_the_gate_rules_on_each_error_of_each_test_that_never_passed(files, reasons):
    disabled = DisabledList([mute("TestShop::test_x"), entry("TestGet/v1")], ())
    rulings = rule_on_all([Report(failures=failures) for failures in files], 1, disabled)
    assert [ruling.reason for ruling in rulings.values()] == reasons
    assert set(rulings) == {each.test for file in files for each in file if not each.passed}


@pytest.mark.parametrize(
    ("files", "exit_code", "problem"),
    [
        ([], 1, "but no test failed"),
        (["test_a.py"], 1, ""),
        (["test_a.py"], 2, "did not finish normally (exit code 2)"),
        (["", "test_a.py"], 2, "did not finish"),
        # Other runners have codes of their own for failed tests, or count them.
        ([""], 2, ""),
        ([""], 123, ""),
        ([""], 124, "did not finish"),
        ([""], -1, "did not finish"),
    ],
)
def test_a_job_that_did_not_finish_is_red_whatever_is_excused(files, exit_code, problem):
    found = doubt([Report(failures=[Failure(Suite("shop", file), "x", 1, False) for file in files])], exit_code)
    assert problem in found if problem else not found
