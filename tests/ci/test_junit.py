"""The report reader, dialect by dialect."""

import contextlib
import gzip
import io
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flakeward_ci.errors import DETAIL_LENGTH
from flakeward_ci.identity import SET_UP, Test
from flakeward_ci.refusal import Refused
from flakeward_ci.reports import limits
from flakeward_ci.reports.files import read_paths, read_stream
from flakeward_ci.reports.results import Suite
from flakeward_ci.spelling import clean_name
from tests.support.reports import LEAK, STEADY, failed, flaked, junit, passed, skipped, zipped

FAIL = '<failure message="boom">trace</failure>'


def read(data):
    [report] = read_stream("r.xml", io.BytesIO(data.encode() if isinstance(data, str) else data))
    return report


def kinds(data):
    counts = read(data).counts
    return {kind: getattr(counts, kind) for kind in ("passed", "failed", "skipped", "flaky") if getattr(counts, kind)}


def cases(*inners, suite="pytest", classname="test_a", root=""):
    body = "".join(f'<testcase classname="{classname}" name="t">{inner}</testcase>' for inner in inners)
    return f'<testsuites name="{root}"><testsuite name="{suite}">{body}</testsuite></testsuites>'


@pytest.mark.parametrize(
    ("tries", "kind", "failed_tries"),
    [
        (["", "", FAIL], "failed", 3),
        (["", ""], "flaky", 1),
        (["", "", ""], "flaky", 2),
        ([FAIL, '<error message="failed on teardown with x"/>'], "failed", 1),
        (["<rerun/>", "<rerun/>", FAIL], "failed", 3),
        (["<rerun/>", ""], "flaky", 1),
        (["<rerun/><rerun/>"], "flaky", 2),
        (["<rerun/>" + FAIL], "failed", 2),
    ],
)
def test_pytest_writes_a_failed_try_as_an_empty_case(tries, kind, failed_tries):
    assert kinds(cases(*tries)) == {kind: 1}
    assert read(cases(*tries)).failures[0].tries == failed_tries


def test_pytest_is_known_under_another_suite_name():
    assert kinds(cases("", "", FAIL, suite="unit", classname="pkg.test_a.TestA")) == {"failed": 1}


def test_running_every_test_on_each_worker_is_no_retry():
    body = '<testcase classname="test_a" name="a"/><testcase classname="test_a" name="b"/>' * 2
    assert kinds(f'<testsuite name="pytest" tests="4">{body}</testsuite>') == {"passed": 2}


@pytest.mark.parametrize(
    ("tries", "kind"),
    [
        ([FAIL, ""], "flaky"),
        (["", ""], "passed"),
        ([FAIL, FAIL], "failed"),
        (["<flakyFailure/>"], "flaky"),
        (["<flakyError><stackTrace>x</stackTrace></flakyError>"], "flaky"),
        (["<error/><rerunError/>"], "failed"),
        (["<skipped/>", FAIL], "failed"),
        (["<skipped/><error/>"], "failed"),
        (["<skipped/>"], "skipped"),
    ],
)
def test_other_runners(tries, kind):
    assert kinds(cases(*tries, suite="s", classname="com.a.B")) == {kind: 1}


@pytest.mark.parametrize("as_suites", [False, True])
@pytest.mark.parametrize(
    ("tries", "passes", "by_name"),
    [
        (["", FAIL], False, False),
        ([FAIL, "", FAIL], False, False),
        (["", FAIL, "<skipped/>"], False, False),
        (["<flakyFailure/>", FAIL], False, False),
        ([FAIL, ""], True, True),
        (["", FAIL, ""], True, True),
        ([FAIL, "", ""], True, True),
        ([FAIL, "", "<skipped/>"], True, True),
        ([FAIL, "<flakyFailure/>"], True, True),
        (["<flakyFailure/>", ""], True, False),
    ],
)
def test_no_retry_follows_a_pass(tries, passes, by_name, as_suites):
    text = cases(*tries, suite="s", classname="com.a.B")
    if as_suites:
        text = text.replace("</testcase><testcase", '</testcase></testsuite><testsuite name="s"><testcase')
    [failure] = read(text).failures
    assert (failure.passed, failure.passed_by_name) == (passes, by_name)


