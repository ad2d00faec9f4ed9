"""Names that look like something else."""

import pytest

from flakeward_ci.disabled import DisabledList, Listed
from flakeward_ci.identity import COLLECTION, Selector, Test
from flakeward_ci.python_names import from_node_id
from flakeward_ci.spelling import clean_name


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
    ],
)
def test_what_a_class_or_a_file_holds(selector, test, matches):
    assert selector.matches(test) == matches
