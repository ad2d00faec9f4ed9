"""A job that is pinned to the released plugin keeps working with this bot."""

from pathlib import Path

import pytest

from tests.support.ci_job import Checkout
from tests.upgrade.released_plugin import WHEEL, run_released_pytest

SUITE = """
    import os

    def test_x():
        if os.environ.get("ERROR"):
            raise TimeoutError(os.environ["ERROR"])

    def test_other(): pass
"""
LIST_LOADED_FILES = """
    import sys

    def pytest_unconfigure():
        for name, module in list(sys.modules.items()):
            if "flakeward" in name:
                print("loaded", module.__file__)
"""
X = "tests/test_a.py::test_x"


@pytest.fixture
def checkout(world, tmp_path):
    checkout = Checkout(world, tmp_path / "checkout")
    checkout.write("tests/test_a.py", SUITE)
    checkout.write("pytest.ini", "[pytest]")
    return checkout


def test_only_the_wheels_code_runs(checkout):
    checkout.write("conftest.py", LIST_LOADED_FILES)
    lines = run_released_pytest(checkout).stdout.splitlines()
    loaded = {Path(line.removeprefix("loaded ")) for line in lines if line.startswith("loaded ")}
    assert {WHEEL / "pytest_flakeward/session.py", WHEEL / "flakeward_ci/client.py"} <= loaded
    assert [path for path in loaded if not path.is_relative_to(WHEEL)] == []


def test_it_uploads_and_a_mute_excuses_only_the_same_error(world, checkout):
    assert run_released_pytest(checkout, ERROR="after 5 s").returncode == 1
    assert "TimeoutError: after 5 s" in world.say(f"/flaky status {X}")

    world.say(f"/flaky mute {X} on linux")
    same = run_released_pytest(checkout, ERROR="after 7 s")
    assert same.returncode == 0 and "1 muted" in same.stdout
    assert "confirmed by a CI job" in world.last_post

    other = run_released_pytest(checkout, ERROR="in another way")
    assert other.returncode == 1 and "not an error that it was muted for" in other.stdout


def test_it_skips_and_slack_confirms_it(world, checkout):
    world.file_issue(f"DISABLED {X}", "Platforms: linux")
    assert "waiting for a CI job" in world.last_post
    done = run_released_pytest(checkout, ERROR="late")
    assert done.returncode == 0 and "1 passed, 1 skipped" in done.stdout
    assert "confirmed by a CI job <https://github.example/acme/engine/actions/runs/1>" in world.last_post


def test_a_pull_request_runs_the_test_that_it_fixes(world, checkout):
    world.file_issue(f"DISABLED {X}")
    world.file_issue("DISABLED tests/test_a.py::test_other")
    # Only the bot reads commit subjects, so this needs its answer to be understood.
    pull = world.actions.open_pull("f" * 40, subjects=["Fixes #1"])
    done = run_released_pytest(checkout, pull=pull, ERROR="late")
    assert done.returncode == 1 and "1 failed, 1 skipped" in done.stdout


def test_it_reads_a_published_list_without_the_bot(world, checkout):
    world.start("publish_branch = 'lists'")
    world.file_issue(f"DISABLED {X}")
    checkout.write("disabled.json", world.actions.published("lists")["disabled.json"])
    world.stop_bot()
    offline = {"FLAKEWARD_URL": "", "FLAKEWARD_LIST": "disabled.json"}
    assert "1 passed, 1 skipped" in run_released_pytest(checkout, **offline).stdout
    fixing = world.actions.open_pull("f" * 40, "Fixes #1")
    assert "2 passed" in run_released_pytest(checkout, pull=fixing, **offline).stdout