@pytest.mark.parametrize(
    ("text", "by_name"),
    [
        (cases("", FAIL, root="flakeward"), False),
        (cases("", ""), False),
        (cases("<rerun/>", ""), False),
        (cases(FAIL, ""), True),
    ],
)
def test_flakes_of_pytest_and_the_plugin(text, by_name):
    [failure] = read(text).failures
    assert (failure.passed, failure.passed_by_name) == (True, by_name)


@pytest.mark.parametrize("name", ['name=""', ""])
@pytest.mark.parametrize("inners", [[FAIL], ["<error/>", ""], ["", FAIL], [FAIL, "<skipped/>"]])
def test_a_nameless_failure_is_the_set_up(name, inners):
    report = read(cases(*inners, suite="s", classname="com.a.B").replace('name="t"', name))
    assert [(failure.test, failure.passed) for failure in report.failures] == [(Test(SET_UP, "com.a.B"), False)]
    assert (report.counts.tests, report.counts.failed, report.repeats) == (1, 1, 1)


OTHER = '<error message="no disk"/>'
TEARDOWN = '<error message="failed on teardown">closing</error>'


@pytest.mark.parametrize(
    ("text", "detail", "further"),
    [
        (cases(FAIL), "trace", ()),
        (cases(FAIL + OTHER + FAIL + OTHER), "trace\n\nno disk\n\ntrace\n\nno disk", ("no disk",)),
        (cases("", FAIL, TEARDOWN), "trace\n\nclosing", ("failed on teardown",)),
        (cases(OTHER, FAIL), "trace", ()),
        (cases('<rerun message="no disk"/>' + FAIL), "trace", ()),
        (cases(FAIL, "", OTHER, root="jest tests"), "trace\n\nno disk", ("no disk",)),
    ],
)
def test_every_error_of_the_last_try_is_kept(text, detail, further):
    [failure] = read(text).failures
    assert (failure.headline, failure.detail, failure.further_signatures) == ("boom", detail, further)


def test_a_long_error_leaves_room_for_the_others():
    long = f"<failure>{'at here ' * 2000}</failure>"
    [failure] = read(cases(long + OTHER + long)).failures
    assert "no disk" in failure.detail
    assert len(failure.detail) <= DETAIL_LENGTH


def test_the_last_of_very_many_errors_is_kept():
    [failure] = read(cases(FAIL * 5000 + OTHER)).failures
    assert failure.further_signatures == ("no disk",)
    assert len(failure.detail) <= DETAIL_LENGTH


def suite(header, *inners, classname="a.B"):
    body = "".join(f'<testcase classname="{classname}" name="t{n}">{x}</testcase>' for n, x in enumerate(inners))
    return f"<testsuite {header}>{body}</testsuite>"


def failing_with(text):
    return suite("", f'<failure message="Failed">{text}</failure>')


def mocha(first, second):
    return '<testsuites name="Mocha Tests">' + suite('tests="5"', first) + suite("", second) + "</testsuites>"


GO = "=== RUN   TestA\n--- FAIL: TestA (0.00s)\n"
STACK = "\ngoroutine 4 [running]:\nmain.f()\n"


