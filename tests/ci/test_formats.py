"""The formats other than JUnit, and folders that mix them."""

import contextlib
import gzip
import io
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from flakeward_ci.identity import SET_UP
from flakeward_ci.refusal import Refused
from flakeward_ci.reports import limits
from flakeward_ci.reports.files import (
    counted_once,
    packed_members,
    read_paths,
    read_stream,
    report_files,
)
from flakeward_ci.reports.results import Suite, total
from flakeward_ci.reports.unread import unread_results
from flakeward_ci.reports.writing import Case, as_junit
from tests.support.reports import zipped

REAL = Path(__file__).parent / "formats"


def read(data):
    [report] = read_stream("r", io.BytesIO(data.encode() if isinstance(data, str) else data))
    return report


def results(*reports):
    """What became of each test, by "suite name"."""
    found = {}
    for report in reports:
        found |= {f"{suite.name} {name}": "passed" for suite, names in report.ran.items() for name in names}
        found |= {f"{suite.name} {name}": "skipped" for suite, names in report.skipped.items() for name in names}
    for failure in (failure for report in reports for failure in report.failures):
        found[f"{failure.suite.name} {failure.name}"] = "flaky" if failure.passed else "failed"
    return found


def trx_result(outcome, name="Adds", inner="", message="boom"):
    error = f"<Output><ErrorInfo><Message>{message}</Message><StackTrace>at here</StackTrace></ErrorInfo></Output>"
    start = f'<UnitTestResult testId="1" testName="{name}" outcome="{outcome}" duration="00:01:01.5000000">'
    return f"{start}{error if message else ''}<InnerResults>{inner}</InnerResults></UnitTestResult>"


def trx(*listed, outcome="Completed", summary=""):
    return f"""<TestRun id="7" xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010">
      <Times start="1970-01-02T01:00:00.0000000+01:00" finish="1970-01-02T01:01:30.0000000+01:00"/>
      <Results>{"".join(listed)}</Results>
      <TestDefinitions>
        <UnitTest id="1"><TestMethod className="Shop.Cart, Shop.Tests, Version=1.0.0.0, Culture=neutral"/></UnitTest>
      </TestDefinitions>
      <ResultSummary outcome="{outcome}">{summary}</ResultSummary></TestRun>"""


def run_info(text, outcome="Error"):
    return f'<RunInfos><RunInfo outcome="{outcome}"><Text>{text}</Text></RunInfo></RunInfos>'


def failure(message="boom"):
    return f"<failure><message>{message}</message><stack-trace>at here</stack-trace></failure>"


def nunit(case, fixture='result="Passed"', message="", run=""):
    return f"""<test-run start-time="1970-01-02 00:00:00Z" {run}><test-suite name="Shop.dll" duration="90">
      <test-suite name="Cart" fullname="Shop.Cart" {fixture}>{failure(message)}
        <test-case name="Adds" fullname="Shop.Cart.Adds" duration="61.5" {case}>{failure()}</test-case>
      </test-suite></test-suite></test-run>"""


def nunit2(case, name="Shop.Cart.Adds", fixture='result="Success"', message=""):
    return f"""<test-results date="1970-01-02" time="00:00:00"><test-suite name="Cart" time="90" {fixture}>
      {failure(message)}<results><test-case name='{name}' time="61,5" {case}>{failure()}</test-case></results>
      </test-suite></test-results>"""


def xunit(result, error="", header=""):
    errors = f"<errors><error {error}>{failure()}</error></errors>" if error else "<errors/>"
    return f"""<assemblies><assembly name="C:\\out\\Shop.dll" run-date="1970-01-02" run-time="00:00:00" time="90"
      {header}>{errors}<collection>
      <test name="Shop.Cart.Adds" type="Shop.Cart" time="61.5" result="{result}">{failure()}</test>
      </collection></assembly></assemblies>"""


