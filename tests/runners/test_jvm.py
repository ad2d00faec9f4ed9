"""What is particular to Maven and Gradle. Only the tables run without TEST_JVM=1."""

import os
import shlex
import subprocess
from pathlib import Path
from textwrap import dedent

import pytest

from flakeward_ci import runners
from flakeward_ci.disabled import DisabledList, Listed
from flakeward_ci.identity import IN_FULL, Selector, Test
from flakeward_ci.runners.base import Request
from flakeward_ci.runners.jvm import Sources
from flakeward_ci.runners.workspace import Workspace
from tests.runners.projects.jvm import BUILD_GRADLE, GRADLE, LOG, MVN, PROJECTS, TESTS, java, pom
from tests.runners.shop import PATH, Shop

CART = java("""
    class CartTest {
        @Test void syncs() throws Exception { log("syncs"); }
        @Test void syncsTwice() throws Exception { log("syncsTwice"); }
        @Test @DisplayName("adds up") void totals() throws Exception { log("totals"); }
        @Test void rounds() throws Exception { log("rounds"); }
        @ParameterizedTest @ValueSource(ints = 5) void rounds(int to) throws Exception { log("rounds to 5"); }
        @ParameterizedTest @ValueSource(strings = {"EUR", "USD"}) void converts(String to) throws Exception { log(to); }
        @Nested class Empty { @Test void isFree() throws Exception { log("isFree"); } }
    }
""")
IN_CART = {"syncs", "syncsTwice", "totals", "rounds", "rounds to 5", "EUR", "USD", "isFree"}
SLOW = java('class SlowTest { @Test void crawls() throws Exception { log("crawls"); } }')


def listed(name, suite="shop.CartTest", file="", exact=IN_FULL):
    return Listed(Selector(name, suite, file), exact)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text))


@pytest.mark.parametrize(
    ("program", "name"),
    [
        *((program, "maven") for program in ["mvn", "./mvnw", "mvnd", r"C:\tools\mvn.cmd"]),
        *((program, "gradle") for program in ["gradle", "app/gradlew", r".\gradlew.bat"]),
        ("mvn-wrapper", ""),
    ],
)
def test_the_command_shows_the_runner(program, name, tmp_path):
    assert runners.recognise(Workspace([program, "test"], [], tmp_path)).name == name


@pytest.mark.parametrize(
    ("entry", "skipped", "run"),
    [
        (listed("syncs"), "CartTest.syncs", "CartTest.syncs"),
        (listed("syncs()"), "CartTest.syncs", "CartTest.syncs"),
        (listed("syncs", "CartTest", exact=()), "CartTest.syncs", "CartTest.syncs"),
        (listed("converts(String)"), "CartTest.converts", "CartTest.converts"),
        (listed("converts(String)[1]"), "", "CartTest.converts"),
        (listed("converts{String}[1]"), "", "CartTest.converts"),
        (listed("converts[0: EUR]"), "", "CartTest.converts"),
        (listed("[1] EUR"), "", "CartTest."),
        (listed("adds up"), "", "CartTest."),
        (listed("rounds()"), "", "CartTest.rounds"),
        (listed("inherited"), "CartTest.inherited", "CartTest."),
        (listed("isFree", "shop.CartTest$Empty"), "CartTest$Empty.isFree", "CartTest$Empty.isFree"),
        (listed("pays by card()", "shop.PayTest"), "PayTest.pays by card", "PayTest.pays by card"),
        (listed("refunds", "shop.PayTest"), "", "PayTest."),
        (listed("signsIn", "shop.PayTest"), "", "PayTest."),
        (listed("freeText", "shop.PayTest"), "", "PayTest."),
        (listed("initializationError"), "", "CartTest."),
        (listed("sync*"), "", "CartTest."),
        (listed("syncs,!PayTest#pays"), "", "CartTest."),
        (listed("syncs", "shop.*"), "", ""),
        (listed("syncs", "shop.ElsewhereTest"), "", "ElsewhereTest."),
        (listed("syncs", "old.CartTest", exact=()), "", ""),
        (listed("syncs", "CartTest", "tests/test_cart.py", exact=()), "", ""),
        (listed("syncs", "cart.spec.ts"), "", ""),
        (listed("syncs", ""), "", ""),
    ],
)
def test_a_name_is_skipped_only_if_it_is_all_of_one_method(entry, skipped, run, tmp_path):
    kotlin = """
        package shop
        class PayTest {
            @Test fun `pays by card`() {}
            @Test fun refunds() {}
            @Test @DisplayName("refunds") fun returns() {}
            @Test fun signsIn() {}
            @Test(dependsOnMethods = ["signsIn"]) fun signsOut() {}
        }
    """
    write(tmp_path, {f"{TESTS}/CartTest.java": CART, "PayTest.kt": kotlin})
    sources = Sources(tmp_path)
    for targets, expected in [(sources.to_skip(entry), skipped), (sources.to_run(entry), run)]:
        assert [f"{one.suite}.{one.method}" for one in targets] == [f"shop.{expected}"] * bool(expected)


