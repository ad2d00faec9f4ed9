"""Names that look like something else."""

import pytest

from bot.rules.disables.listing import Terms
from bot.rules.disables.plans import Planner
from bot.rules.disables.quarantine import ruling_on
from flakeward_ci.disabled import DisabledList, Listed
from flakeward_ci.identity import COLLECTION, Selector, Test
from flakeward_ci.python_names import from_node_id
from flakeward_ci.spelling import clean_name
from tests.rules.disables import AUTOMATIC, MUTE, SKIP, UNIVERSE, among, issue, quarantined


def test_no_entry_excuses_a_file_that_does_not_load():
    test = Test(COLLECTION, "test_a", "test_a.py")
    assert not DisabledList([Listed(test.selector)], []).decide(test, "ImportError").excused


def test_a_folder_may_hold_a_bracket():
    assert from_node_id("app/[id]/test_a.py::TestA::test_x[a::b]") == Test(
        "test_x[a::b]", "TestA", "app/[id]/test_a.py"
    )


@pytest.mark.parametrize("name", ["reads byte at 0x000010", "ships Order@10001"])
def test_a_short_number_is_no_address(name):
    assert clean_name(name) == name


@pytest.mark.parametrize(
    ("selector", "test", "matches"),
    [
        (Selector("", "CartTest"), Test("adds", "com.shop.CartTest$Inner"), True),
        (Selector("", "CartTest"), Test("adds", "com.shop.CartTestTwo$Inner"), False),
        (Selector("", "cart"), Test("adds", "cart.spec.ts"), False),
        (Selector("", "", "src/a.test.ts"), Test("src/a.test.ts", "src/a.test.ts"), False),
        (Selector("", "", "a.test.jsx"), Test("a.test.jsx", "a.test.jsx"), False),
        (Selector("", "", "a.test.ts"), Test("reads b.ts", "a.test.ts"), True),
        (Selector("", "", "a.rst"), Test("a.rst", "a.rst", "a.rst"), True),
        (Selector("", "CartTest$Inner"), Test("adds", "com.shop.CartTest$Inner$Most"), True),
    ],
)
def test_what_a_class_or_a_file_holds(selector, test, matches):
    assert selector.matches(test) == matches


@pytest.mark.parametrize(
    ("name", "cleaned"),
    [
        (r"test_x[cafe\u0301]", r"test_x[caf\xe9]"),
        (r"test_x[\u65e5]", r"test_x[\u65e5]"),
        (r"[a\\u0301]", r"[a\\u0301]"),
    ],
)
def test_what_pytest_has_escaped_gets_one_unicode_form(name, cleaned):
    assert clean_name(name) == cleaned


@pytest.mark.parametrize(("passed", "excused"), [((), True), ((0,), False), ((2,), True)])
def test_a_go_test_that_passed_is_no_parent_of_one_that_failed(passed, excused):
    tests = [Test(name, "shop") for name in ("TestGet/v1", "TestGet/v1/users", "TestGet/v1/carts")]
    disabled = quarantined(among(*tests), issue("shop::TestGet/v1"))
    assert ruling_on(disabled, tests[1], "no", [], passed=passed).excused == excused


def test_a_broken_subtest_suspends_a_mute_for_those_above_it_and_for_no_sibling():
    tests = [Test(name, "shop") for name in ("TestA", "TestA/b", "TestA/b/c", "TestA/d")]
    [mute] = quarantined(among(*tests), issue("shop::TestA", terms=AUTOMATIC))
    mute = mute._replace(broken={tests[2]: ["linux"]})
    assert [ruling_on([mute], test, "no", ["linux"]).excused for test in tests] == [False, False, False, True]


@pytest.mark.parametrize(("enabled", "listed"), [("pkg.TestA::", "TestA::"), ("TestA::", "pkg.TestA::")])
def test_enabling_a_class_lifts_it_under_its_other_name(enabled, listed):
    select = among("pkg.TestA::test_x")
    assert select(enabled).takes_in(select(listed))


@pytest.mark.parametrize(
    ("other", "spared"),
    [
        (issue("test_x", "win", terms=SKIP), True),
        (issue("test_x", "win", terms=Terms("mute", expires=1e10)), True),
        (issue("test_x", "win", terms=MUTE), False),
        (issue("test_x", "win", terms=Terms("skip", automatic=True)), False),
        (issue("test_x", "win", terms=SKIP, open=False), False),
    ],
)
def test_an_automatic_mute_leaves_alone_what_a_person_disabled_on_other_terms(other, spared):
    planner = Planner([other], among("test_x"), UNIVERSE).sparing_people(AUTOMATIC)
    [(edited, _)] = planner.disable(Selector("test_x"), (), AUTOMATIC)
    assert (edited is None) == spared