def method(status, more="", thrown="java.lang.AssertionError", name="Adds", argument=None):
    params = f"<params><param><value> <![CDATA[{argument}]]> </value></param></params>" if argument else ""
    texts = "<message>boom</message><full-stacktrace>at here</full-stacktrace>"
    exception = f'<exception class="{thrown}">{texts}</exception>' if thrown else ""
    return f'<test-method name="{name}" status="{status}" duration-ms="61500" {more}>{params}{exception}</test-method>'


def ng(*methods, header=""):
    return f"""<testng-results {header}><suite started-at="1970-01-02T00:00:00 UTC" duration-ms="90000"><test>
      <class name="Shop.Cart">{"".join(methods)}</class></test></suite></testng-results>"""


def ctrf(status, tool="jest", summary=(), **more):
    test = {"name": "Adds", "suite": "Shop.Cart", "duration": 61500, "message": "boom", "trace": "at here"}
    times = {"start": 1_800_000_000_000, "stop": 1_800_000_090_000}
    body = {"tool": {"name": tool}, "summary": times | dict(summary), "tests": [test | {"status": status} | more]}
    return json.dumps({"reportFormat": "CTRF", "results": body})


def junit(inner="", name="Adds", suite="Shop.Cart", more=""):
    return f'<testsuite><testcase classname="{suite}" name="{name}" {more}>{inner}</testcase></testsuite>'


RETRIED = method("SKIP", 'retried="true"')
FAILING = {
    "a.trx": trx(trx_result("Failed")),
    "nunit3.xml": nunit('result="Failed"'),
    "nunit2.xml": nunit2('result="Failure"'),
    "xunit.xml": xunit("Fail"),
    "testng-results.xml": ng(method("FAIL")),
    "ctrf.json": ctrf("failed"),
}
OUTCOMES = {
    "passed": [
        *(trx(trx_result(word, "Shop.Cart.Adds")) for word in ("Passed", "Warning")),
        *(nunit(f'result="{word}"') for word in ("Passed", "Warning")),
        nunit2('result="Success"'),
        nunit2('executed="True" success="True"'),
        xunit("Pass"),
        ng(method("PASS"), method("PASS", 'is-config="true"', name="open")),
        ng(method("SKIP", thrown="org.testng.SkipException"), method("PASS")),
        ctrf("passed", retries=0, flaky=False),
        ctrf("passed", retries=1, retryAttempts=[{"status": "passed"}]),
    ],
    "skipped": [
        *(trx(trx_result(word)) for word in ("NotExecuted", "Inconclusive")),
        *(nunit(f'result="{word}"') for word in ("Skipped", "Inconclusive")),
        nunit2('result="Ignored"'),
        nunit2('executed="False"'),
        *map(xunit, ("Skip", "NotRun")),
        ng(method("SKIP"), method("SKIP", 'is-config="true"', name="open")),
        *map(ctrf, ("skipped", "pending")),
        ctrf("other", rawStatus="todo"),
    ],
    "flaky": [
        ng(RETRIED, method("PASS")),
        ng(method("PASS"), RETRIED),
        ng(method("PASS"), method("SKIP")),
        ng(method("PASS"), method("SUCCESS_PERCENTAGE_FAILURE")),
        ctrf("passed", retries=2),
        ctrf("passed", flaky=True),
        ctrf("passed", retryAttempts=[{"status": "failed"}]),
    ],
    "failed": [
        *(trx(trx_result(word)) for word in ("Error", "Timeout", "Aborted", "NotRunnable", "Novel", "")),
        trx(trx_result("Failed"), trx_result("Passed")),
        *map(nunit, ('result="Failed" label="Error"', 'result="Skipped" label="Invalid"', 'result="Novel"', "")),
        *map(nunit2, ('result="Error"', 'result="NotRunnable"', 'result="Cancelled"', 'success="False"')),
        *map(xunit, ("Novel", "")),
        ng(method("Novel")),
        ng(RETRIED),
        ng(RETRIED, method("FAIL")),
        ng(method("FAIL"), method("PASS")),
        *map(ctrf, ("other", "novel", None)),
        ctrf("failed", retries=1, flaky=True),
    ],
}


def numbered(value):
    return "" if len(str(value)) > 40 else None


