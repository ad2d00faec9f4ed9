"""Real pytest, with the plugin, against the running bot."""

import json
import os
import socket
import sys

import pytest

from bot.demo.standin import Fault
from tests.support.ci_job import Checkout

PYTEST7 = os.environ.get("PYTEST7_PYTHON")
SUITE = """
    import os, unittest, pytest

    def test_x():
        if os.environ.get("ERROR") and not os.path.exists("failed"):
            if os.environ.get("ONCE"):
                open("failed", "w").close()
            raise TimeoutError(os.environ["ERROR"])

    def test_x_more(): pass

    @pytest.mark.parametrize("size", [1, "a::b <&>"])
    def test_sizes(size): pass

    class TestOld(unittest.TestCase):
        def test_x(self): pass
"""
X = "tests/test_a.py::test_x"


@pytest.fixture
def checkout(world, tmp_path):
    checkout = Checkout(world, tmp_path / "checkout")
    checkout.write("tests/test_a.py", SUITE)
    checkout.write("pytest.ini", "[pytest]")
    return checkout


@pytest.mark.parametrize(
    ("options", "python"),
    [
        pytest.param([], sys.executable, id="plain"),
        pytest.param(["-n", "2"], sys.executable, id="xdist"),
        pytest.param(["--reruns", "2"], sys.executable, id="rerunfailures"),
        pytest.param(
            ["--reruns", "1"], PYTEST7, id="pytest 7", marks=pytest.mark.skipif(not PYTEST7, reason="no PYTEST7_PYTHON")
        ),
    ],
)
def test_disable_confirm_fix_and_enable(world, checkout, options, python):
    def run(**extra):
        return checkout.pytest("-x", *options, python=python, **extra)

    assert run(ERROR="after 5 s").returncode != 0

    world.say(f"/flaky mute {X} on linux")
    assert "waiting for a CI job" in world.last_post
    muted = run(ERROR="after 7 s", ONCE="1")
    (checkout.folder / "failed").unlink()
    assert muted.returncode == 0 and ("5 passed" if "--reruns" in options else "4 passed, 1 muted") in muted.stdout
    assert "--reruns" in options or f"EXCUSED {X}: muted by {world.github.url}/acme/engine/issues/1" in muted.stdout
    assert "confirmed by a CI job <https://github.example/acme/engine/actions/runs/2>" in world.last_post
    assert "Error 2 times on linux" in world.say(f"/flaky status {X}")

    broken = run(ERROR="after 7 s", FLAKEWARD_RETRY_SECONDS="0")
    assert broken.returncode == 1 and "probably broke it" in broken.stdout and "1 failed" in broken.stdout

    world.say(f"/disable {X} on linux")
    skipped = run(ERROR="in another way")
    assert skipped.returncode == 0 and "4 passed, 1 skipped" in skipped.stdout and "/issues/1" in skipped.stdout
    assert "confirmed by" in world.last_post

    pull = world.actions.open_pull("f" * 40, subjects=["Wait longer, fixes #1"])
    assert run(ERROR="after 5 s", pull=pull).returncode != 0

    world.say(f"/enable {X}")
    assert "5 passed" in run().stdout


def test_matching_is_exact_and_per_platform(world, checkout):
    checkout.write("tests/other/test_a.py", "def test_x(): pass")
    checkout.pytest("--import-mode=importlib")
    for command in (X, "test_sizes", "TestOld.test_x on win"):
        world.say(f"/disable {command}")
    assert "3 passed, 3 skipped" in checkout.pytest("--import-mode=importlib").stdout
    assert "2 passed, 4 skipped" in checkout.pytest("--import-mode=importlib", FLAKEWARD_PLATFORMS="windows").stdout
    refused = checkout.pytest(FLAKEWARD_PLATFORMS="wndows")
    assert refused.returncode == 4 and "is not a platform" in refused.stdout


def test_it_is_inert_until_configured(world, checkout):
    assert "flakeward" not in checkout.pytest(FLAKEWARD_URL="").stdout
    assert "No test is named" in world.say(f"/flaky status {X}")


def test_every_try_is_recorded_with_its_error(world, checkout):
    checkout.write(
        "tests/test_a.py",
        """
        import pytest
        tries = []

        @pytest.fixture
        def port():
            tries.append(1)
            assert len(tries) > 1, "port is taken"

        def test_x(port):
            assert len(tries) > 2, "token=ghp_" + "a1" * 18
        """,
    )
    assert checkout.pytest("--reruns", "3", "--junitxml", "own.xml").returncode == 0
    status = world.say(f"/flaky status {X}")
    assert "linux: flaky" in status and "2 failures, 1 success" in status and "AssertionError: token=[masked]" in status


