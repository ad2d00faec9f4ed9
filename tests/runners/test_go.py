"""What is particular to Go, with the real `go test` and gotestsum."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from flakeward_ci import identity, runners
from flakeward_ci.disabled import DisabledList, Listed
from flakeward_ci.runners.base import Request
from flakeward_ci.runners.go_command import GoTest, parse
from flakeward_ci.runners.go_events import Events
from flakeward_ci.runners.workspace import Run, Workspace
from tests.runners.projects.go import GO, GOTESTSUM, source
from tests.runners.shop import PATH, Shop

GO_TEST, SUM = "go test -vet=off", "gotestsum --junitfile junit.xml"
with_both = pytest.mark.parametrize("start", [GO_TEST, f"{SUM} -- -vet=off"], ids=["go", "gotestsum"])
NAMESAKE = {"pay/sync_test.go": source("pay", 'func TestSyncs(t *testing.T) { shop.Log("namesake") }')}
TABLE = """
func TestTable(t *testing.T) {
    for _, name := range []string{"b", "b", "bb", "a+(b|c)", "x/y", "api/v1", "api/v1/users", "GET /v", "GET /v/w"} {
        t.Run(name, func(t *testing.T) { shop.Log(t.Name()[10:]) })
    }
}
func TestTablet(t *testing.T) { shop.Log("tablet"); t.Run("b", func(t *testing.T) { shop.Log("tablet/b") }) }
"""


def entries(*names, package="cart"):
    return [Listed(identity.Selector(name, package and f"example.com/shop/{package}")) for name in names]


class Outcome(NamedTuple):
    run: Run
    ran: list[str]

    @property
    def failed(self):
        return {(f.suite.name.rpartition("/")[2], f.name): f for r in self.run.reports for f in r.failures}

    @property
    def reported(self):
        return {name for report in self.run.reports for names in report.ran.values() for name in names}

    @property
    def skipped(self):
        return {entry.selector.name for entry in self.run.skipped}


class Module:
    """The shop's Go module, with a runner but with no gate around it."""

    def __init__(self, folder, monkeypatch):
        self._folder, self._monkeypatch, self._log = folder, monkeypatch, folder / "log"
        (folder / "shop").mkdir()
        monkeypatch.chdir(folder / "shop")
        for name, value in {**GO.environ, "PATH": PATH, "LOG": str(self._log)}.items():
            monkeypatch.setenv(name, value)

    def start(self, command, files=None, script="pass", reports="junit.xml"):
        words = shlex.split(command)
        if missing := [program for program in ("go", words[0]) if not shutil.which(program)]:
            pytest.skip(f"{missing[0]} is not installed; see .ci/install-runners")
        for name, text in (GO.files | (files or {})).items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text)
            os.utime(name, (1e9, 1e9))  # Go does not cache what it learns from a file that has just changed.
        self._log.write_text("")
        self._monkeypatch.setenv("SCRIPT", script)
        self.runner = runners.recognise(Workspace(words, [Path(reports)], self._folder))
        return self

    def run(self, skip=(), **request):
        before = len(self._log.read_text())
        run = self.runner.run(Request(DisabledList(skip), **request))
        return Outcome(run, self._log.read_text()[before:].splitlines())