@pytest.mark.parametrize(("kind", "text"), [(k, text) for k, texts in OUTCOMES.items() for text in texts], ids=numbered)
def test_outcomes(kind, text):
    assert results(read(text)) == {"Shop.Cart Adds": kind}


@pytest.mark.parametrize("name", FAILING)
def test_errors_and_times(name):
    report = read(FAILING[name])
    [found] = report.failures
    assert (found.headline, found.detail, found.seconds, found.tries) == ("boom", "boom\nat here", 61.5, 1)
    assert (report.seconds, report.gaps) == (90, [])
    assert report.started == (1_800_000_000 if name == "ctrf.json" else 86400)


@pytest.mark.parametrize(
    ("text", "tries"),
    [(ng(RETRIED, method("FAIL"), RETRIED), 3), (ctrf("failed", retries=2), 3), (ctrf("passed", retries=1e30), 100)],
    ids=numbered,
)
def test_tries(text, tries):
    assert read(text).failures[0].tries == tries


def rows(*outcomes):
    return "".join(trx_result(outcome, f"Adds ({at})") for at, outcome in enumerate(outcomes))


ADDS, CLASS_FAILED = {"Shop.Cart Adds": "passed"}, {f"Shop.Cart {SET_UP}": "failed"}
ADDS_FAILED = {"Shop.Cart Adds": "failed"}
ECHO = "One or more child tests had errors"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            trx(trx_result("Failed", inner=rows("Failed", "Passed"), message="")),
            {"Shop.Cart Adds (0)": "failed", "Shop.Cart Adds (1)": "passed"},
        ),
        (trx(trx_result("Passed", inner=rows("Failed"))), {"Shop.Cart Adds (0)": "failed"}),
        (trx(trx_result("Failed", inner=rows("Passed"), message="")), ADDS_FAILED | {"Shop.Cart Adds (0)": "passed"}),
        (trx(trx_result("Error", inner=rows("Failed"), message="own")), ADDS_FAILED | {"Shop.Cart Adds (0)": "failed"}),
        (trx(trx_result("Passed"), summary=run_info("Cleanup Failure")), ADDS | {f"tests {SET_UP}": "failed"}),
        (trx(trx_result("Passed"), summary=run_info("No adapter", "Warning")), ADDS),
        (trx(trx_result("Failed"), summary=run_info("[xUnit.net 00:00:00.3] Shop.Cart.Adds [FAIL]")), ADDS_FAILED),
        (re.sub(r"<(/?)", r"<\1t:", trx(trx_result("Failed"))).replace("xmlns", "xmlns:t"), ADDS_FAILED),
        (nunit('result="Passed"', 'result="Failed" site="TearDown"'), ADDS | CLASS_FAILED),
        (nunit('result="Passed"', 'result="Failed"'), ADDS | CLASS_FAILED),
        (nunit('result="Failed" site="Parent"', 'result="Failed" site="SetUp"'), ADDS_FAILED | CLASS_FAILED),
        (nunit('result="Failed"', 'result="Failed" site="Child"', ECHO), ADDS_FAILED),
        (nunit('result="Failed"', 'result="Failed" site="Child"', f"{ECHO}\nTearDown : x"), ADDS_FAILED | CLASS_FAILED),
        (nunit('result="Failed"', 'result="Failed" site="Parent"', "OneTimeSetUp: x"), ADDS_FAILED),
        (nunit2('result="Failure"', fixture='result="Failure"'), ADDS_FAILED),
        (nunit2('result="Failure"', fixture='result="Error"', message="TearDown : x"), ADDS_FAILED | CLASS_FAILED),
        (nunit2('result="Success"', 'Shop.Cart("a.b").Adds(1.5,").")'), {'Shop.Cart("a.b") Adds(1.5,").")': "passed"}),
        (xunit("Pass", 'type="test-class-cleanup" name="Shop.Cart"'), ADDS | CLASS_FAILED),
        (xunit("Pass", 'type="assembly-cleanup"'), ADDS | {f"Shop.dll {SET_UP}": "failed"}),
        (ng(method("PASS"), method("FAIL", 'is-config="true"', name="close")), ADDS | CLASS_FAILED),
        (
            ng(method("FAIL", argument="EUR"), method("PASS", argument="JPY")),
            {"Shop.Cart Adds[EUR]": "failed", "Shop.Cart Adds[JPY]": "passed"},
        ),
        (
            ng(method("SKIP", argument="Cart@3e0e1046"), method("PASS", argument="Cart@1753acfe")),
            {"Shop.Cart Adds[Cart@…]": "flaky"},
        ),
        (ctrf("passed", suite=["a", "b"]), {"a > b Adds": "passed"}),
        (ctrf("passed", suite=None, filePath="/src/a.js"), {"a.js Adds": "passed"}),
        (ctrf("passed", name="\ud83d\x00!"), {"Shop.Cart \ufffd!": "passed"}),
        (ctrf("failed", name=""), CLASS_FAILED),
        (ctrf("passed", "pytest", name="t/test_a.py::TestA::test_b[x::y]"), {"TestA test_b[x::y]": "passed"}),
        (ctrf("passed", "playwright", suite="web > a.spec.ts > cart"), {"a.spec.ts cart › Adds[web]": "passed"}),
    ],
    ids=numbered,
)
def test_rows_names_and_failures_outside_tests(text, expected):
    assert results(read(text)) == expected


