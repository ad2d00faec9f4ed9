"""Which package a test is in, where a report or a job does not simply say."""

import pytest

from bot.rules.recognition import closeness
from flakeward_ci.disabled import DisabledList
from flakeward_ci.gating.unproven import rule_on_all
from flakeward_ci.identity import Test
from flakeward_ci.origin import Origin
from flakeward_ci.reports.results import Failure, Report, Suite
from tests.rules.disables import among, entry, ran


@pytest.mark.parametrize(
    ("origin", "test", "file", "local"),
    [
        (Origin("/r", "a"), Test("x", "S", "t.py"), "a/t.py", "t.py"),
        (Origin("/r", "."), Test("x", "S", "t.py"), "t.py", ""),
        (Origin("/r", "a"), Test("x", "cart.spec.ts"), "a/cart.spec.ts", ""),
        (Origin("/r", "a"), Test("x", "com.Cart"), "", ""),
        (Origin("", "/app/a"), Test("x", "S", "t.py"), "t.py", "/app/a/t.py"),
        (Origin("", "/app/a"), Test("x", "com.Cart"), "", ""),
        (Origin(), Test("x", "S", "t.py"), "t.py", ""),
    ],
)
def test_a_test_gets_all_that_is_known_of_its_path(origin, test, file, local):
    assert origin.root_test(test) == test._replace(file=file, local=local)


@pytest.mark.parametrize(
    ("suite", "disabled", "excused"),
    [
        (Suite("S", "t.py"), ["a/t.py"], False),
        (Suite("S", "t.py"), ["b/t.py"], False),
        (Suite("S", "t.py"), ["a/t.py", "b/t.py"], True),
        (Suite("S", "t.py"), ["t.py"], True),
        (Suite("S", "a/t.py", rooted=True), ["a/t.py"], True),
        (Suite("S", "x/t.py", "/app/a/x/t.py"), ["a/x/t.py"], True),
    ],
)
@pytest.mark.parametrize("mode", ["skip", "mute"])
def test_a_failure_from_one_of_several_packages_must_be_excused_in_each(suite, disabled, excused, mode):
    report = Report(origin=Origin(candidates=("a", "b")), failures=[Failure(suite, "test_x", 1, False)])
    listed = DisabledList([entry(f"{file}::S::test_x", mode=mode) for file in disabled], [])
    assert [ruling.excused for ruling in rule_on_all([report], 1, listed).values()] == [excused]


@pytest.mark.parametrize(
    ("other", "listed"),
    [
        (ran("b/t/x.py::S::test_x", "t/x.py"), False),
        (ran("b/t/x.py::S::test_x"), False),
        (ran("b/elsewhere/y.py::S::test_x", "t/x.py"), False),
        (ran("test/t/x.py::S::test_x"), False),
        (ran("b/t/y.py::S::test_x", "t/y.py"), True),
    ],
)
def test_the_shorter_path_is_listed_only_if_no_other_test_can_have_it(other, listed):
    selection = among(ran("a/t/x.py::S::test_x", "t/x.py"), other)("a/t/x.py::S::test_x")
    assert [spelling.file for spelling in selection.respellings] == ["t/x.py"] * listed


def test_an_absolute_path_is_closest_to_the_file_that_it_ends_with():
    reported = Suite("S", "t/x.py", "/app/b/t/x.py")
    known = [Suite("S", file) for file in ("a-long-name/t/x.py", "t/x.py", "b/t/x.py")]
    assert [closeness(suite, True, reported)[1] for suite in known] == [0, 6, 8]
