"""Which known tests a selector means, which of them a report holds, and where they have moved.

`disables.py` explains how tests are written. A test's id is its position.
"""

import pytest

from bot.rules.moves import moves_of
from bot.rules.recognition import closeness, fullness, may_be_same
from bot.rules.selection import Selection
from flakeward_ci.identity import IN_FULL, Selector, Test, stand_in_id
from flakeward_ci.reports.results import Suite
from tests.rules.disables import among, issue, quarantined, ran, selector
from tests.rules.histories import NOW

SHOP = among(
    "test_a.py::TestShop::test_x[card]",
    "test_a.py::TestShop::test_x[cash]",
    "test_a.py::TestShop::test_y",
    "test_a.py::TestCart::test_x",
    "test_b.py::TestShop::test_x",
    "test_b.py::TestOnly::test_z",
    "test_c.py::TestOuter::test_w",
    "test_c.py::TestOuter.TestInner::test_w",
    "shop::TestGet",
    "shop::TestGet/v1",
)
AT_ROOT, IN_API = ran("test_a.py::TestShop::test_x"), ran("api/test_a.py::TestShop::test_x", local="test_a.py")
IN_WEB = ran("web/test_a.py::TestShop::test_x", local="test_a.py")


@pytest.mark.parametrize(
    ("written", "tests", "meant"),
    [
        ("test_x", [0, 1, 3, 4], [0, 1, 3, 4]),
        ("TestShop::test_x", [0, 1, 4], [0, 1, 4]),
        ("test_a.py::TestShop::test_x", [0, 1], [0, 1]),
        ("test_a.py::TestShop::test_x[card]", [0], [0]),
        ("test_a.py::", [0, 1, 2, 3], [0, 1, 2, 3]),
        ("shop::TestGet", [8, 9], [8]),
    ],
)
def test_a_selector_means_the_test_that_is_spelled_so_or_else_all_that_it_matches(written, tests, meant):
    selection = SHOP(written)
    assert (list(selection.tests), list(selection.meant), selection.keys) == (tests, meant, meant)
    assert selection.example == selection.tests[meant[0]]


@pytest.mark.parametrize(("written", "key"), [("TestShop::test_new", "test_new"), ("test_new.py::", "test_new.py")])
def test_a_test_that_no_report_has_held_gets_a_stand_in(written, key):
    assert (SHOP(written).tests, SHOP(written).keys, SHOP(written).example) == ({}, [stand_in_id(key)], ran(written))


@pytest.mark.parametrize(
    ("written", "stems"), [("test_new[a]", {"", "test_new"}), ("test_b.py::", {"", "test_x", "test_z"})]
)
def test_a_selection_has_the_stems_of_all_that_may_overlap_it(written, stems):
    assert SHOP(written).stems == stems


@pytest.mark.parametrize(
    ("suites", "off_trunk", "tests", "exact"),
    [
        (["shop.CartTest", "admin.CartTest"], [], [0, 1], False),
        (["CartTest", "admin.CartTest"], [], [0], True),
        # A pull request must not change what an issue means.
        (["CartTest", "admin.CartTest"], [0], [0, 1], False),
    ],
)
def test_a_suite_is_no_short_form_where_trunk_has_it_in_full(suites, off_trunk, tests, exact):
    selection = among(*(f"{suite}::pays" for suite in suites), off_trunk=off_trunk)("CartTest::pays")
    assert (list(selection.tests), "suite" in selection.exact) == (tests, exact)
    assert selection.matches(ran("admin.CartTest::pays")) == (not exact)


def test_only_a_test_that_matches_shows_that_a_suite_is_in_full():
    assert list(among("CartTest::refunds", "admin.CartTest::pays")("CartTest::pays").tests) == [1]


@pytest.mark.parametrize(
    ("known", "options", "tests"),
    [
        ([AT_ROOT, IN_API], {"rooted_at": NOW}, [0]),
        ([AT_ROOT, IN_API], {"rooted_at": NOW + 1}, [0, 1]),
        ([AT_ROOT, IN_API], {"rooted_at": None}, [0, 1]),
        ([AT_ROOT, IN_API], {"off_trunk": [0]}, [0, 1]),
        ([IN_WEB, IN_API], {}, [0, 1]),
    ],
)
def test_a_path_is_from_the_root_if_trunk_had_it_so_when_it_was_written(known, options, tests):
    assert list(among(*known, **options)(AT_ROOT.selector, NOW).tests) == tests