@pytest.fixture
def module(tmp_path, monkeypatch):
    return Module(tmp_path, monkeypatch)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("go test", "go test -json"),
        ("go test -run A -v ./a ./b -tags x", "go test -run=A -v -tags=x -json ./a ./b"),
        ("go test ./a -update -db x --count 2", "go test --count=2 -json ./a -update -db x"),
        ("go test ./a -args -v b", "go test -json ./a -args -v b"),
        ("go test -update", "go test -json -update"),
        ("go -C api test ./...", "go test -C=api -json ./..."),
        ("go test -c=false", "go test -c=false -json"),
        ("gotestsum", "go test -json ./..."),
        ("gotestsum -f dots -- -race", "go test -race -json"),
        ("gotestsum --rerun-fails --packages './a ./b' --packages=./c -- -args x", "go test -json ./a ./b ./c -args x"),
        ("go run gotest.tools/gotestsum@v1.12.0 --junitfile=a.xml ./a", "go test -json ./a"),
        ("go tool gotestsum -- ./a", "go test -json ./a"),
        ("go test -c", None),
        ("go test -list .", None),
        ("go test -run", None),
        ("go test -newflag ./...", None),
        ("go test ./a -v ./b", None),
        ("go test ./a -ginkgo.junit-report=a.xml", None),
        ("go vet ./...", None),
        ("go run ./cmd/test", None),
        ("go", None),
        ("cargo test", None),
        ("gotestsum --raw-command -- ./test.sh", None),
        ("gotestsum --watch", None),
        ("gotestsum --new-flag x", None),
        ("gotestsum tool slowest", None),
        ("gotestsum --rerun-fails -- ./a", None),
        ("gotestsum --rerun-fails --packages ./a -- -failfast", None),
    ],
)
def test_a_command_is_read_as_go_reads_it_or_not_at_all(command, expected):
    words = shlex.split(command)
    parsed = parse(words[0], words)
    assert (parsed and " ".join(parsed[0].words())) == expected


@pytest.mark.parametrize(
    ("run", "name", "selected"),
    [
        ("", "TestA/b", True),
        ("A$", "TestA/b", True),
        ("Test(B|C)", "TestA/B", False),
        ("A/b c|B", "TestA/b_c", True),
        ("A/b|B", "TestA/c", False),
        ("(A|B)/b", "TestA/b", True),
        ("Test[[:upper:]]", "TestA", True),
    ],
)
def test_a_test_is_run_alone_only_if_the_users_filter_may_select_it(run, name, selected):
    assert GoTest("go", [f"-run={run}"], [], []).selects(name) == selected


def test_a_subtest_is_skipped_only_if_no_other_test_goes_with_it(module):
    module.start(f"{GO_TEST} -run Table ./cart", {"cart/table_test.go": source("cart", TABLE)})
    can, cannot = ["b", "a+(b|c)", "x/y"], ["api/v1", "GET_/v"]
    outcome = module.run(entries("TestSyncs", "TestGone", *(f"TestTable/{name}" for name in can + cannot)))
    assert outcome.ran == ["b#01", "bb", "api/v1", "api/v1/users", "GET_/v", "GET_/v/w", "tablet", "tablet/b"]
    assert outcome.skipped == {f"TestTable/{name}" for name in can}
    assert module.run(only=entries("TestTable/b#01", "TestTable/GET_/v/w")).ran == ["b#01", "GET_/v", "GET_/v/w"]


def test_the_users_filters_and_tags_stay_in_force(module, monkeypatch):
    monkeypatch.setenv("GOFLAGS", f"{GO.environ['GOFLAGS']} -skip=TestTablet/c|Totals")
    tagged = {"cart/table_test.go": "//go:build db\n\n" + source("cart", TABLE)}
    module.start(f"{GO_TEST} -tags db -run 'Tablet|Syncs|Totals' ./...", tagged)
    outcome = module.run(entries("TestTablet/b", "TestTablet", "TestSyncs"))
    assert outcome.ran == ["syncs twice"]
    others = [*entries("TestSyncs", package="elsewhere"), Listed(identity.Selector("test_a[1]", "test_b"))]
    assert module.run(only=[*entries("TestTablet/b", "TestPrepares", "TestTotals"), *others]).ran == [
        "tablet",
        "tablet/b",
    ]
    assert module.run(only=others).ran == []


@with_both
def test_a_package_whose_only_test_is_skipped_says_so(module, start):
    outcome = module.start(f"{start} ./pay").run(entries("TestPays", package=""))
    assert (outcome.run.exit_code, outcome.run.problem, outcome.ran) == (0, "", [])
    assert outcome.run.skipped[0].selector.suite == "example.com/shop/pay"


