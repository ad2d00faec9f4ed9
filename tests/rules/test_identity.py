"""Which tests a selector matches. `disables.py` explains how both are written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flakeward_ci.identity import COLLECTION, Selector, Test, family, stand_in_id, stem, stems
from tests.rules.disables import ran, selector


@pytest.mark.parametrize(
    ("written", "name", "matches"),
    [
        ("test_x", "test_x", True),
        ("test_x", "test_xy", False),
        ("test_x", "test_X", False),
        ("test_x", "test_x[a]", True),
        ("test_x", "test_x[a[0]]", True),
        ("test_x[a]", "test_x[a]", True),
        ("test_x[a]", "test_x[b]", False),
        ("test_x[a]", "test_x", False),
        ("[smoke] pays", "[smoke] pays", True),
        ("[smoke] pays", "[smoke] refunds", False),
        ("TestGet", "TestGet/v1/users", True),
        ("TestGet", "TestGetAll/v1", False),
        ("TestGet/v1", "TestGet/v1/users", True),
        ("TestGet/v1", "TestGet/v10", False),
        ("TestGet/v1", "TestGet", False),
        ("FuzzParse", "FuzzParse/seed#0", True),
        # These slashes start no subtest.
        ("reads a", "reads a/b", False),
        ("TestGet/GET_/v1", "TestGet/GET_/v1/users", False),
        ("TestGet//v1", "TestGet//v1/users", False),
        # An issue keeps its author's spelling.
        ("packs[Gzip@3e0e1046]", "packs[Gzip@…]", True),
        ("cafe\u0301", "caf\u00e9", True),
    ],
)
def test_a_name_covers_its_parameters_and_subtests(written, name, matches):
    assert Selector(written).matches(Test(name, "Shop")) == matches
    assert Selector(written, "Shop").matches(Test(name, "Shop")) == matches


@pytest.mark.parametrize(
    ("written", "suite", "loosely", "exactly"),
    [
        ("CartTest", "CartTest", True, True),
        ("CartTest", "ShopTest", False, False),
        ("CartTest", "BigCartTest", False, False),
        ("CartTest", "com.shop.CartTest", True, False),
        ("com.shop.CartTest", "CartTest", True, False),
        ("shop.CartTest", "com.shop.CartTest", True, False),
        ("org.shop.CartTest", "shop.CartTest", True, False),
        ("shop.CartTest", "com.workshop.CartTest", False, False),
        ("com.shop.CartTest", "com.admin.CartTest", False, False),
        # These dots separate no packages.
        ("cart.spec.ts", "cart.spec.ts", True, True),
        ("cart.spec.ts", "admin.cart.spec.ts", False, False),
        ("ts", "cart.spec.ts", False, False),
        ("example.com/shop", "example.com/shop", True, True),
        ("example.com/shop", "api.example.com/shop", False, False),
        ("e2e\\cart.spec.ts", "e2e/cart.spec.ts", True, True),
    ],
)
def test_a_suite_may_be_shortened_unless_it_is_known_to_be_in_full(written, suite, loosely, exactly):
    for name in ("pays", ""):
        assert Selector(name, written).matches(Test("pays", suite)) == loosely
        assert Selector(name, written).matches(Test("pays", suite), ["file"]) == loosely
        assert Selector(name, written).matches(Test("pays", suite), ["suite"]) == exactly


@pytest.mark.parametrize(
    ("written", "file", "local", "loosely", "exactly"),
    [
        ("api/test_a.py", "api/test_a.py", "", True, True),
        (".\\api\\test_a.py", "api/test_a.py", "", True, True),
        ("/home/runner/work/shop/shop/api/test_a.py", "api/test_a.py", "", True, True),
        ("api/test_a.py", "api/test_b.py", "", False, False),
        ("api/test_a.py", "web/test_a.py", "", False, False),
        ("test_a.py", "api/test_a.py", "", False, False),
        # An older issue gives the path from the runner's folder.
        ("test_a.py", "api/test_a.py", "test_a.py", True, False),
        ("api/test_a.py", "api/test_a.py", "test_a.py", True, True),
        ("web/test_a.py", "api/test_a.py", "test_a.py", False, False),
        # An absolute path does not show where the repository starts.
        ("api/tests/test_a.py", "tests/test_a.py", "/src/api/tests/test_a.py", True, True),
        ("web/tests/test_a.py", "tests/test_a.py", "/src/api/tests/test_a.py", False, False),
        ("pi/tests/test_a.py", "tests/test_a.py", "/src/api/tests/test_a.py", False, False),
        # PyTorch runs from its test folder too.
        ("test/test_a.py", "test_a.py", "", True, True),
        ("test_a.py", "test/test_a.py", "", True, True),
        ("tests/test_a.py", "test_a.py", "", False, False),
    ],
)
def test_a_file_tells_namesakes_apart(written, file, local, loosely, exactly):
    test = Test("test_x", "TestShop", file, local)
    for name, suite in [("test_x", "TestShop"), ("", "TestShop"), ("", "")]:
        assert Selector(name, suite, written).matches(test) == loosely
        assert Selector(name, suite, written).matches(test, ["suite"]) == loosely
        assert Selector(name, suite, written).matches(test, ["file"]) == exactly


@pytest.mark.parametrize(
    ("written", "test", "matches"),
    [
        ("test_a.py::TestShop::test_x", "test_a.py::TestCart::test_x", False),
        ("test_a.py::TestShop::test_x", "test_a.py::TestOuter.TestShop::test_x", False),
        ("test_a.py::test_a::test_x", "test_a.py::TestShop::test_x", False),
        # What either side leaves out is not compared.
        ("TestShop::test_x", "test_a.py::TestShop::test_x", True),
        ("test_a.py::TestShop::test_x", "TestShop::test_x", True),
        ("test_a.py::TestShop::test_x", "TestCart::test_x", False),
        ("TestShop::test_x", "test_x", True),
        # One dotted path, split into file and class in two ways.
        ("api/Shop.py::Shop::test_x", "api.py::Shop::test_x", True),
        # Whole classes and files.
        ("TestShop::", "TestShop.TestInner::test_x", True),
        ("com.CartTest::", "com.CartTest$Inner::pays", True),
        ("TestShop::", "TestShopping::test_x", False),
        ("TestShop.TestInner::", "TestShop::test_x", False),
        ("test_a.py::TestShop::", "test_a.py::TestShop.TestInner::test_x", True),
        ("test_a.py::TestShop::", "test_b.py::TestShop.TestInner::test_x", False),
        ("test_a.py::TestShop::", "test_a.py::TestOuter.TestShop::test_x", False),
        ("test_a.py::", "TestShop::test_x", False),
        ("test_a.py::", f"test_a.py::test_a::{COLLECTION}", False),
        ("", "test_a.py::TestShop::test_x", False),
    ],
)
def test_a_class_or_a_file_covers_only_what_is_inside_it(written, test, matches):
    assert selector(written).matches(ran(test)) == matches


@pytest.mark.parametrize(("suite", "matches"), [("e2e/cart.spec.ts", True), ("e2e/shop.spec.ts", False)])
def test_a_file_covers_a_suite_that_is_named_after_it(suite, matches):
    assert Selector("", "", "e2e/cart.spec.ts").matches(Test("pays", suite)) == matches


@pytest.mark.parametrize(("file", "matches"), [("e2e/cart.spec.ts", True), ("admin/cart.spec.ts", False)])
def test_a_suite_that_is_written_as_an_absolute_path_gives_the_file(file, matches):
    assert Selector("pays", "/src/e2e/cart.spec.ts").matches(Test("pays", "cart.spec.ts", file)) == matches


@pytest.mark.parametrize(
    ("written", "label"),
    [
        ("test_x", "test_x"),
        ("test_a.py::TestShop::test_x", "test_x (__main__.TestShop)"),
        ("com.CartTest::pays", "pays (com.CartTest)"),
        ("TestShop::", "* (__main__.TestShop)"),
        ("test_a.py::", "test_a.py"),
        ("test_a.py::TestOuter.TestShop::", "test_a.py::TestOuter::TestShop"),
    ],
)
def test_a_label_is_an_issues_title(written, label):
    assert selector(written).label == label


@pytest.mark.parametrize(
    ("name", "its_family", "its_stem"),
    [
        ("test_x[a/b]", "test_x", "test_x"),
        ("TestGet/v1[0]", "TestGet/v1", "TestGet"),
        ("reads a/b", "reads a/b", "reads a/b"),
        ("[smoke] pays", "[smoke] pays", "[smoke] pays"),
    ],
)
def test_a_family_lacks_parameters_and_a_stem_lacks_subtests_too(name, its_family, its_stem):
    assert (family(name), stem(name)) == (its_family, its_stem)


@given(st.lists(st.sampled_from(["Test", "Fuzz", "x", "/", "[", "]", "_", " "]), min_size=1).map("".join))
def test_a_selector_has_the_stem_of_every_test_that_it_matches(name):
    test = Test(name, "Shop", "test_a.py")
    assert test.selector.matches(test, ["suite", "file"])
    for written in (Selector(name[: end + 1]) for end in range(len(name))):
        assert not written.matches(test) or stems([written]) == {stem(name)}


# Claims and snoozes are stored under these, so they must never change.
@pytest.mark.parametrize(("name", "key"), [("", -1), ("123456789", -1 - 0xCBF43926), ("\ud800", -1 - 0x6464C2B0)])
def test_a_stand_in_id_is_negative_and_stable(name, key):
    assert stand_in_id(name) == key