@pytest.mark.parametrize(
    ("exact", "tests", "both", "respelled"),
    [
        ([], [0, 1], ("suite",), True),
        (["suite"], [0, 1], ("suite",), True),
        (["file"], [0], IN_FULL, False),
        (["suite", "file"], [0], IN_FULL, False),
    ],
)
def test_an_issue_that_says_that_its_path_is_in_full_covers_no_namesake(exact, tests, both, respelled):
    selection = among(AT_ROOT, IN_API, rooted_at=None)(AT_ROOT.selector).at_least(exact)
    assert (selection.selector, list(selection.tests), selection.exact) == (AT_ROOT.selector, tests, both)
    assert bool(selection.respellings) == respelled


def test_respellings_stay_while_the_tests_do():
    selection = among(IN_API, rooted_at=None)(IN_API.selector).at_least(IN_FULL)
    assert selection.respellings == [AT_ROOT.selector]


def test_the_selection_of_one_known_test_matches_no_namesake():
    selection = Selection.of(7, AT_ROOT)
    assert (selection.keys, selection.matches(AT_ROOT), selection.matches(IN_API)) == ([7], True, False)


@pytest.mark.parametrize(
    ("first", "second", "overlap", "same"),
    [
        ("test_z", "test_z", True, True),
        ("TestOnly::test_z", "test_b.py::TestOnly::test_z", True, True),
        ("TestOnly::test_z", "pkg.TestOnly::test_z", True, True),
        ("TestShop::test_x", "test_a.py::TestShop::test_x", True, False),
        ("TestShop::test_x", "TestCart::test_x", False, False),
        ("TestShop::test_x", "TestShop::test_x[card]", True, False),
        ("TestShop::test_x[cash]", "TestShop::test_x[card]", False, False),
        ("test_a.py::", "TestCart::", True, False),
        ("TestOnly::", "test_b.py::TestOnly::", True, True),
        # These match the same tests today, but would differ on a new one.
        ("test_z", "TestOnly::test_z", True, False),
        ("TestOnly::", "TestOnly::test_z", True, False),
        ("TestOnly::", "pkg.TestOnly::", True, False),
        ("test_c.py::", "test_c.py::TestOuter::", True, False),
        # Tests that no report has held.
        ("TestShop::test_new", "TestShop::test_new", True, True),
        ("TestShop::test_new", "TestCart::test_new", False, False),
        ("test_a.py::TestShop::test_new", "test_b.py::TestShop::test_new", False, False),
        ("TestShop::test_new", "TestShop::", True, False),
        ("TestShop::test_x[new]", "TestShop::test_x", True, False),
    ],
)
def test_two_selectors_are_compared_through_their_tests(first, second, overlap, same):
    for one, other in [(SHOP(first), SHOP(second)), (SHOP(second), SHOP(first))]:
        assert (one.overlaps(other), one.is_same(other)) == (overlap, same)


@pytest.mark.parametrize(
    ("enabled", "disabled", "lifted"),
    [
        ("TestShop::test_x", "TestShop::test_x", True),
        ("TestShop::test_x", "TestCart::test_x", False),
        ("TestShop::test_x", "TestShop::test_x[card]", True),
        ("TestShop::test_x[card]", "TestShop::test_x", False),
        ("TestShop::test_x", "test_x", True),
        ("TestGet", "TestGet/v1", True),
        ("TestGet/v1", "TestGet", False),
        ("TestShop::", "TestShop::test_y", True),
        ("TestShop::", "test_y", True),
        ("TestShop::", "TestCart::test_x", False),
        ("TestShop::test_y", "TestShop::", False),
        ("TestShop::", "TestShop::", True),
        ("TestOuter::", "TestOuter.TestInner::", True),
        ("TestOuter.TestInner::", "TestOuter::", False),
        ("test_a.py::", "test_a.py::", True),
        ("test_a.py::", "test_b.py::", False),
        ("test_a.py::", "TestCart::", True),
        ("TestCart::", "test_a.py::", False),
    ],
)
def test_enabling_a_part_does_not_lift_a_disable_of_the_whole(enabled, disabled, lifted):
    assert SHOP(enabled).takes_in(SHOP(disabled)) == lifted