def test_a_skip_leaves_the_cache_working(module, capfd):
    module.start(f"{GO_TEST} ./a ./b", {f"{p}/a_test.go": source(p, "func TestA(t *testing.T) {}") for p in "ab"})
    for _ in range(2):
        capfd.readouterr()
        assert module.run(entries("TestA", package="a")).skipped == {"TestA"}
    assert capfd.readouterr().out.count("(cached)") == 2


def test_go_before_1_20_skips_nothing_and_stops_at_nothing(module, monkeypatch):
    monkeypatch.setattr(GoTest, "settings", lambda _: (19, ""))
    outcome = module.start(f"{GO_TEST} -failfast ./cart", script="broken").run(entries("TestSyncs"))
    assert outcome.ran == ["prepares", "syncs", "syncs twice", "totals"] and not outcome.skipped


def test_go_test_reports_the_same_tests_as_gotestsum(module):
    files = {
        "panics/a_test.go": source("a", 'func TestA(t *testing.T) { t.Run("b", func(*testing.T) { panic("oh") }) }'),
        "hangs/a_test.go": source("a", "func TestA(t *testing.T) { time.Sleep(time.Hour) }", "time"),
        "unbuilt/a_test.go": "package a\nvar _ = missing\n",
        "skips.go/a_test.go": source("a", 'func TestA(t *testing.T) { t.Skip("no") }\nfunc TestB(t *testing.T) {}'),
    }
    ours, theirs = (
        module.start(f"{start} -timeout 2s ./...", files | GO.faults["late"], reports=reports).run()
        for start, reports in [(GO_TEST, "results"), (f"{SUM} -- -vet=off", "junit.xml")]
    )
    assert ours.run.files == [Path("results/go-test.xml")]
    assert ours.run.reports[0].ran.keys() == theirs.run.reports[0].ran.keys() and ours.reported == theirs.reported
    assert ours.run.reports[0].skipped == theirs.run.reports[0].skipped
    assert ours.failed.keys() == theirs.failed.keys() >= {("cart", "TestMain"), ("panics", "TestA/b")}
    assert ours.failed["hangs", "TestA"].headline == "panic: test timed out after 2s"
    assert "undefined: missing" in ours.failed["unbuilt", "TestMain"].detail


def test_an_older_gos_build_failure_and_a_paused_test_are_read():
    events = Events()
    steps = [("run", "TestWaits"), ("pause", "TestWaits"), ("run", "TestExits"), ("fail", None)]
    lines = [json.dumps({"Action": action, "Package": "a", "Test": test}) for action, test in steps]
    events.feed("\n".join([*lines, "FAIL\tb [build failed]"]).encode())
    events.close()
    failed = [(case.suite, case.name) for path, result in events.results.items() for case in result.cases(path)]
    assert failed == [("a", "TestExits"), ("b", "TestMain")]


def test_the_output_is_what_go_would_have_shown(module, capfd):
    def timeless(text):
        return [line.split("\t0.")[0].split(" (0.")[0] for line in text.splitlines()]

    code = """func TestA(t *testing.T) { t.Log("hidden"); println("printed") }
    func TestB(t *testing.T) { t.Run("c", func(t *testing.T) { t.Error("wrong\\nagain") }) }"""
    for flags in ["./... -count=1", "./pay ./cart -v -count=1 -run TestA|Syncs"]:
        module.start(f"{GO_TEST} {flags}", {"pay/a_test.go": source("pay", code)}).run()
        shown = capfd.readouterr().out
        own = subprocess.run(module.runner.workspace.command, capture_output=True, text=True, check=False)
        assert timeless(shown) == timeless(own.stdout)
    module.start(f"{GO_TEST} -json ./pay").run()
    assert [json.loads(line) for line in capfd.readouterr().out.splitlines()][-1]["Action"] == "fail"


