"""What is particular to Node's runners: scripts around them, the user's own options, and their reports."""

import json

import pytest

from tests.runners.projects.node import JEST, MOCHA, PLAYWRIGHT, PROJECTS, SYNCS, VITEST, playwright_config
from tests.runners.shop import Shop

FILTERS = {
    "jest": "-t=syncs",
    "vitest": "-t=syncs",
    "mocha": "--grep=syncs",
    "playwright": "--grep-invert=PAYS|totals|prepares",
}


@pytest.fixture
def open_shop(world, tmp_path):
    def open_shop(name, files=None, **changes):
        project = PROJECTS[name]
        project = project._replace(files=project.files | (files or {}))
        return Shop(world, tmp_path, project._replace(**changes))

    return open_shop


@pytest.mark.parametrize("name", PROJECTS)
def test_the_users_filter_holds_and_the_command_that_reproduces_a_failure_does(open_shop, name):
    shop = open_shop(name)
    failed = shop.run("broken", trunk=True)
    [command] = [line.rpartition(": npx ")[2] for line in failed.output.splitlines() if line.startswith("REPRODUCE")]
    assert command in shop.world.say(f"/flaky status {shop.project.typed}")
    plain = shop.project
    shop.project = plain._replace(reports="")
    assert shop.run(command=["sh", "-c", command + " --globals" * (name == "vitest")]).ran == ["syncs"]

    shop.project = plain
    shop.say("/disable")
    filtered = shop.run("broken", "", FILTERS[name])
    assert filtered.green and filtered.ran == ["syncs twice"], filtered


def test_a_runner_is_found_behind_a_script_and_what_follows_it_still_counts(open_shop):
    script = f'NODE_OPTIONS=--no-warnings {" ".join(PROJECTS["jest"].command)} && test "$FAULT" != lint'
    shop = open_shop("jest", files={"package.json": json.dumps({"scripts": {"test": script}})}, command=["npm", "test"])
    shop.with_a_muted_flake()
    flaked = shop.run("flake,pass")
    assert flaked.green and flaked.ran.count("pays") == 1, flaked
    assert "<failure" in (report := (shop.folder / "junit.xml").read_text()) and "pays" in report
    assert not shop.run("flake,pass", "lint").green


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("jest", "jest --maxWorkers=2 --workerIdleMemoryLimit=1GB --reporters=jest-junit"),
        ("mocha", "mocha --parallel --jobs=2 --bail --reporter=xunit --reporter-option=output=junit.xml"),
    ],
    ids=["jest", "mocha"],
)
def test_worker_processes_obey_too(open_shop, name, command):
    shop = open_shop(name, command=command.split(), typed=SYNCS if name == "mocha" else f"stock {SYNCS}")
    shop.on_trunk("flake")
    shop.say("/flaky mute")
    flaked = shop.run("flake,pass")
    assert flaked.green and "totals" in flaked.ran, flaked
    shop.say("/disable")
    assert shop.run("broken").tries == 0


def test_a_task_runner_with_a_cache_sees_no_pass_but_that_of_a_whole_run(open_shop):
    remembers = f"test -e passed || {{ {' '.join(PROJECTS['mocha'].command)} && touch passed; }}"
    shop = open_shop("mocha").with_a_muted_flake()
    for options in ([], ["--rerun", "2"]):
        job = shop.run("flake", command=["sh", "-c", remembers], options=options, NX_TASK_HASH="1")
        assert not job.green and job.tries == job.ran.count("pays") and not (shop.folder / "passed").exists(), job


def test_a_test_is_told_from_its_namesake_by_its_path(open_shop):
    shop = open_shop("jest", typed=f"test/stock.test.js::stock {SYNCS}")
    shop.run("pass", "namesake", trunk=True)
    shop.say("/disable")
    job = shop.run("broken", "namesake")
    assert not job.tries and "namesake" in job.ran, job


@pytest.mark.parametrize(("name", "before", "after"), [("mocha", "before", "after"), ("jest", "beforeAll", "afterAll")])
def test_tests_that_mock_the_file_system_and_change_the_process_do_not_trouble_the_gate(open_shop, name, before, after):
    shop = open_shop(name).with_a_muted_flake()
    meddles = f"""const mock = require('mock-fs'), [folder, own] = [process.cwd(), process.env];
    describe('stock', () => {{
        {before}(() => {{ process.chdir('/'); process.env = {{}}; mock({{}}); }});
        {after}(() => {{ mock.restore(); process.env = own; process.chdir(folder); }});
        it({SYNCS!r}, () => {{}});
    }});"""
    job = shop.run(files={"test/stock.test.js": meddles})
    assert job.green and "0 excused" in job.output, job


