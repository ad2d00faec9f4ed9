"""What is particular to retries under the pytest plugin, and to a pytest that dies."""

import re

import pytest

from flakeward_ci.reports.files import read_paths
from pytest_flakeward.journal import Journal, entries_in
from tests.runners.projects.python import FILES, PYTEST
from tests.runners.shop import Shop

STOCK = "tests/test_stock.py"


@pytest.fixture
def shop(world, tmp_path):
    return Shop(world, tmp_path, PYTEST)


@pytest.mark.parametrize(
    ("script", "before"),
    [("crash", []), ("hang", ["timeout", "5"]), ("hang", ["timeout", "-s", "INT", "5"])],
    ids=["crash", "SIGTERM", "SIGINT"],
)
def test_what_ran_is_uploaded_and_the_running_test_is_named(shop, script, before):
    job = shop.run(script, trunk=True, command=[*before, *PYTEST.command])
    assert not job.green and re.search(rf"{PYTEST.typed}(: it)? was running", job.output), job
    assert "1 success" in shop.world.say("/flaky status test_prepares")
    assert "The process ended while this test was running" in shop.world.say(f"/flaky status {PYTEST.typed}")


@pytest.mark.parametrize("options", [[], ["-n", "2"], ["-n", "2", "-x"]], ids=" ".join)
@pytest.mark.parametrize("style", ["fixture", "unittest"])
def test_muted_subtests(shop, options, style):
    source = {
        "fixture": "def test_syncs(subtests):\n  got = step('syncs')\n"
        "  for n in 1, 2:\n    with subtests.test(n=n): assert got == 4",
        "unittest": "class TestA(unittest.TestCase):\n def test_syncs(self):\n"
        "  with self.subTest(1): assert step('syncs') == 4",
    }[style]
    shop.project = PYTEST._replace(
        files=FILES | {STOCK: f"import unittest\nfrom step import step\n{source}"}, typed="test_syncs"
    )
    shop.on_trunk("flake")
    shop.say("/flaky mute")
    flaked = shop.run("flake,pass", "", *options)
    assert flaked.green and "pays" in flaked.ran, flaked
    assert not shop.run("flake", "", *options, FLAKEWARD_RETRY_SECONDS="0").green


def test_a_worker_that_is_not_replaced_leaves_tests_out(shop):
    shop.with_a_muted_flake()
    assert shop.run("crash,pass", "", "-n", "1").green
    stopped = shop.run("crash,pass", "later", "-n", "1", "--max-worker-restart=0")
    assert not stopped.green and "the run stopped before" in stopped.output, stopped


def test_pytests_own_report_and_the_bot_both_get_the_retries(shop):
    shop.with_a_muted_flake()
    for script, expected in [("flake,pass", (True, 1)), ("flake", (False, 2))]:
        shop.run(script, "", "--junitxml=own.xml", trunk=True, FLAKEWARD_RETRY_SECONDS="0")
        [report] = read_paths([shop.folder / "own.xml"])
        assert [(failure.passed, failure.tries) for failure in report.failures] == [expected]
        assert report.counts.tests == 5
    assert "🟨🟥" in shop.world.say(f"/flaky status {PYTEST.typed}")


def test_a_retry_has_the_jobs_flags_but_not_what_its_tests_did_to_the_environment(shop):
    shop.with_a_muted_flake()
    warns = "import warnings\ndef test_syncs(): warnings.warn('old')"
    strict = ["python", "-W", "error::UserWarning", "-m", "pytest", "-p", "no:warnings"]
    assert not shop.run(files={STOCK: warns}, command=strict, FLAKEWARD_RETRY_SECONDS="0").green
    meddles = FILES["tests/test_till.py"] + "def test_meddles():\n    import os; os.environ['SCRIPT'] = 'broken'"
    assert shop.run("flake,pass", files={"tests/test_till.py": meddles}).green


def test_a_retry_in_order_is_not_shuffled_again(shop):
    shop.with_a_muted_flake()
    # This reverses the order in every process but the first.
    shuffles = (
        "import os\ndef pytest_collection_modifyitems(items):\n    if open(os.environ['LOG']).read(): items.reverse()"
    )
    assert not shop.run("polluted", files={"conftest.py": shuffles}, FLAKEWARD_RETRY_SECONDS="0").green


def test_under_the_gate_the_job_is_retried_and_uploaded_once(world, tmp_path):
    shop = Shop(world, tmp_path, PYTEST._replace(command=["pytest", "--junitxml=junit.xml"], reports="junit.xml"))
    flaked = shop.with_a_muted_flake().run("flake,pass")
    assert flaked.green and flaked.tries == 2, flaked
    assert "3 successes" in world.say("/flaky status test_pays")
    assert shop.run("flake", FLAKEWARD_RETRY_SECONDS="0").tries == 3
    assert "still runs" not in shop.say("/disable")


STOPS_ITS_FILE = """
    import pytest
    failed = []

    def pytest_runtest_makereport(item, call):
        if call.when == "call" and call.excinfo:
            failed.append(item.path)

    def pytest_runtest_setup(item):
        if item.path in failed:
            pytest.xfail("an earlier step failed")
"""


def test_a_test_that_is_skipped_because_of_the_flake_is_run(shop):
    shop.with_a_muted_flake()
    flaked = shop.run("flake,pass", files={"conftest.py": STOPS_ITS_FILE})
    assert flaked.green and flaked.ran.count("totals") == 1 and flaked.ran.count("prepares") == 1, flaked
    broken = shop.run("flake,pass", "later", files={"conftest.py": STOPS_ITS_FILE})
    assert not broken.green and "test_totals was skipped after a muted failure, and fails" in broken.output, broken


def test_a_flake_that_lowers_the_coverage_is_made_up_for_but_a_real_gap_is_not(shop):
    shop.with_a_muted_flake()
    files = {STOCK: FILES[STOCK].replace("('syncs') == 4", "('syncs') == 4\n    import stock"), "stock.py": "SIZE = 4"}
    options = ["--cov=stock", "--cov-fail-under=100"]
    assert shop.run("flake,pass", "", *options, files=files).green
    assert not shop.run("flake,pass", "", *options, files=files | {"stock.py": "def unused():\n  pass"}).green


def test_a_job_that_is_red_for_another_reason_is_not_called_excused(shop):
    pull = shop.with_a_muted_flake().world.actions.open_pull("f" * 40)
    assert not shop.run("flake,pass", "late", pull=pull).green
    assert "1 known flaky, 1 job failed for another reason" in shop.world.say(f"/flaky why {pull.number}")
    assert shop.run("flake,pass", pull=pull).green
    assert "It is not you" in shop.world.say(f"/flaky why {pull.number}")


def test_the_journal_keeps_every_entry_as_it_grows(tmp_path):
    (path := tmp_path / "journal").touch()
    journal, entries = Journal(path), [f"é{'x' * size}" for size in (1, 70_000, 3, 500_000, *range(2000))]
    for entry in entries:
        journal.write(entry)
    assert entries_in(path) == entries
    journal.close()