@with_both
def test_a_rerun_covers_what_has_not_passed_and_leaves_whole_reports(module, start):
    first = {"a/a_test.go": source("a", 'func TestFirst(t *testing.T) { shop.Log("first") }')}
    module.start(f"{start} -count=1 -p 1 -failfast -shuffle=on ./...", first, "flake,pass")
    stopped = module.run()
    again = module.run(earlier=stopped.run)
    assert "first" not in again.ran and "pays" in again.ran and not again.run.exit_code
    assert again.ran[: len(stopped.ran) - 1] == stopped.ran[1:]
    assert {"TestFirst", "TestSyncs", "TestTotals", "TestPays"} <= again.reported


@with_both
def test_the_coverage_profile_stays_whole(module, start):
    files = NAMESAKE | {
        f"{p}/{p}.go": f"package {p}\nvar _ = used()\nfunc used() int {{ return 1 }}\n" for p in ("cart", "pay")
    }
    module.start(f"{start} -count=1 -coverprofile=cover.out ./cart ./pay", files, "flake,pass")
    first = module.run(entries("TestSyncs", package="pay"))
    profile = Path("cover.out").read_text()
    assert profile.count("mode:") == profile.count("cart.go") == profile.count("pay.go") == 1
    assert module.run(only=entries("TestSyncs")).ran == ["syncs"]
    assert "pays" not in module.run(earlier=first.run).ran
    assert Path("cover.out").read_text() == profile


def test_a_rerun_loses_neither_a_vet_failure_nor_gotestsums_own(module):
    unvetted = {"pay/vet_test.go": source("pay", 'func init() { fmt.Printf("%d", "x") }', "fmt")}
    for command, files in [(f"{SUM} --post-run-command false -- -vet=off", {}), (f"{SUM} --", unvetted)]:
        module.start(f"{command} -count=1 ./...", files, "flake,pass")
        again = module.run(earlier=module.run().run)
        assert "syncs" in again.ran and again.run.exit_code


def test_max_fails_hides_no_package_from_the_rerun(module):
    module.start(f"{SUM} --max-fails 1 -- -vet=off -count=1 -p 1 ./...", NAMESAKE, "flake,pass")
    listed = entries("TestSyncs", package="pay")
    again = module.run(listed, earlier=module.run(listed).run)
    assert {"TestTotals", "TestPays"} <= again.reported and not again.run.exit_code


def test_gotestsums_own_retries_work_beside_a_skip(module):
    module.start(f"{SUM} --rerun-fails --packages ./... -- -vet=off -count=1", NAMESAKE, "flake,pass")
    outcome = module.run(entries("TestSyncs", package="pay"))
    assert outcome.ran.count("syncs") == 2 and "namesake" not in outcome.ran and not outcome.run.exit_code


@pytest.mark.parametrize("form", ["short", "relative"])
def test_a_shortened_class_name_is_matched(module, form):
    module.start(f"{SUM} --junitfile-testcase-classname {form} -- -vet=off -count=1 ./...", NAMESAKE)
    listed = [Listed(identity.Selector("TestSyncs", "cart"), identity.IN_FULL)]
    whole, alone = module.run(listed), module.run(only=listed)
    assert "syncs" not in whole.ran and "namesake" in whole.ran and alone.ran == ["syncs"]
    assert alone.run.reports[0].ran.keys() < whole.run.reports[0].ran.keys()


def test_two_tests_with_one_short_class_name_are_not_left_out(module):
    twin = {"pay/cart/a_test.go": NAMESAKE["pay/sync_test.go"]}
    module.start(f"{SUM} --junitfile-testcase-classname short -- -vet=off -count=1 ./...", twin)
    assert "namesake" in module.run(leave_out=[Listed(identity.Selector("TestSyncs", "cart"))]).ran


def test_the_command_to_reproduce_runs_that_test(module):
    module.start(f"{GO_TEST} -tags db ./...", {"cart/table_test.go": "//go:build db\n\n" + source("cart", TABLE)})
    for suite in ("example.com/shop/cart", "cart"):
        subprocess.run(["sh", "-c", module.runner.reproduce(identity.Test("TestTable/a+(b|c)", suite))], check=True)
    assert Path(os.environ["LOG"]).read_text().splitlines() == ["a+(b|c)"] * 2