@pytest.mark.parametrize(
    ("text", "gap"),
    [
        (trx(trx_result("Passed"), outcome="Aborted"), "aborted"),
        (trx(trx_result("PassedButRunAborted")), "aborted"),
        (trx(outcome="Failed", summary=run_info("The active test run was aborted. Reason:")), "aborted"),
        (trx(trx_result("Passed"), outcome="Failed"), "lists no failure"),
        (trx(trx_result("Failed"), summary='<Counters total="2"/>'), "more tests"),
        (trx(trx_result("Failed"), summary='<Counters failed="1" timeout="1"/>'), "more failures"),
        (trx(trx_result("Failed", inner=rows("Failed")), summary='<Counters total="2" failed="2"/>'), ""),
        (nunit('result="Failed" label="Cancelled"'), "cancelled"),
        (nunit('result="Failed"', run='total="2"'), "more tests"),
        (nunit('result="Failed"', run='testcasecount="9" total="1" failed="1"'), ""),
        (xunit("Pass", 'type="fatal"'), "fatal error"),
        (xunit("Fail", header='failed="1" errors="1"'), "more failures"),
        (xunit("Fail", 'type="test-cleanup"', 'total="1" failed="1" errors="1"'), ""),
        (ng(method("FAIL"), header='total="2"'), "more tests"),
        (ng(RETRIED, method("FAIL"), method("FAIL"), header='total="4" ignored="1" failed="2"'), ""),
        (ctrf("failed", summary={"failed": 2}), "more failures"),
        (ctrf("passed", summary={"tests": 1, "failed": 1}, retries=1), ""),
    ],
    ids=numbered,
)
def test_gaps(text, gap):
    assert [gap in found for found in read(text).gaps] == ([True] if gap else [])


def test_what_testng_really_wrote():
    report = read((REAL / "testng-results.xml").read_bytes())
    assert report.gaps == []
    assert results(report) == {
        **{f"shop.CartTest {name}": "passed" for name in ("adds", "formats[JPY, 2]", "formats[, 3]")},
        **{f"shop.CartTest {name}": "failed" for name in ("totals", "formats[EUR, 1]")},
        **{f"shop.CartTest {name}": "skipped" for name in ("later", "pays")},
        "shop.CartTest syncs": "flaky",
        "shop.DbTest saves": "skipped",
        f"shop.DbTest {SET_UP}": "failed",
    }


def folder_of(tmp_path, files):
    for name, data in files.items():
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return tmp_path