@pytest.mark.parametrize(
    ("text", "gap"),
    [
        (suite('tests="2" failures="1"', FAIL, ""), ""),
        (suite('failures="1" errors="1"', FAIL, ""), "more failures (2) than it lists (1)"),
        (suite('tests="3"', FAIL, ""), "more tests (3) than it lists (2)"),
        (suite('tests="3" skipped="1"', FAIL, "<skipped/>"), "more tests"),
        (suite('tests="many"', FAIL), ""),
        (f'<testsuites errors="2">{suite("", FAIL)}</testsuites>', "more failures"),
        ("<testsuites>" + suite('tests="2"', "") + suite("", "", "") + "</testsuites>", "more tests"),
        (f'<testsuite tests="3" failures="1">{suite("", FAIL)}{suite("", "", "")}</testsuite>', ""),
        (suite('tests="2" errors="2"', "<error/><rerunError/>"), ""),
        (suite('name="pytest" tests="9" failures="2"', FAIL * 2), ""),
        (suite('name="unit" tests="9"', FAIL, classname="tests.test_a"), ""),
        (suite('name="pytest" failures="2"', FAIL), "more failures"),
        (suite('hostname="tbd" tests="9"', FAIL), ""),
        ('<testsuites tests="3" skipped="2">' + suite('tests="3"', FAIL) + "</testsuites>", ""),
        ('<testsuites tests="4" skipped="2">' + suite('tests="4"', FAIL) + "</testsuites>", "more tests"),
        (mocha(FAIL, ""), ""),
        (mocha("", FAIL), "more tests"),
        (mocha(FAIL, "").replace("t0", "&quot;before each&quot; hook", 1), "more tests"),
        ('<testsuite name="pytest"><testcase time="0"/></testsuite>', "interrupted"),
        ('<testsuite><testcase classname="a.B" name=""><skipped/></testcase></testsuite>', ""),
        (failing_with(GO), ""),
        (failing_with(f"{GO}panic: nil map [recovered]\n{STACK}"), "ended a Go package"),
        (failing_with(f"=== RUN   TestA\npanic: test timed out after 1s\n{STACK}"), "ended a Go package"),
        (failing_with(f"{GO}{'log ' * 3000}\npanic: nil map\n{STACK * 1000}"), "ended a Go package"),
        (failing_with(f"{GO}http: panic serving: nil map{STACK}"), ""),
        (failing_with("=== RUN   TestA\nno config\n"), "in the middle of a test"),
        (failing_with("worker 'gw0' crashed while running 'test_a.py::t'"), "xdist worker crashed"),
        (failing_with("The forked VM terminated without properly saying goodbye."), "Surefire fork died"),
        (failing_with("Process 'Gradle Test Executor 3' finished with non-zero exit value 137"), "executor died"),
        (suite("", "<rerun>worker 'gw0' crashed while running 't'</rerun>"), ""),
        (suite("", '<error message="internal error"/>'), "internal error"),
    ],
    ids=lambda value: value[:40],
)
def test_gaps(text, gap):
    assert [gap in found for found in read(text).gaps] == ([True] if gap else [])


@pytest.mark.parametrize(
    ("stamps", "started"),
    [
        (["1970-01-02T00:00:00"], 86400),
        (["1970-01-02T00:00:00.2500000Z"], 86400.25),
        (["1970-01-02 02:00:00+0200"], 86400),
        (["1970-01-01T18:30:00-05:30"], 86400),
        (["1970-01-02T00:00:00 UTC"], 86400),
        (["Fri, 02 Jan 1970 00:00:00 GMT"], 86400),
        (["1800000000.5"], 1800000000.5),
        (["1800000000500"], 1800000000.5),
        (["1970-01-03T00:00:00", "soon", "1970-01-02T00:00:00"], 86400),
        (["", "2027-13-01T00:00:00", "0001-01-01T00:00:00", "10:00", "nan"], 0),
    ],
)
def test_a_report_starts_with_its_earliest_suite(stamps, started):
    suites = "".join(f'<testsuite timestamp="{stamp}"/>' for stamp in stamps)
    assert read(f"<testsuites>{suites}</testsuites>").started == started