def test_a_testify_suite_has_its_own_errors_and_skips(module):
    libraries = Path("/usr/share/gocode")  # Where Debian puts it.
    if not (libraries / "src/github.com/stretchr/testify").exists():
        pytest.skip("testify is not installed")
    code = """package a
    import ("testing"; "github.com/stretchr/testify/suite")
    type S struct{ suite.Suite }
    func (s *S) TestEqual() { s.Equal(4, 3) }
    func (s *S) TestEqualToo() { s.Contains("cart", "x") }
    func TestS(t *testing.T) { suite.Run(t, new(S)) }"""
    module.start(f"{GO_TEST} ./a", {"a/a_test.go": code})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GO111MODULE", "off")
        patch.setenv("GOPATH", str(libraries))
        both, one = module.run(), module.run(entries("TestS/TestEqual", package=""))
    assert [failure.headline for failure in both.failed.values()] == [
        "Not equal: expected: 4",
        '"cart" does not contain "x"',
    ]
    assert list(one.failed) == [("a", "TestS/TestEqualToo")] and one.skipped == {"TestS/TestEqual"}


@pytest.mark.parametrize("project", [GO, GOTESTSUM], ids=["go", "gotestsum"])
def test_a_muted_test_main_is_excused_only_if_its_package_then_passes(world, tmp_path, project):
    main = 'func TestMain(m *testing.M) { m.Run(); if shop.Log("main") != "pass" { println("leak"); os.Exit(1) } }'
    files = project.files | {"pay/main_test.go": source("pay", main, "os")}
    shop = Shop(world, tmp_path, project._replace(files=files, typed="TestMain"))
    shop.on_trunk("pass", "leak", "pass")
    shop.say("/flaky mute")
    flaked, broken = shop.run("leak,pass"), shop.run("leak")
    assert flaked.green and flaked.ran.count("main") == 2 and flaked.tries == 1, flaked
    assert not broken.green, broken


WITH_A_PARENT = """
func TestTable(t *testing.T) {
    t.Log("opening the table")
    t.Run("syncs", func(t *testing.T) {
        step := shop.Log("syncs")
        if step == "crash" { panic("no stock") }
        if step == "flake" { t.Fatal("timed out") }
    })
    if os.Getenv("FAULT") == "parent" { t.Error("the table is still open") }
}
func TestWaits(t *testing.T) { t.Parallel(); shop.Log("waits") }
"""


@pytest.mark.parametrize("project", [GO, GOTESTSUM], ids=["go", "gotestsum"])
def test_a_test_that_only_failed_with_a_muted_subtest_is_not_blamed(world, tmp_path, project):
    waits = source("cart", 'func TestAwaits(t *testing.T) { t.Parallel(); shop.Log("awaits") }')
    files = project.files | {"cart/a_test.go": waits, "cart/cart_test.go": source("cart", WITH_A_PARENT, "os")}
    shop = Shop(world, tmp_path, project._replace(files=files, typed="TestTable/syncs")).with_a_muted_flake()
    for script, more in [("flake,pass", []), ("crash,pass", []), ("flake,pass", ["-count=2"])]:
        job = shop.run(script, "", *more, trunk=True)
        assert job.green and "waits" in job.ran, job
    assert "panic: no stock" in world.say("/flaky status TestTable/syncs")
    assert "0 failures" in world.say("/flaky status TestAwaits")
    assert not shop.run("flake,pass", "parent").green


def test_an_unmuted_test_that_fails_one_of_its_counts_is_not_cleared_by_a_muted_flake(world, tmp_path):
    shop = Shop(world, tmp_path, GO).with_a_muted_flake()
    once = source("pay", 'func TestPays(t *testing.T) { if shop.Log("pays") == "flake" { t.Fail() } }')
    job = shop.run("flake,pass", "", "-count=2", files={"pay/pay_test.go": once})
    assert not job.green and "FAILED TestPays" in job.output, job