def test_jest_junits_templates_are_followed(open_shop):
    settings = {"jest-junit": {"classNameTemplate": "{classname}", "titleTemplate": "{title}"}}
    shop = open_shop("jest", files={"package.json": json.dumps(settings)}, typed=SYNCS).with_a_disabled_test()
    assert shop.run("broken").tries == 0


@pytest.mark.parametrize(("name", "dialect"), [("jest", JEST), ("mocha", MOCHA)])
def test_a_test_outside_any_describe_is_skipped_but_not_its_namesake_inside_one(open_shop, name, dialect):
    both = dialect.spec({"syncs": "syncs"}, "") + dialect.spec({"syncs": "totals"}).replace(dialect.head, "")
    shop = open_shop(name, files={"test/stock.test.js": both}, typed="syncs").with_a_disabled_test()
    assert sorted(shop.run("broken").ran) == ["pays", "totals"]


@pytest.mark.parametrize(
    ("name", "coverage", "threshold"),
    [
        ("jest", "--coverage --collectCoverageFrom=*.js", '--coverageThreshold={"global":{"lines":100}}'),
        ("vitest", "--coverage --coverage.include=unused.js", "--coverage.thresholds.lines=100"),
    ],
)
def test_a_flake_hides_no_missed_coverage_and_its_retry_replaces_none(open_shop, name, coverage, threshold):
    shop = open_shop(name, files={"unused.js": "exports.never = () => 1;"})
    shop.on_trunk("pass", "flake", "pass")
    shop.say("/flaky mute")
    flaked = shop.run("flake,pass", "", *coverage.split())
    assert flaked.green and flaked.ran.count("pays") == 1 and (shop.folder / "coverage/clover.xml").exists(), flaked
    assert not shop.run("flake,pass", "", *coverage.split(), threshold).green


@pytest.mark.parametrize(("name", "dialect"), [("jest", JEST), ("vitest", VITEST)])
def test_a_rerun_keeps_the_order_of_the_files_so_that_a_polluter_shows(open_shop, name, dialect):
    shop = open_shop(name)
    shop.on_trunk("flake")
    shop.say("/flaky mute")
    # Without timings, the larger file runs first. Afterwards, the slower or the failed one would.
    polluter = f"// {'x' * 2000}\nit('leaves a lock', () => require('fs').writeFileSync('lock', ''));"
    victim = f"""describe('stock', () => it({SYNCS!r}, async () => {{
        const fs = require('fs'), locked = fs.existsSync('lock');
        fs.rmSync('lock', {{ force: true }});
        await new Promise((go) => setTimeout(go, 300));
        expect(locked).toBe(false);
    }}));"""
    files = {"test/lock.test.js": polluter, "test/stock.test.js": victim}
    files["package.json"], files["vitest.config.mjs"] = (
        '{"jest": {"cacheDirectory": ".new"}}',
        "export default { cacheDir: '.new' };",
    )
    assert not shop.run(files=files, FLAKEWARD_RETRY_SECONDS="0").green


def test_a_muted_test_that_kills_its_process_is_tried_again(open_shop):
    shop = open_shop("mocha").with_a_muted_flake()
    crashed = shop.run("crash,pass", trunk=True)
    assert crashed.green and "totals" in crashed.ran, crashed
    assert "The process ended while this test was running" in shop.world.say(f"/flaky status {shop.project.typed}")


def test_a_flake_hides_no_check_that_fails_as_mocha_exits(open_shop):
    shop = open_shop("mocha").with_a_muted_flake()
    check, leftover = "process.on('exit', () => { process.exitCode = 2; });", "process.exitCode = 2;"
    assert "a handler of the process's exit" in shop.run("flake,pass", files={"test/check.js": check}).output
    assert shop.run("flake,pass", files={"test/check.js": leftover}).green


def test_a_mocha_run_that_aborts_after_a_muted_failure_is_not_taken_for_whole(open_shop):
    shop = open_shop("mocha").with_a_muted_flake()
    aborts = "const run = require('mocha').Runner.prototype, fail = run.fail;"
    aborts += "run.fail = function (...all) { fail.apply(this, all); this.abort(); };"
    job = shop.run("flake,pass", "later", files={"test/aborts.js": aborts})
    assert not job.green and "totals" in job.ran, job