@pytest.mark.parametrize(
    ("runner", "name", "suite", "word"),
    [
        ("maven", "syncs(String)[1]", "shop.CartTest$Empty", "-Dtest=shop.CartTest$Empty#syncs"),
        ("maven", "syncs[0]", "shop.CartTest", "-Dtest=shop.CartTest#syncs+syncs[*]"),
        ("maven", "(set-up)", "shop.CartTest", "-Dtest=shop.CartTest"),
        ("maven", "syncs", "shop.CartIT", "-Dit.test=shop.CartIT#syncs"),
        ("gradle", "pays by card()", "shop.PayTest", "shop.PayTest.pays by card"),
        ("gradle", "syncs[0]", "shop.CartTest", "shop.CartTest.syncs[*]"),
        ("gradle", "adds up", "shop.CartTest", "shop.CartTest"),
        ("gradle", "[1] $(EUR)", "shop.CartTest", "shop.CartTest"),
    ],
)
def test_the_command_to_reproduce_a_test_names_it(runner, name, suite, word):
    assert word in shlex.split(runners.reproduce(runner, Test(name, suite)))


class Build:
    """Drives a runner without the bot. Each module has the classes given for it."""

    def __init__(self, tool, folder, monkeypatch):
        self.tool, self.project, self.folder = tool, PROJECTS[tool], folder / "shop"
        list(self.project.needs)
        self._log, self._scratch = folder / "log", folder / "scratch"
        for path in (self.folder, self._scratch):
            path.mkdir()
        monkeypatch.chdir(self.folder)
        for name, value in {"PATH": PATH, "LOG": str(self._log), "CODE": "1", **self.project.environ}.items():
            monkeypatch.setenv(name, value)
        self.write({name: text for name, text in self.project.files.items() if not name.startswith(TESTS)})
        self.add("", CartTest=CART, SlowTest=SLOW)

    def write(self, files):
        write(self.folder, files)

    def add(self, module, **classes):
        write(self.folder / module / TESTS, {f"{name}.java": text for name, text in {"Log": LOG, **classes}.items()})

    def run(self, *words, skip=(), only=()):
        """Returns the run, and what the tests logged."""
        self._log.write_text("")
        command = [*(MVN if self.tool == "maven" else GRADLE), *words]
        runner = runners.recognise(Workspace(command, [Path(self.project.reports)], self._scratch))
        return runner.run(Request(DisabledList(skip), only)), set(self._log.read_text().splitlines())

    def reproduce(self, test):
        self._log.write_text("")
        _, *words = shlex.split(runners.reproduce(self.tool, test))
        subprocess.run([*(MVN if self.tool == "maven" else GRADLE), *words], check=True)
        return set(self._log.read_text().splitlines())


@pytest.fixture(params=PROJECTS)
def build(request, tmp_path, monkeypatch):
    return Build(request.param, tmp_path, monkeypatch)


@pytest.fixture
def maven(tmp_path, monkeypatch):
    return Build("maven", tmp_path, monkeypatch)


@pytest.fixture
def gradle(tmp_path, monkeypatch):
    return Build("gradle", tmp_path, monkeypatch)


def test_no_sibling_is_skipped_and_a_test_that_ran_is_not_called_skipped(build):
    unskippable = [listed(name) for name in ["converts(String)[1]", "[1] EUR", "adds up", "rounds()"]]
    nested = listed("isFree", "shop.CartTest$Empty")
    run, ran = build.run("test", skip=[listed("syncs"), nested, *unskippable])
    assert not run.exit_code and ran - {"isFree"} == IN_CART - {"syncs", "isFree"} | {"crawls"}
    assert listed("syncs") in run.skipped and not {*run.skipped} & {*unskippable}
    assert "isFree" not in ran or nested not in run.skipped


def test_tests_run_alone_whatever_else_is_listed(build):
    foreign = [listed("test_a", "tests.test_a.TestA"), listed("a ${b} '*'", "cart.spec.ts")]
    _, ran = build.run("test", only=[listed("converts(String)[2]"), listed("isFree", "shop.CartTest$Empty"), *foreign])
    assert ran == {"EUR", "USD", "isFree"}
    assert build.run("test", only=[listed("[1] EUR")])[1] >= IN_CART - {"isFree"}
    assert build.reproduce(Test("isFree", "shop.CartTest$Empty")) == {"isFree"}