@pytest.mark.parametrize("options", [[], ["-n", "2", "--dist", "loadgroup"]], ids=["plain", "xdist"])
def test_each_test_is_recorded_once_with_its_true_outcome(world, checkout, options):
    checkout.write("tests/test_b.py", "import nowhere")
    checkout.write(
        "tests/test_a.py",
        """
        import pytest, unittest

        @pytest.fixture
        def leaky():
            yield
            raise OSError("leak")

        def test_teardown(leaky): pass

        @pytest.mark.xfail
        def test_xfail(): assert False

        @pytest.mark.xdist_group("g")
        @pytest.mark.parametrize("text", ["a::b@c <&>"])
        def test_odd(text): pass

        class TestSub(unittest.TestCase):
            def test_parts(self):
                for part in range(3):
                    with self.subTest(part): pass
        """,
    )
    checkout.pytest("--continue-on-collection-errors", *options)
    expected = {
        "test_teardown": "1 failure, 0 successes",
        "(collection)": "No module named",
        "test_xfail": "has not run",
    }
    expected |= dict.fromkeys(["test_odd[a::b@c <&>]", "test_parts"], "0 failures, 1 success")
    assert [name for name, said in expected.items() if said not in world.say(f"/flaky status {name}")] == []


def test_a_muted_failure_stays_a_failure_in_junit(world, checkout):
    checkout.pytest()
    world.say(f"/flaky mute {X}")
    assert checkout.pytest("--junitxml", "own.xml", ERROR="late", ONCE="1").returncode == 0
    assert '<failure message="TimeoutError: late"' in (checkout.folder / "own.xml").read_text()


def test_xdist_fetches_the_list_once(world, checkout):
    pull = world.actions.open_pull("f" * 40)
    world.file_issue(f"DISABLED {X}")
    assert "1 skipped" in checkout.pytest("-n", "2", pull=pull).stdout
    assert len([exchange for exchange in world.github.exchanges if exchange.path.endswith("/pulls/1")]) == 1


def test_without_the_bot_it_uses_its_cached_list_or_none(world, checkout):
    world.file_issue(f"DISABLED {X}", "Platforms: win")
    checkout.pytest()
    world.stop_bot()
    cached = checkout.pytest(FLAKEWARD_PLATFORMS="win")
    assert cached.returncode == 0 and "1 skipped" in cached.stdout and "a copy from 0.0 hours ago" in cached.stdout
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hung = checkout.pytest(FLAKEWARD_URL=f"http://127.0.0.1:{silent.getsockname()[1]}", FLAKEWARD_PLATFORMS="win")
    assert "5 passed" in hung.stdout and "no answer within 1.5 s), so nothing is disabled" in hung.stdout
    assert "not uploaded (no answer within 0.4 s)" in hung.stdout


def test_a_published_list_needs_no_bot_and_obeys_fixes_and_expiry(world, checkout):
    world.file_issue(f"DISABLED {X}")
    world.file_issue("DISABLED tests/test_a.py::test_x_more")
    listed = world.get_list().json()
    listed["tests"][1]["expires"] = "2020-01-01T00:00:00Z"
    checkout.write("disabled.json", json.dumps(listed))
    offline = {"FLAKEWARD_URL": "", "FLAKEWARD_LIST": "disabled.json"}
    assert "4 passed, 1 skipped" in checkout.pytest(**offline).stdout
    assert "5 passed" in checkout.pytest(pull=world.actions.open_pull("f" * 40, "Fixes #1"), **offline).stdout


def test_a_slow_github_does_not_cost_a_pull_request_its_list(world, checkout):
    world.file_issue(f"DISABLED {X}")
    world.github.faults.append(Fault("pulls", status=500, times=99))
    assert "1 skipped" in checkout.pytest(pull=world.actions.open_pull("f" * 40)).stdout


@pytest.mark.parametrize("options", [[], ["-n", "2"]], ids=["plain", "xdist"])
def test_rerun_mode_runs_only_the_disabled_tests_and_never_fails(world, checkout, options):
    assert checkout.pytest("--flakeward-rerun", "4", *options).returncode == 0
    checkout.pytest()
    for name in (X, "TestOld.test_x"):
        world.say(f"/disable {name}")
    done = checkout.pytest("--flakeward-rerun", "4", *options, ERROR="late")
    assert (
        done.returncode == 0
        and f"RERUN {X}: passed 0 of 4" in done.stdout
        and "TestOld::test_x: passed 4 of 4" in done.stdout
    )
    assert "linux: healthy" in world.say(f"/flaky status {X}") and "not obeyed" not in world.last_post