def zip_of(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def as_uploaded(*paths):
    return zip_of({f"{at}/{name}": stream.read() for at, (name, stream) in enumerate(packed_members(paths))})


@pytest.mark.parametrize("name", FAILING)
@pytest.mark.parametrize(
    "save",
    [
        lambda name, text: {name: text.encode("utf-8-sig")},
        lambda name, text: {name.upper(): text.encode("utf-16")},
        lambda name, text: {f"{name}.gz": gzip.compress(text.encode())},
        lambda name, text: {"all.zip": zip_of({name: text})},
    ],
)
def test_every_format_in_a_folder_and_on_the_bot(tmp_path, name, save):
    folder = folder_of(tmp_path, save(name, FAILING[name]))
    assert results(*read_paths([folder])) == results(read(as_uploaded(folder))) == ADDS_FAILED
    assert unread_results([folder]) == []


BOOM = '<failure message="boom">at here</failure>'
CONFIG = method("FAIL", 'is-config="true"', name="open")


@pytest.mark.parametrize(
    ("other", "twin", "expected"),
    [
        *[(text, junit(BOOM), {"failed": 1}) for text in FAILING.values()],
        (xunit("Pass"), junit(name="Shop.Cart.Adds"), {"passed": 1}),
        (xunit("Skip"), junit("<skipped/>"), {"skipped": 1}),
        (xunit("Pass"), junit("<skipped/>"), {"passed": 1, "skipped": 1}),
        (xunit("Pass"), junit(suite="Shop.Till"), {"passed": 2}),
        (xunit("Fail"), as_junit([Case(Suite("Shop.Cart"), "Adds", "failure", "boom")]), {"failed": 2}),
        (xunit("Fail"), junit(), {"failed": 1, "passed": 1}),
        (xunit("Fail"), junit('<flakyFailure message="boom"/>'), {"failed": 1, "flaky": 1}),
        (xunit("Fail"), junit('<failure message="no disk"/>'), {"failed": 2}),
        (xunit("Fail"), junit(BOOM, suite="Shop.Till"), {"failed": 2}),
        (ng(method("FAIL", argument="EUR")), junit(BOOM, "Adds[EUR](0)"), {"failed": 1}),
        (ng(method("FAIL", argument="EUR")), junit(BOOM, "Adds[JPY](1)"), {"failed": 2}),
        (ng(method("FAIL", argument="EUR"), method("FAIL", argument="JPY")), junit(BOOM), {"failed": 2}),
        (ng(CONFIG), junit(BOOM, "open"), {"failed": 1}),
        (ng(CONFIG, method("FAIL")), junit(BOOM), {"failed": 2}),
        (ng(CONFIG, method("SKIP")), junit(BOOM), {"failed": 2}),
        (ng(RETRIED, method("PASS")), junit(), {"flaky": 1}),
        (ctrf("passed", retries=1, filePath="a.test.js"), junit(suite="Adds"), {"flaky": 1}),
        (ctrf("failed", message="Error boom"), junit(BOOM, suite="Adds"), {"failed": 1}),
        (ctrf("failed", message="", trace=""), junit(BOOM), {"failed": 2}),
        (ctrf("failed", filePath="web/a.js"), junit(BOOM, more='file="api/a.js"'), {"failed": 2}),
    ],
    ids=numbered,
)
def test_results_in_two_formats_count_once_and_lose_no_failure(tmp_path, other, twin, expected):
    folder = folder_of(tmp_path, {"a.xml": other, "b.xml": twin})
    counted_again = counted_once([*read_paths([folder]), read(trx())])
    for reports in (counted_again, read_stream("r", io.BytesIO(as_uploaded(folder)))):
        counts = {kind: count for kind, count in vars(total(reports)).items() if count}
        assert counts == expected | {"tests": sum(expected.values())}
        assert sum(not found.passed for report in reports for found in report.failures) == expected.get("failed", 0)


def test_a_twin_adds_no_time_and_keeps_its_gap():
    reports = read_stream("r", io.BytesIO(zipped(a_trx=trx(trx_result("Passed"), outcome="Aborted"), b_xml=junit())))
    assert [(report.seconds, len(report.gaps)) for report in reports] == [(0, 1), (0, 0)]


SECRET = "hunter2"
NOT_RESULTS = {
    "auth.json": json.dumps({"token": SECRET}),
    "reporter.json": json.dumps({"reportFormat": "CTRF", "token": SECRET}),
    "broken.json": '{"a": ' + SECRET,
    "deep.json": "[" * 100_000,
    "empty.json": "",
    "damaged.json.gz": b"\x1f\x8bnot gzip",
    "settings.xml": f"<settings><password>{SECRET}</password></settings>",
    "coverage.xml": "<coverage><packages/></coverage>",
    "jacoco.xml": '<!DOCTYPE report PUBLIC "-//JACOCO//DTD" "report.dtd"><report><class name="TestCase"/></report>',
    "pom.xml": '<project><configuration><testCase name="a"/></configuration></project>',
    "checkstyle.xml": '<checkstyle><file name="TestCase.java"><error line="1"/></file></checkstyle>',
    "failsafe-summary.xml": '<failsafe-summary result="255"><failures>1</failures></failsafe-summary>',
    "testng-failed.xml": '<suite><test name="a"><classes><class name="B"/></classes></test></suite>',
    ".last-run.json": '{"status": "failed", "failedTests": ["a"]}',
    "shop.CartTest.txt": "-----\nTest set: shop.CartTest\n-----\nTests run: 1, Failures: 1",
    "run.log": "TAP version 13\nnot ok 1 adds",
    "go.txt": "ok  \texample.test/shop\t0.1s",
    "shot.png": b"\x89PNG\r\n\x1a\n\xff",
    "index.html": '<html><testcase name="a"/></html>',
}
UNREAD = {
    "output.xml": '<?xml version="1.0"?>\n<!-- a -->\n<robot generator="Robot 7"><suite/></robot>',
    "catch.xml": '<Catch2TestRun name="a"/>',
    "Test.xml": '<Site Name="a"><Testing><TestList/></Testing></Site>',
    "boost.xml": "<TestLog><TestSuite/></TestLog>",
    "cppunit.xml": "<TestRun><FailedTests/></TestRun>",
    "xunit1.xml": '<assembly name="a.dll" test-framework="xUnit.net 1.9"/>',
    "wrapped.xml": f"<report>{junit()}</report>",
    "results.junit": junit(),
    "ctrf.txt": ctrf("failed"),
    "a.tap": "TAP version 14\n1..1",
    "plan.txt": "# a\r\n1..2\r\nok 1",
    "bare": "not ok 1 - adds",
    "jest.json": '{"numFailedTests": 1, "numTotalTests": 1}',
    "mocha.json": '{"stats": {"passes": 0, "failures": 1}}'.encode("utf-16"),
    "cucumber.json.gz": gzip.compress(b'[{"elements": [{"keyword": "Scenario"}]}]'),
    "go.jsonl": '{"Action":"start","Package":"a"}\n{"Action":"fail","Package":"a"}',
}


@pytest.mark.parametrize("in_zip", [False, True])
def test_other_files_are_neither_refused_nor_uploaded(tmp_path, in_zip):
    files = NOT_RESULTS | UNREAD | {"a.xml": junit()}
    folder = folder_of(tmp_path, {"all.zip": zip_of(files)} if in_zip else files)
    [report] = read_paths([folder])
    assert results(report) == ADDS
    assert [stream.read() for _, stream in packed_members([folder])] == [junit().encode()]
    assert not [file for file in report_files(folder) if ".json" in file.name]
    names = [f"{name} in {folder / 'all.zip'}" if in_zip else str(folder / name) for name in UNREAD]
    assert sorted(unread_results([folder / "all.zip" if in_zip else folder])) == sorted(names)
    assert sorted(unread_results([folder])) == sorted(names)


def test_ctrf_from_before_it_had_a_name_is_found(tmp_path):
    folder_of(tmp_path, {"a.json": ctrf("failed").replace("reportFormat", "x")})
    assert report_files(tmp_path) == [tmp_path / "a.json"]


@pytest.mark.parametrize("text", [ctrf("failed")[:-9], ctrf("failed", trace="x" * 2000)], ids=["cut off", "too large"])
def test_unreadable_ctrf_is_a_gap_beside_a_report_and_refused_alone(tmp_path, monkeypatch, text):
    monkeypatch.setattr(limits, "JSON_BYTES", 1000)
    with pytest.raises(Refused, match=r"a\.json"):
        read_paths([folder_of(tmp_path, {"a.json": text})])
    broken, sound = read_paths([folder_of(tmp_path, {"b.xml": junit()})])
    assert "a.json" in broken.gaps[0]
    assert results(sound) == results(read(as_uploaded(tmp_path))) == ADDS


@pytest.mark.parametrize("name", FAILING)
@pytest.mark.parametrize(
    ("limit", "value"), [("UNPACKED_BYTES", 99), ("TEST_CASES", 0), ("TAGS", 3), ("NAME_LENGTH", 3)]
)
def test_limits(monkeypatch, name, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(Refused, match=r"over|past"):
        read(FAILING[name])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE t [<!ENTITY a "b">]>' + xunit("Pass"), "declares an XML entity"),
        ("<test-run>" + "<test-suite>" * 200, "nests elements"),
        (trx(trx_result("Passed"))[:-5], "is cut off"),
        ("[" * 200_000, "not valid JSON"),
        ('{"results": {"tests": [1]}}', "not a JSON object"),
    ],
    ids=numbered,
)
def test_refusals(text, cause):
    with pytest.raises(Refused, match=cause):
        read(text)