def test_a_job_whose_only_test_is_disabled_passes(build):
    only_it = "-Dtest=SlowTest#crawls" if build.tool == "maven" else "--tests=SlowTest"
    run, ran = build.run("test", only_it, skip=[entry := listed("crawls", "shop.SlowTest")])
    assert (run.exit_code, run.problem, run.skipped, ran) == (0, "", [entry], set())
    build.project = build.project._replace(reports="wrong")
    assert build.run("test", skip=[entry])[0].problem


def test_modules_skip_and_retry_without_the_later_steps(build):
    build.add("cart", CartTest=CART.replace('log("syncs");', 'log("syncs"); fail();'))
    build.add("slow", SlowTest=SLOW)
    modules = "<packaging>pom</packaging><modules><module>cart</module><module>slow</module></modules>"
    publish = "task publish(type: Copy) { dependsOn ':cart:test', ':slow:test'; from 'pom.xml'; into 'sent' }"
    build.write(
        {
            "pom.xml": pom(more=modules),
            "cart/pom.xml": pom("cart"),
            "slow/pom.xml": pom("slow"),
            "settings.gradle": "include 'cart', 'slow'",
            "build.gradle": BUILD_GRADLE + publish,
        }
    )
    words = ["package", "-DfailIfNoTests"] if build.tool == "maven" else ["publish", "--configuration-cache"]
    entries = [listed("syncs"), listed("crawls", "shop.SlowTest")]
    assert build.run(*words, only=entries)[1] == {"syncs", "crawls"}
    for _ in range(2):  # The second pass must not come from a cache.
        assert build.run(*words, only=entries[1:])[1] == {"crawls"}
    sent = build.folder / ("slow/target/slow-1.jar" if build.tool == "maven" else "sent")
    assert not sent.exists()
    run, ran = build.run(*words, skip=entries)
    assert not run.exit_code and ran == IN_CART - {"syncs"} and sent.exists()


@pytest.mark.parametrize("tool", PROJECTS)
def test_a_flaky_set_up_is_excused_once_its_tests_have_run(tool, world, tmp_path):
    pay = java("""
        class PayTest {
            @BeforeAll static void connects() throws Exception { assertEquals("pass", step("connects")); }
            @Test void pays() throws Exception { log("pays"); }
        }
    """)
    project = PROJECTS[tool]
    files = {name: text for name, text in project.files.items() if not name.endswith("Test.java")}
    typed = "(set-up)" if tool == "maven" else "initializationError"
    shop = Shop(world, tmp_path, project._replace(typed=typed, files=files | {f"{TESTS}/PayTest.java": pay}))
    shop.with_a_muted_flake()
    flaked = shop.run("flake,pass")
    assert flaked.green and flaked.ran == ["connects", "connects", "pays"], flaked
    broken = shop.run("broken", FLAKEWARD_RETRY_SECONDS="0")
    assert not broken.green, broken


@pytest.mark.parametrize("tool", PROJECTS)
def test_a_disabled_test_that_cannot_be_skipped_hides_no_later_step(tool, world, tmp_path):
    project = PROJECTS[tool]
    cart = project.files[CART := f"{TESTS}/CartTest.java"].replace(
        "static boolean", "void syncs(int n) {} static boolean"
    )
    shop = Shop(world, tmp_path, project._replace(files=project.files | {CART: cart})).with_a_disabled_test()
    job = shop.run("broken")
    assert job.green and job.tries == 2 and "could not be kept from running" in job.output, job
    assert not shop.run("broken", "late").green


EXCLUDES_SLOW = "<excludes><exclude>**/SlowTest.java</exclude></excludes>"


@pytest.mark.parametrize(
    ("configuration", "words", "skips"),
    [
        ("", [], True),
        (EXCLUDES_SLOW, [], True),
        ("<includes><include>Cart*</include></includes>", [], True),
        ("<includes><include>Slow*</include></includes>", ["-q", "-D", "test=CartTest"], True),
        ("", ["-Dtest=CartTest#syncs*"], True),
        ("", ["-Dsurefire.excludesFile=slow.txt"], True),
        ("<excludesFile>slow.txt</excludesFile>", [], False),
        ("", ["-Dsurefire.includesFile=cart.txt"], False),
    ],
)
def test_maven_keeps_the_users_filters(maven, configuration, words, skips):
    # Surefire leaves this class out, but only if it is given no excludes.
    inner = 'static class InnerTest { @Test void a() throws Exception { log("inner"); } }'
    maven.add("", OuterTest=java(f"class OuterTest {{ {inner} }}"))
    maven.write({"pom.xml": pom(configuration=configuration), "slow.txt": "# Slow\nSlowTest", "cart.txt": "CartTest"})
    _, usual = maven.run("test", *words)
    run, ran = maven.run("test", *words, skip=[listed("syncs")])
    assert not run.exit_code and ran | {"syncs"} == usual
    assert ("syncs" not in ran) == bool(run.skipped) == skips