@pytest.mark.parametrize(
    ("written", "known", "off_trunk", "respellings"),
    [
        ("test_a.py::TestShop::test_x", [AT_ROOT], [], []),
        ("TestShop::test_x", [IN_API], [], []),
        ("test_a.py::TestShop::test_x", ["TestShop::test_x"], [], []),
        ("test_a.py::TestShop::test_x", [IN_API], [], [IN_API]),
        ("test_a.py::TestShop::test_x", [IN_API], [0], []),
        ("api/test_a.py::TestShop::test_x", [IN_API], [], [AT_ROOT]),
        ("api/test_a.py::TestShop::test_x", [IN_API._replace(local="/src/api/test_a.py")], [], []),
        # The short path would disable a namesake too.
        ("api/test_a.py::TestShop::test_x", [IN_API, IN_WEB], [], []),
        ("api/test_a.py::TestShop::test_x", [IN_API, AT_ROOT], [], []),
        ("api/test_a.py::TestShop::test_x", [IN_API, AT_ROOT, "test_b.py::TestShop::test_x"], [], []),
        ("api/test_a.py::TestShop::test_x", [IN_API, IN_WEB._replace(name="test_x[a]")], [], []),
        ("api/test_a.py::TestShop::test_x", [IN_API, IN_WEB._replace(name="test_y")], [], [AT_ROOT]),
        ("api/test_a.py::TestShop::test_x", [IN_API, IN_WEB._replace(suite="TestCart")], [], [AT_ROOT]),
        ("api/test_a.py::TestShop::test_x", [IN_API, IN_WEB], [1], [AT_ROOT]),
        (
            "api/test_a.py::TestShop::test_x[a]",
            [IN_API._replace(name="test_x[a]")],
            [],
            ["test_a.py::TestShop::test_x[a]"],
        ),
        # A class is listed test by test too.
        ("TestShop::", [AT_ROOT._replace(name="test_x[a]"), AT_ROOT._replace(name="test_x[b]")], [], [AT_ROOT]),
        ("api/test_a.py::", [IN_API], [], [IN_API, AT_ROOT]),
    ],
)
def test_another_spelling_is_listed_only_where_it_fits_no_other_test(written, known, off_trunk, respellings):
    expected = [selector(each) if isinstance(each, str) else each.selector for each in respellings]
    assert among(*known, off_trunk=off_trunk)(written).respellings == expected


def suite(file="", local="", rooted=False):
    return Suite("TestShop", file, local, rooted)


NO_FILE, RELATIVE = suite(), suite("tests/test_a.py")
ABSOLUTE = suite("tests/test_a.py", "/src/api/tests/test_a.py")
ROOTED = suite("api/tests/test_a.py", "tests/test_a.py", rooted=True)


@pytest.mark.parametrize(
    ("first", "second", "may"),
    [
        (NO_FILE, RELATIVE, True),
        (NO_FILE, ROOTED, True),
        (RELATIVE, suite("tests/test_b.py"), False),
        (RELATIVE, suite("api/tests/test_a.py"), False),
        (RELATIVE, ROOTED, True),
        (suite("tests/test_b.py"), ROOTED, False),
        (suite("tests/test_a.py", rooted=True), ROOTED, False),
        (suite("web/tests/test_a.py", "tests/test_a.py", rooted=True), ROOTED, False),
        (ABSOLUTE, suite("api/tests/test_a.py", rooted=True), True),
        (ABSOLUTE, suite("test_a.py"), True),
        (ABSOLUTE, suite("web/tests/test_a.py", rooted=True), False),
        (ABSOLUTE, suite("pi/tests/test_a.py"), False),
        (ABSOLUTE, suite("tests/test_a.py", "/src/web/tests/test_a.py"), False),
    ],
)
def test_two_paths_may_be_one_suite_only_if_one_is_a_vaguer_form_of_the_other(first, second, may):
    assert may_be_same(first, second) == may_be_same(second, first) == may


@pytest.mark.parametrize(
    ("reported", "long_on_trunk", "short_on_trunk", "closest"),
    [
        (ABSOLUTE, True, True, "long"),
        (ABSOLUTE, False, True, "short"),
        (NO_FILE, True, False, "long"),
        (NO_FILE, True, True, "neither"),
        (RELATIVE, True, True, "neither"),
    ],
)
def test_a_report_means_the_suite_on_trunk_that_shares_most_of_its_path(
    reported, long_on_trunk, short_on_trunk, closest
):
    long, short = closeness(ROOTED, long_on_trunk, reported), closeness(RELATIVE, short_on_trunk, reported)
    assert ("neither" if long == short else "long" if long > short else "short") == closest