@pytest.mark.parametrize(
    ("time", "seconds"),
    [
        *[(time, 1200.5) for time in ("1200.5", "1,200.5", "1.200,5", "1\xa0200,5")],
        ("0,5", 0.5),
        ("1,200", 1.2),
        ("1,200,000", 1200000),
        ("a,b", 0),
        ("-1", 0),
    ],
)
def test_durations_in_any_locale(time, seconds):
    report = read(f'<testsuite time="{time}"><testcase name="t" time="{time}">{FAIL}</testcase></testsuite>')
    assert report.seconds == report.failures[0].seconds == seconds


def test_equal_titles_are_not_retries_where_the_runner_writes_none():
    assert kinds(cases(FAIL, "", suite="cart", classname="cart", root="Mocha Tests")) == {"failed": 1}


def test_playwright_projects_are_different_tests():
    suite = (
        '<testsuite name="a.spec.ts" hostname="{}"><testcase classname="a.spec.ts" name="t">{}</testcase></testsuite>'
    )
    report = read(f'<testsuites id="">{suite.format("chrome", "")}{suite.format("safari", FAIL)}</testsuites>')
    assert [(failure.test.name, failure.passed) for failure in report.failures] == [("t[safari]", False)]


def test_equal_names_in_different_suites_never_make_a_flake():
    suite = '<testsuite name="{}"><testcase classname="C" name="t">{}</testcase></testsuite>'
    report = read(f"<testsuites>{suite.format('a', FAIL)}{suite.format('b', '')}</testsuites>")
    assert (report.counts.tests, report.counts.flaky, report.failures[0].passed) == (2, 0, False)


def test_status_skips_and_nameless_cases_are_ignored():
    assert kinds('<testsuite><testcase name="a" status="notrun"/><testcase/></testsuite>') == {"skipped": 1}


def test_a_case_after_a_nested_suite_belongs_to_the_outer_one():
    report = read(
        '<testsuite name="out"><testsuite name="in"><testcase name="a"/></testsuite><testcase name="b"/></testsuite>'
    )
    assert report.ran == {Suite("in"): ["a"], Suite("out"): ["b"]}


@pytest.mark.parametrize(
    ("suite", "attributes", "expected"),
    [
        ("pytest", 'classname="test.nn.test_a.TestA"', ("TestA", "test/nn/test_a.py")),
        ("pytest", 'classname="TestA" file="nn\\test_a.py"', ("TestA", "nn/test_a.py")),
        ("pytest", 'classname="tests.test_a"', ("test_a", "tests/test_a.py")),
        ("pytest", 'classname="test_a.Outer.Inner"', ("Outer.Inner", "test_a.py")),
        ("pytest", 'classname="test_a.TestA" file="base.py"', ("TestA", "test_a.py")),
        ("TestA-20270102030405", 'classname=""', ("TestA", "")),
        ("s", 'classname="com.acme.CartTest"', ("com.acme.CartTest", "")),
        ("s", 'classname="Cart" file="/home/runner/work/shop/shop/t/Cart.php"', ("Cart", "t/Cart.php")),
        ("s", 'classname="Cart" file="D:\\a\\shop\\shop\\t\\Cart.php"', ("Cart", "t/Cart.php")),
    ],
)
def test_suite_and_file(suite, attributes, expected):
    [found] = read(f'<testsuite name="{suite}"><testcase name="t" {attributes}/></testsuite>').ran
    assert (found.name, found.file) == expected


@pytest.mark.parametrize("escape", ["\x1b", "&#27;", "&#x1B;", "#x1B"])
def test_colour_codes_and_control_characters_are_dropped(escape):
    [failure] = read(cases(f"<failure>{escape}[31mValueError: no{escape}[0m\x00\x08&#0;</failure>")).failures
    assert failure.headline == zlib.decompress(failure.packed_detail).decode() == "ValueError: no"


