"""Monorepos, whole classes and files, and doctests, with real pytest."""

import shutil
import sys

import pytest

from flakeward_ci.identity import Test
from tests.support.ci_job import Checkout
from tests.support.reports import failed, junit
from tests.support.world import FLAKEWARD
from tests.upgrade.released_plugin import run_released_pytest

PARSE = "import os\ndef test_parse(): assert not os.environ.get('FAIL')\n"
IN_A, IN_B, OLD_PATH = (f"{folder}tests/test_utils.py::test_parse" for folder in ("packages/a/", "packages/b/", ""))


@pytest.fixture
def checkout(world, tmp_path):
    checkout = Checkout(world, tmp_path / "checkout")
    checkout.write(".git/HEAD", "")
    return checkout


@pytest.fixture
def monorepo(checkout):
    for package in "ab":
        checkout.write(f"packages/{package}/pytest.ini", "")
        checkout.write(f"packages/{package}/tests/test_utils.py", PARSE)
    return checkout


def skips(checkout, run=Checkout.pytest, packages="ab"):
    return [name for name in packages if "1 skipped" in run(checkout, within=f"packages/{name}").stdout]


def test_disabling_a_test_in_one_package_leaves_the_other_running(monorepo):
    assert skips(monorepo) == []
    assert "fits 2 tests" in monorepo.world.say("/disable test_parse")
    answer = monorepo.world.say(f"/disable {IN_A}")
    assert "the one in packages/a/tests/test_utils.py; 1 test of that name is elsewhere" in answer
    assert skips(monorepo) == ["a"]
    assert "It is not disabled" in monorepo.world.say(f"/flaky status {IN_B}")


@pytest.mark.parametrize(
    ("within", "report", "change"),
    [("packages/{}", "junit.xml", "true"), (".", "packages/{}/junit.xml", "cd packages/{}")],
)
def test_the_gate_tells_the_packages_apart(monorepo, within, report, change):
    def gate(package, **extra):
        tests = f"{change.format(package)} && {sys.executable} -m pytest -p no:flakeward --junitxml=junit.xml"
        words = ["gate", report.format(package), "--", "sh", "-c", tests]
        return monorepo.run(FLAKEWARD, *words, within=within.format(package), **extra).returncode

    assert gate("a") == gate("b") == 0
    monorepo.world.say(f"/disable {IN_B}")
    assert (gate("a", FAIL="1"), gate("b", FAIL="1")) == (1, 0)


def test_the_gate_takes_the_package_from_the_command_and_never_guesses(monorepo):
    def gate(package, *ending, **extra):
        tests = [sys.executable, "-m", "pytest", "-p", "no:flakeward", f"packages/{package}", "--junitxml=junit.xml"]
        return monorepo.run(FLAKEWARD, "gate", "junit.xml", *(ending or ["--", *tests]), **extra)

    gate("a")
    monorepo.world.say(f"/disable {IN_A}")
    monorepo.pytest("-p", "no:flakeward", "packages/b", "--junitxml=junit.xml", FAIL="1")
    afterwards = gate("b", "--exit-code", "1")
    assert afterwards.returncode == 1 and "may be from any of packages/a, packages/b" in afterwards.stdout
    assert (gate("a", FAIL="1").returncode, gate("b", FAIL="1").returncode) == (0, 1)


def test_equal_reports_from_two_packages_are_both_kept(monorepo):
    for package in "ab":
        monorepo.write(f"packages/{package}/junit.xml", junit(failed(Test("test_parse", "tests.test_utils"))).decode())
    assert monorepo.run(FLAKEWARD, "upload", "packages").returncode == 0
    assert "fits 2 tests" in monorepo.world.say("/flaky status test_parse")


def test_a_copy_without_git_is_still_told_apart_by_its_folder(monorepo):
    assert skips(monorepo) == []
    monorepo.world.say(f"/disable {IN_A}")
    shutil.rmtree(monorepo.folder / ".git")
    assert skips(monorepo) == ["a"] and "fits 2 tests" in monorepo.world.say("/flaky status test_parse")


def test_a_report_from_a_container_gets_the_checkouts_paths(checkout):
    def gate(package):
        checkout.write(f"packages/{package}/test/cart.js", "")
        checkout.write("r.xml", junit(failed(Test("adds", "cart", f"/app/packages/{package}/test/cart.js"))).decode())
        return checkout.run(FLAKEWARD, "gate", "r.xml", "--exit-code", "1").returncode

    gate("a")
    checkout.world.say("/disable adds")
    assert (gate("a"), gate("b")) == (0, 1)


def test_a_longer_path_does_not_disable_the_test_at_the_root(monorepo):
    monorepo.write("tests/test_utils.py", PARSE)
    monorepo.pytest("tests")
    assert "No test is named" in monorepo.world.say(f"/disable {IN_B}") and monorepo.world.disabled() == {}


def test_a_parameter_is_one_test_in_either_unicode_form(checkout):
    checkout.write(
        "test_a.py", "import os, pytest\n@pytest.mark.parametrize('x', [os.environ['X']])\ndef test_x(x): pass"
    )
    checkout.pytest(X="cafe\u0301")
    checkout.world.say("/disable test_x[caf\xe9]")
    assert all("1 skipped" in checkout.pytest(X=form).stdout for form in ("caf\xe9", "cafe\u0301"))