def test_junit_loads_no_other_reader(tmp_path):
    code = "import sys, pathlib, flakeward_ci.reports.files as f; f.read_paths([pathlib.Path()]); print(*sys.modules)"
    folder = folder_of(tmp_path, {"a.xml": junit(), "coverage.xml": "<coverage/>", "a.json": "{}"})
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True)
    assert not re.findall(r"reports\.(?:cases|twins)", loaded)


def is_read_or_refused(text):
    with contextlib.suppress(Refused):
        reports = read_stream("r", io.BytesIO(zipped(a_xml=text, b_xml=junit(BOOM))))
        assert all(count >= 0 for report in reports for count in vars(report.counts).values())
        "".join(results(*reports)).encode()


TAGS = (
    "UnitTestResult InnerResults UnitTest TestMethod Times RunInfo Text Message Counters ResultSummary test-suite "
    "test-case message assembly test error suite class test-method param value exception TestRun test-run assemblies"
)
ATTRIBUTES = "name fullname testName id type outcome result status site duration time start total is-config retried"
VALUES = st.sampled_from(
    ["", "Failed", "FAIL", "SKIP", "Passed", "true", "a.b(", ".", "1e308", "nan", "9:9:9:9", "Adds"]
)


def element(tags, children):
    attributes = st.dictionaries(st.sampled_from(ATTRIBUTES.split()), VALUES, max_size=5)
    return st.builds(
        lambda tag, named, inner: f"<{tag} {' '.join(f'{k}={v!r}' for k, v in named.items())}>{''.join(inner)}</{tag}>",
        st.sampled_from(tags.split()),
        attributes,
        st.lists(children, max_size=4),
    )


@seed(1)
@settings(max_examples=200, deadline=None)
@given(
    element(
        "TestRun test-run test-results assemblies testng-results",
        st.recursive(VALUES, lambda children: element(TAGS, children), max_leaves=8),
    )
)
def test_any_xml_is_read_or_refused(text):
    is_read_or_refused(text)


KEYS = st.sampled_from(
    ["name", "status", "suite", "filePath", "retries", "retryAttempts", "duration", "trace", "start"]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | VALUES | st.sampled_from(["\udc00", "a.py::b", "a.js"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=6,
)


@seed(1)
@settings(max_examples=200, deadline=None)
@given(st.sampled_from(["pytest", "playwright"]), JSON, st.lists(st.dictionaries(KEYS, JSON), max_size=2))
def test_any_json_is_read_or_refused(tool, summary, tests):
    is_read_or_refused(json.dumps({"results": {"tool": {"name": tool}, "summary": summary, "tests": tests}}))