def test_a_control_reference_may_straddle_two_chunks():
    for padding in range(2**18 - 150, 2**18 - 80):
        assert kinds(cases(f"<system-out>{'x' * padding}&#x1B;</system-out>")) == {"passed": 1}


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: ('<?xml version="1.0" encoding="utf-8"?>' + text).encode("utf-16"),
        lambda text: ('<?xml version="1.0" encoding="ISO-8859-1"?>' + text).encode("latin-1"),
        lambda text: ('\n  <?xml version="1.0"?>' + text).encode(),
        lambda text: gzip.compress(text.encode()),
        lambda text: zipped(a_xml=text, coverage_xml="<coverage/>", notes_txt="x"),
    ],
)
def test_however_it_is_saved(save):
    assert read(save(junit(passed(Test("test_é", "S"))).decode())).ran == {Suite("S"): ["test_é"]}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (junit(passed(LEAK))[:-20], "is cut off"),
        (b"", "is empty"),
        (b"<html/>", "its root is <html>"),
        (b"Tests run: 1", "not valid XML"),
        (b"{}", "not a CTRF report"),
        (b'<?xml version="1.0" encoding="windows-1259"?><a/>', "its root is <a>"),
        (b'<!DOCTYPE t [<!ENTITY a "b">]><testsuite/>', "declares an XML entity"),
        (b"<testsuite>" * 200, "nests elements"),
        (junit(passed(Test("x" * 10_001, "S"))), "test name of over"),
        (gzip.compress(junit(passed(LEAK)))[:-10], "cannot be unpacked"),
        (zipped(a_xml=junit())[:-10], "cannot be unpacked"),
        (zipped(a_txt="x"), "holds no test report"),
        (zipped(a_zip=zipped(a_xml=junit())), "holds another zip"),
        (zipped(good_xml=junit(), bad_xml=junit()[:-5]), "bad.xml in r.xml is cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(data, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        read(data)
    assert "r.xml" in str(refusal.value)


def test_unpacked_size_is_limited_across_a_zip(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with pytest.raises(Refused, match="smaller parts"):
        read(zipped(**{f"r{n}_xml": junit(passed(LEAK)) for n in range(10)}))


def test_a_folder_gives_every_report_in_it(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "a.XML").write_bytes(junit(passed(LEAK)))
    (tmp_path / "b.xml.gz").write_bytes(gzip.compress(junit(passed(STEADY))))
    (tmp_path / "._b.xml").write_bytes(b"\x00\x05")
    assert len(read_paths([tmp_path])) == 2


names = st.text(st.characters(min_codepoint=32, exclude_categories=["Cs", "Cn"]), min_size=1, max_size=30).map(
    clean_name
)


@given(st.dictionaries(names, st.sampled_from([passed, failed, flaked, skipped]), max_size=8))
def test_any_names_come_back_with_their_results(results):
    report = read(junit(*(write(Test(name, "S")) for name, write in results.items())))
    found = dict.fromkeys(report.ran.get(Suite("S"), []), passed) | dict.fromkeys(
        report.skipped.get(Suite("S"), []), skipped
    )
    found |= {failure.test.name: flaked if failure.passed else failed for failure in report.failures}
    assert found == results


SOUND = junit(flaked(LEAK), failed(STEADY, tries=2), skipped(Test("s", "S")))


@given(st.sampled_from([SOUND, gzip.compress(SOUND), zipped(a_xml=SOUND)]), st.data())
def test_damage_is_read_or_refused_but_never_crashes(whole, data):
    at = data.draw(st.integers(0, len(whole)))
    damaged = whole[:at] + data.draw(st.binary(max_size=6)) + whole[at + data.draw(st.integers(0, 6)) :]
    with contextlib.suppress(Refused):
        counts = read(damaged).counts
        assert counts.tests == counts.passed + counts.failed + counts.skipped + counts.flaky <= 3


@given(st.integers(0, len(SOUND) - 1))
def test_no_beginning_of_a_report_is_accepted(length):
    with pytest.raises(Refused):
        read(SOUND[:length])