def test_pytests_own_report_names_the_same_test_wherever_it_is_read(monorepo):
    monorepo.pytest(within="packages/a")
    monorepo.pytest("--junitxml=../../b.xml", within="packages/b")
    monorepo.world.upload((monorepo.folder / "b.xml").read_bytes(), branch="main", commit="abc", job="linux")
    assert "fits 2 tests" in monorepo.world.say("/flaky status test_parse")


def test_a_disable_and_history_under_the_old_path_still_apply(monorepo):
    world = monorepo.world
    run_released_pytest(monorepo, within="packages/a", FAIL="1")
    world.say(f"/disable {OLD_PATH}")
    monorepo.write("tests/test_utils.py", PARSE)
    assert skips(monorepo) == ["a", "b"] and "1 skipped" in monorepo.pytest("tests").stdout
    assert skips(monorepo) == skips(monorepo, run_released_pytest) == ["a", "b"]
    answer = world.say(f"/flaky status {IN_A}")
    assert "It is skipped" in answer and "1 failure" in answer
    assert "enabled too:\n• test_parse (" in world.say(f"/enable {IN_B}")


def test_a_test_at_the_root_is_not_the_one_in_a_package(monorepo):
    monorepo.write("tests/test_utils.py", PARSE)
    monorepo.pytest("tests")
    assert skips(monorepo) == []
    monorepo.world.say(f"/disable {OLD_PATH}")
    assert skips(monorepo) == [] and "1 skipped" in monorepo.pytest("tests").stdout


def test_the_released_plugin_obeys_a_new_disable_only_where_it_cannot_hit_another_test(monorepo):
    monorepo.pytest(within="packages/a")
    monorepo.world.say("/disable test_parse")
    assert skips(monorepo, run_released_pytest, "a") == ["a"]
    assert skips(monorepo) == ["a"]
    assert skips(monorepo, run_released_pytest) == []


@pytest.fixture
def classes(checkout):
    checkout.write(
        "test/test_a.py",
        """
        import pytest

        class TestA:
            @pytest.mark.parametrize("n", [1, 2])
            def test_x(self, n): pass

            class TestInner:
                def test_y(self): pass

        class TestAB:
            def test_x(self): pass

        def test_z(): pass
        """,
    )
    checkout.write("test/test_b.py", "class TestA:\n    def test_x(self): pass")
    return checkout


@pytest.mark.parametrize(
    ("title", "count"), [("test/test_a.py::TestA", 3), ("test/test_a.py::TestA::TestInner", 1), ("test/test_a.py", 5)]
)
def test_an_issue_disables_a_whole_class_or_file(classes, title, count):
    issue = classes.world.file_issue(f"DISABLED {title}")
    assert f"Every test in: `{title}`" in issue.comments[0].body
    assert f"{6 - count} passed, {count} skipped" in classes.pytest().stdout
    assert f"{6 - count} passed, {count} skipped" in run_released_pytest(classes).stdout
    assert "test_y (TestA.TestInner)" in classes.world.get_list(format="pytorch").json()


def test_slack_shows_what_a_class_holds_before_it_disables_it(classes):
    world = classes.world
    classes.pytest()
    assert "fits 2 classes or files" in world.say("/disable TestA")
    preview = world.say("/disable test_a.py::TestA on linux because the fixture hangs")
    assert "holds 3 tests" in preview and "test_y" in preview and world.disabled() == {}
    assert "disabled every test in test/test_a.py::TestA on linux" in world.press(preview, "Disable 3 tests on linux")
    assert [issue.title for issue in world.open_issues] == ["DISABLED test/test_a.py::TestA"]
    assert "3 passed, 3 skipped" in classes.pytest().stdout
    assert "as part of test/test_a.py::TestA" in world.say("/flaky status test_y")
    assert "Still skipped, because test/test_a.py::TestA is listed" in world.say("/enable test_y")
    world.say("/enable test/test_a.py::TestA")
    assert "6 passed" in classes.pytest().stdout


def test_disabling_a_file_does_not_excuse_its_failing_to_load(classes):
    classes.world.file_issue("DISABLED test/test_b.py")
    classes.write("test/test_b.py", "import nowhere")
    assert classes.pytest().returncode == 2


@pytest.mark.parametrize("file", ["docs/guide.rst", "docs/test_guide.txt"])
@pytest.mark.parametrize("by", ["slack", "issue"])
def test_a_doctest_is_one_test_to_the_plugin_the_gate_and_people(checkout, file, by):
    checkout.write(file, ">>> 1\n2\n")
    node_id, options = f"{file}::{file.removeprefix('docs/')}", ["--doctest-glob=*.rst", "--doctest-glob=*.txt"]
    tests = [sys.executable, "-m", "pytest", "-p", "no:flakeward", "--junitxml=j.xml", *options]
    assert (
        checkout.pytest(*options).returncode == checkout.run(FLAKEWARD, "gate", "j.xml", "--", *tests).returncode == 1
    )
    assert "2 failures" in checkout.world.say(f"/flaky status {node_id}")
    checkout.world.say(f"/disable {node_id}") if by == "slack" else checkout.world.file_issue(f"DISABLED {node_id}")
    assert "1 skipped" in checkout.pytest(*options).stdout
    assert checkout.run(FLAKEWARD, "gate", "j.xml", "--", *tests).returncode == 0