@pytest.mark.parametrize(("fuller", "vaguer"), [(ROOTED, RELATIVE), (RELATIVE, ABSOLUTE), (ABSOLUTE, NO_FILE)])
def test_the_fullest_description_that_trunk_gives_is_kept(fuller, vaguer):
    assert fullness(fuller, True) > fullness(vaguer, True) > fullness(ROOTED, False)


def moves(written, old, new, vanished=None, others=()):
    """The new tests' ids start at 10."""
    [quarantine] = quarantined(among(*old), issue(written, number=5))
    appeared = {}
    for test_id, test in enumerate(map(ran, new), 10):
        appeared.setdefault(test.name, {})[test_id] = test
    known = among(*old, *["unrelated.py::Unrelated::test_z"] * (10 - len(old)), *new, *others)
    found = moves_of(quarantine, vanished or quarantine.selection.tests, appeared, known)
    assert all((move.issue_id, move.old) == (5, selector(written)) for move in found)
    return {move.new: list(move.ids) for move in found}


@pytest.mark.parametrize(
    ("new", "places"),
    [
        ([], []),
        (["b.py::Shop::test_y"], []),
        (["b.py::Shop::test_x"], [0]),
        (["b.py::Cart::test_x"], [0]),
        (["b.py::Cart::test_x", "c.py::Shop::test_x"], [1]),
        (["b.py::Shop::test_x", "c.py::Shop::test_x"], [0, 1]),
        (["b.py::Cart::test_x", "c.py::Till::test_x"], [0, 1]),
    ],
)
def test_a_test_moves_to_a_new_namesake_in_its_own_class_or_else_in_any(new, places):
    found = moves("a.py::Shop::test_x", ["a.py::Shop::test_x"], new)
    assert found == {selector(new[place]): [(0, 10 + place)] for place in places}


@pytest.mark.parametrize(
    ("written", "vanished", "place", "ids"),
    [
        ("a.py::Shop::test_x", [0, 1], "b.py::Shop::test_x", [(0, 10), (1, 11)]),
        ("a.py::Shop::test_x", [1], "b.py::Shop::test_x", [(1, 11)]),
        ("a.py::Shop::test_x[a]", [0], "b.py::Shop::test_x[a]", [(0, 10)]),
        ("a.py::Shop::", [0, 1], "b.py::Shop::", [(0, 10), (1, 11)]),
        ("a.py::", [0, 1], "b.py::", [(0, 10), (1, 11)]),
        ("test_x", [0], "b.py::Shop::test_x", [(0, 10)]),
    ],
)
def test_a_move_is_as_wide_as_the_entry(written, vanished, place, ids):
    old, new = ([f"{file}::Shop::test_x[{each}]" for each in "ab"] for file in ("a.py", "b.py"))
    assert moves(written, old, new, vanished) == {selector(place): ids}


@pytest.mark.parametrize(
    ("written", "other", "place"),
    [
        ("a.py::", "c.py::Shop::test_y", "b.py::"),
        ("a.py::", "b.py::Cart::test_y", "b.py::Shop::test_x"),
        ("a.py::Shop::", "b.py::Cart::test_y", "b.py::Shop::"),
        ("a.py::Shop::", "b.py::Shop::test_y", "b.py::Shop::test_x"),
        ("a.py::Shop::test_x[a]", "b.py::Shop::test_y", "b.py::Shop::test_x[a]"),
    ],
)
def test_a_move_disables_no_test_that_was_there_already(written, other, place):
    found = moves(written, ["a.py::Shop::test_x[a]"], ["b.py::Shop::test_x[a]"], others=[other])
    assert found == {selector(place): [(0, 10)]}


@pytest.mark.parametrize(
    ("old", "new", "moved"),
    [(IN_API, "test_a.py::", False), (IN_API, "test_b.py::", True), (AT_ROOT, "", True)],
)
def test_the_same_path_from_the_runners_folder_is_no_move(old, new, moved):
    assert bool(moves("test_x", [old], [f"{new}TestShop::test_x"])) == moved


def test_a_file_that_only_names_its_suite_moves_too():
    [quarantine] = quarantined(among(Test("pays", "a.py")), issue("a.py::"))
    [move] = moves_of(quarantine, [0], {"pays": {1: Test("pays", "b.py")}}, among())
    assert move.new == Selector("", "", "b.py")