SKIPS_AFTER_A_FAILURE = {
    "mocha": {
        "test/a.js": """let failed;
        afterEach(function () { failed ||= this.currentTest.state === 'failed'; });
        beforeEach(function () { if (failed) this.skip(); });"""
    },
    "vitest": {
        "vitest.config.mjs": "export default { test: { setupFiles: './setup.js' } };",
        "setup.js": "let bad; beforeEach(({ skip }) => { bad ? skip() : onTestFailed(() => { bad = true; }); });",
    },
    "jest": {
        "package.json": '{"jest": {"testEnvironment": "./stops.cjs"}}',
        "stops.cjs": """module.exports = class extends require('jest-environment-node').TestEnvironment {
            handleTestEvent({ name, test }) {
                this.failed ||= name === 'test_fn_failure';
                if (name === 'test_start' && this.failed) test.mode = 'skip';
            }
        };""",
    },
}


@pytest.mark.parametrize("name", SKIPS_AFTER_A_FAILURE)
def test_a_test_that_skips_itself_after_the_flake_is_run(open_shop, name):
    shop = open_shop(name, files=SKIPS_AFTER_A_FAILURE[name]).with_a_muted_flake()
    job = shop.run("flake,pass", "later")
    assert not job.green and job.ran.count("totals") == 1, job
    assert shop.run("flake,pass").green


def test_playwright_is_not_cleared_by_a_snapshot_that_it_has_just_written_or_of_an_unmuted_flake(open_shop):
    shop = open_shop("playwright").with_a_muted_flake()
    stock = PROJECTS["playwright"].files["test/stock.spec.js"]
    snaps = stock.replace("('syncs')).toBe(4)", "('syncs') + '').toMatchSnapshot('stock.txt')")
    assert "only now written its snapshot" in shop.run(files={"test/stock.spec.js": snaps}).output
    strict = ["--retries=1", "--fail-on-flaky-tests"]
    assert shop.run("flake,pass", "", *strict).green
    once = "it('mails', () => { if (require('fs').mkdirSync('sent', { recursive: true })) throw Error(); });"
    assert not shop.run("flake,flake,pass", "", *strict, files={"test/stock.spec.js": stock + once}).green


@pytest.mark.parametrize(
    ("name", "hook", "typed"),
    [("mocha", "beforeEach", 'stock "before each" hook for "prepares"'), ("vitest", "beforeAll", "stock > (set-up)")],
)
def test_a_set_up_can_flake_and_be_muted(open_shop, name, hook, typed):
    spec = f"""describe('stock', () => {{
        let done;
        {hook}(() => {{ if (!done && require('../step.cjs')('syncs') !== 4) throw new Error('no database');
            done = true; }});
        it('prepares', () => {{ require('../step.cjs')('prepares'); }});
    }});"""
    shop = open_shop(name, files={"test/stock.test.js": spec}, typed=typed)
    shop.on_trunk("flake")
    shop.say("/flaky mute")
    flaked = shop.run("flake,pass", trunk=True)
    assert flaked.green and "prepares" in flaked.ran, flaked
    assert "is flaky" in shop.world.say(f"/flaky status {typed}")
    assert not shop.run("flake", FLAKEWARD_RETRY_SECONDS="0").green


def test_playwright_skips_one_project_and_may_skip_all_that_a_job_has(open_shop):
    tagged = PLAYWRIGHT.spec({SYNCS: "syncs"}).replace(", () => { expect", ", { tag: '@slow' }, () => { expect")
    files = playwright_config("projects: [{ name: 'phone' }, { name: 'desktop' }]") | {"test/stock.spec.js": tagged}
    shop = open_shop("playwright", files=files, typed=f"stock › {SYNCS}[phone]").with_a_disabled_test()
    assert shop.run().tries == 1
    nothing_left = shop.run("pass", "", "--project=phone", "stock")
    assert nothing_left.green and nothing_left.ran == [], nothing_left
    assert not shop.run("pass", "", "no-such-file").green


def test_playwright_runs_the_tests_that_a_serial_group_left_out(open_shop):
    serial = PROJECTS["playwright"].files["test/stock.spec.js"].replace("it.describe", "it.describe.serial")
    shop = open_shop("playwright", files={"test/stock.spec.js": serial}).with_a_muted_flake()
    job = shop.run("flake,pass", "later")
    assert not job.green and "totals" in job.ran, job


def test_playwright_does_not_skip_a_namesake_in_another_test_folder(open_shop):
    shop = open_shop("playwright", files=playwright_config("testDir: 'test'")).with_a_disabled_test()
    files = playwright_config("testDir: 'smoke'") | {"smoke/stock.spec.js": PLAYWRIGHT.spec({SYNCS: "namesake"})}
    job = shop.run(files=files)
    assert not job.green and job.ran == ["namesake"], job
