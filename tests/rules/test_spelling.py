"""One test gets one name and one path, whichever machine and runner reported it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flakeward_ci.identity import Test
from flakeward_ci.origin import Origin
from flakeward_ci.python_names import from_node_id, is_python, locate_python
from flakeward_ci.spelling import clean_name, clean_path, clean_suite, may_need_cleaning

COMPOSED, DECOMPOSED = "caf\u00e9", "cafe\u0301"


@pytest.mark.parametrize(
    ("name", "cleaned"),
    [
        ("packs[Gzip@3e0e1046]", "packs[Gzip@…]"),
        ("Gzip@3e0e1046", "Gzip@…"),
        ("packs[Gzip@3e0e1]", "packs[Gzip@…]"),
        ("packs[com.shop.Gzip$1@3e0e1046, Zip@1b6d3586]", "packs[com.shop.Gzip$1@…, Zip@…]"),
        ("packs[[Ljava.lang.String;@3e0e1046]", "packs[[Ljava.lang.String;@…]"),
        ("packs[Shop$$Lambda$14/0x0000000800c03000@3e0e1046]", "packs[Shop$$Lambda…@…]"),
        ("test_x[<Gzip object at 0x7f3a5c2d1e50>]", "test_x[<Gzip object at …>]"),
        ("test_x[<Gzip object at 0x7F3A5C>]", "test_x[<Gzip object at …>]"),
        ("packs #<Gzip:0x00007f3a5c2d1e50>", "packs #<Gzip:…>"),
        ("TestPack/0xc000123abc", "TestPack/…"),
        ("e2e\\cart.spec.ts > splits a\\b", "e2e/cart.spec.ts > splits a\\b"),
        (DECOMPOSED, COMPOSED),
    ],
)
def test_what_differs_between_runs_is_taken_out_of_a_name(name, cleaned):
    assert clean_name(name) == cleaned
    assert may_need_cleaning(["test_plain", name])


@pytest.mark.parametrize(
    "name",
    [
        "packs[Gzip@3e0e]",
        "packs[Gzip@3e0e10467]",
        "installs[left-pad@3e0e1046]",
        "Installs left-pad@3e0e1046",
        "mails[Bob@decade.com]",
        "mails[Bob@faded-host]",
        "test_x[0xdeadbeef]",
        "reads at 0x7f3a5",
        "TestPack/0xc000123abcd",
        "test_x[a\\b.js]",
        "Shop\\CartTest",
        "test_x[①]",
    ],
)
def test_what_tells_two_tests_apart_stays(name):
    assert clean_name(name) == name


def test_plain_names_need_no_cleaning():
    assert not may_need_cleaning(["test_x[a-1]", "TestGet/v1"])


words = st.sampled_from(["Gzip", "a", "3e0e1046", "0x7f3a5c", "0xc000123abc", "Shop$$Lambda", "a.js", COMPOSED])
separators = st.sampled_from(["@", " at ", "/", "\\", ", ", "]"])


@given(st.lists(st.tuples(words, separators).map("".join)).map("".join) | st.text())
def test_cleaning_a_name_again_changes_nothing_and_the_quick_look_misses_nothing(name):
    cleaned = clean_name(name)
    assert clean_name(cleaned) == cleaned
    assert may_need_cleaning([name]) or cleaned == name


@pytest.mark.parametrize(
    ("path", "cleaned"),
    [
        ("", ""),
        ("api/tests/test_a.py", "api/tests/test_a.py"),
        (" .\\api\\test_a.py ", "api/test_a.py"),
        ("../test_a.py", "../test_a.py"),
        (f"{DECOMPOSED}.py", f"{COMPOSED}.py"),
        ("/home/runner/work/shop/shop/api/tests/test_a.py", "api/tests/test_a.py"),
        ("/home/runner/work/shop/shop/shop/test_a.py", "shop/test_a.py"),
        ("D:\\a\\shop\\shop\\api\\tests\\test_a.py", "api/tests/test_a.py"),
        ("src/shop/shop/test_a.py", "src/shop/shop/test_a.py"),
        ("/src/api/tests/test_a.py", "tests/test_a.py"),
        ("/test_a.py", "test_a.py"),
    ],
)
def test_a_path_becomes_relative(path, cleaned):
    assert clean_path(path) == cleaned


@pytest.mark.parametrize(
    ("given_as", "cleaned"),
    [
        (("Shop\\CartTest", "CartTest.php"), ("Shop\\CartTest", "CartTest.php")),
        ((DECOMPOSED, ""), (COMPOSED, "")),
        (("e2e\\cart.spec.ts", ""), ("e2e/cart.spec.ts", "")),
        (("/src/e2e/cart.spec.ts", ""), ("cart.spec.ts", "/src/e2e/cart.spec.ts")),
        (("/src/e2e/cart.spec.ts", "e2e/cart.spec.ts"), ("cart.spec.ts", "e2e/cart.spec.ts")),
        (("/api/users", ""), ("/api/users", "")),
    ],
)
def test_only_a_suite_that_names_a_file_is_read_as_a_path(given_as, cleaned):
    assert clean_suite(*given_as) == cleaned


@pytest.mark.parametrize(
    ("root", "folder", "path", "rooted"),
    [
        ("", "", "test_a.py", ""),
        ("/src", "", "test_a.py", ""),
        ("", ".", "test_a.py", "test_a.py"),
        ("", "api", "tests/test_a.py", "api/tests/test_a.py"),
        ("", "api", "", ""),
        ("", "api\\v1", "test_a.py", "api/v1/test_a.py"),
        ("", "/src", "test_a.py", ""),
        ("", "api", "../web/test_a.py", "web/test_a.py"),
        ("", "api", "../../test_a.py", ""),
        ("/src", "web", "/src/api/test_a.py", "api/test_a.py"),
        ("/src", "web", "/src2/api/test_a.py", ""),
        ("", "api", "/src/api/test_a.py", ""),
        ("D:/Src", "", "d:/src/Api/test_a.py", "Api/test_a.py"),
    ],
)
def test_a_path_is_given_from_the_root_only_where_that_is_known(root, folder, path, rooted):
    assert Origin(root, folder).from_root(path) == rooted


@pytest.mark.parametrize(
    ("classname", "file", "python"),
    [
        ("TestShop", "shop.py", True),
        ("test_a.TestShop", "test_a.rb", False),
        ("tests.test_a.TestShop", "", True),
        ("tests.test_a-b", "", True),
        ("com.latest_shop.CartTest", "", False),
        ("e2e/cart.test_a", "", False),
    ],
)
def test_python_is_told_by_the_file_or_else_by_the_module(classname, file, python):
    assert is_python(classname, file) == python


@pytest.mark.parametrize(
    ("classname", "file", "located"),
    [
        ("tests.test_a", "", ("test_a", "tests/test_a.py")),
        ("tests.test_a.TestShop", "", ("TestShop", "tests/test_a.py")),
        ("test_a._TestShop", "", ("_TestShop", "test_a.py")),
        ("Api.test_a.TestOuter.TestShop", "", ("TestOuter.TestShop", "Api/test_a.py")),
        ("TestShop", "", ("TestShop", "")),
        ("__main__.TestShop", "test_a.py", ("TestShop", "test_a.py")),
        # The file settles what letter case cannot.
        ("tests.test_a.shop_tests", "tests/test_a.py", ("shop_tests", "tests/test_a.py")),
        ("test_a.shop_tests.TestInner", "test_a.py", ("shop_tests.TestInner", "test_a.py")),
        ("api.tests.test_a", "", ("test_a", "api/tests/test_a.py")),
        ("tests.Shop", "tests/Shop.py", ("Shop", "tests/Shop.py")),
        # An inherited test's file is that of its base class.
        ("tests.test_ab.TestShop", "tests/test_a.py", ("TestShop", "tests/test_ab.py")),
        ("docs.api.guide.rst", "", ("docs.api.guide.rst", "docs/api/guide.rst")),
        ("docs.v1.2.rst", "docs/v1.2.rst", ("docs.v1.2.rst", "docs/v1.2.rst")),
        ("tests.yaml", "tests/yaml.py", ("yaml", "tests/yaml.py")),
    ],
)
def test_a_dotted_name_is_split_into_class_and_file(classname, file, located):
    assert locate_python(classname, file) == located


@pytest.mark.parametrize(
    ("node_id", "name", "suite", "file"),
    [
        ("test_x", "test_x", "", ""),
        ("tests/test_a.py::test_x", "test_x", "test_a", "tests/test_a.py"),
        ("tests\\test_a.py::TestOuter::TestShop::test_x", "test_x", "TestOuter.TestShop", "tests/test_a.py"),
        ("test_a.py::TestShop::test_x[a::b[0]]", "test_x[a::b[0]]", "TestShop", "test_a.py"),
        ("test_a.py::test_x[<A at 0x7f3a5c>]", "test_x[<A at …>]", "test_a", "test_a.py"),
        ("docs/guide.rst::guide.rst", "guide.rst", "docs.guide.rst", "docs/guide.rst"),
    ],
)
def test_a_node_id_names_the_test_as_its_junit_report_does(node_id, name, suite, file):
    assert from_node_id(node_id) == Test(name, suite, file)