def test_maven_runs_alone_only_what_the_job_has(maven):
    maven.write({"pom.xml": pom(configuration=EXCLUDES_SLOW)})
    assert maven.run("test", only=[listed("syncs"), listed("crawls", "shop.SlowTest")])[1] == {"syncs"}


def test_an_old_surefire_skips_nothing_but_still_retries(maven):
    version, *options = os.environ.get("TEST_OLD_SUREFIRE", "2.22.2").split()
    if "--offline" in MVN and not options:
        pytest.skip('offline, set TEST_OLD_SUREFIRE to "VERSION -Dmaven.repo.local=FOLDER"')
    maven.write({"pom.xml": pom(surefire=version)})
    run, ran = maven.run("test", *options, skip=[listed("syncs")])
    assert not run.exit_code and not run.skipped and ran == IN_CART | {"crawls"}
    assert maven.run("test", *options, only=[listed("syncs")])[1] == {"syncs"}


def test_gradle_keeps_the_users_filters(gradle):
    run, ran = gradle.run("test", "--tests", "CartTest", skip=[listed("syncs")])
    assert ran | {"syncs"} == IN_CART and bool(run.skipped) == ("syncs" not in ran)
    gradle.write({"build.gradle": BUILD_GRADLE + "test.filter.excludeTestsMatching '*.totals'"})
    assert gradle.run("test", skip=[listed("syncs")])[1] == IN_CART - {"syncs", "totals"} | {"crawls"}
    entries = [listed("syncs"), listed("totals"), listed("crawls", "shop.SlowTest")]
    assert gradle.run("test", "--tests", "CartTest", only=entries)[1] == {"syncs"}


def test_gradle_leaves_coverage_alone_in_a_retry(gradle):
    jacoco = "apply plugin: 'jacoco'; test.finalizedBy jacocoTestReport, jacocoTestCoverageVerification"
    gradle.write({"build.gradle": BUILD_GRADLE + jacoco})
    run, ran = gradle.run("check", only=[listed("syncs")])
    assert not run.exit_code and ran == {"syncs"} and not (gradle.folder / "build/jacoco").exists()


def test_gradle_does_not_skip_a_nested_namesake(gradle):
    gradle.add("", CartTest=CART.replace("void isFree", "void syncs"))
    assert "isFree" in gradle.run("test", "--tests", "CartTest", skip=[listed("syncs")])[1]


def test_gradle_skips_every_case_of_a_junit_4_test(gradle):
    rates = """
        package shop;
        import org.junit.runners.Parameterized;
        @org.junit.runner.RunWith(Parameterized.class)
        public class RateTest {
            @Parameterized.Parameters public static Object[] rates() { return new Object[] {1, 2}; }
            @Parameterized.Parameter public int rate;
            @org.junit.Test public void adds() throws Exception { Log.log("adds"); }
            @org.junit.Test public void addsTax() throws Exception { Log.log("addsTax"); }
        }
    """
    gradle.add("", RateTest=rates)
    junit4 = "dependencies { testImplementation 'junit:junit:4.13.2' }; test.useJUnit()"
    gradle.write({"build.gradle": BUILD_GRADLE.replace("useJUnitPlatform()", "") + junit4})
    run, ran = gradle.run("test", skip=[listed("adds", "shop.RateTest")])
    assert ran == {"addsTax"} and run.skipped
    assert gradle.run("test", only=[listed("adds[1]", "shop.RateTest")])[1] == {"adds"}


def test_gradle_reads_the_reports_of_tasks_that_were_up_to_date_or_cached(gradle):
    gradle.write({"settings.gradle": "buildCache.local.directory = new File(rootDir, '.cache')"})
    first, _ = gradle.run("test", "--build-cache")
    gradle.write({"build/test-results/other/TEST-a.xml": '<testsuite><testcase name="a"/></testsuite>'})
    for words in (["test"], ["clean", "test"]):
        run, ran = gradle.run(*words, "--build-cache")
        assert not ran and not run.problem and run.files == first.files
    assert gradle.run("classes")[0].problem
