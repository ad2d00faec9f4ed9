"""What a repository that uses PyTorch's protocol relies on."""

import json
import os
import subprocess

import pytest

from bot.demo.standin import Fault
from flakeward_ci.identity import Test
from tests.support.reports import JOBS, LEAK, STEADY, flaked, passed

TORCH_PYTHON = os.environ.get("TORCH_PYTHON")


def test_the_files_that_ci_reads(world):
    world.ci(passed(LEAK), passed(STEADY))
    world.say(f"/disable {LEAK.name} on rocm")
    world.say(f"/flaky mute {LEAK.name} on win")
    world.say("/disable job TRUNK / linux-jammy-rocm-py3.10 because the runners are down")
    world.file_issue("UNSTABLE Lint / Links / URLs / job")
    url = f"{world.github.url}/acme/engine/issues/"
    assert world.get_list(format="pytorch").json() == {LEAK.label: ["2", f"{url}2", ["rocm", "win"]]}
    assert world.get_list(format="pytorch-file").json() == {LEAK.label: [f"{url}2", ["rocm", "win"]]}
    assert world.get_list(format="pytorch-jobs").json() == {
        "trunk / linux-jammy-rocm-py3.10": ["flakeward-bot", "3", f"{url}3", "trunk", "linux-jammy-rocm-py3.10", ""]
    }
    assert world.get_list(format="pytorch-unstable").json() == {
        "Lint / Links / URLs / job": ["maintainer", "4", f"{url}4", "Lint", "Links", "URLs / job"]
    }


def test_jobs_from_slack(world):
    world.ci(passed(LEAK), on="win")
    assert "trunk / win-vs2022-cpu-py3 / test (default)" in world.say("/disable job win-vs2022")
    world.say(f"/flaky unstable {JOBS['win']} for 2d")
    assert world.open_issues[0].title == "UNSTABLE trunk / win-vs2022-cpu-py3 / test (default)"
    world.say("/enable job trunk / win-vs2022-cpu-py3 / test (default)")
    assert world.open_issues == []


def test_a_platform_unknown_to_pytorch_is_never_exported_as_all(stopped):
    world = stopped.start("[platforms]\ncuda = ['cuda']")
    world.file_issue(f"DISABLED {LEAK.label}", "Platforms: cuda")
    world.file_issue(f"DISABLED {STEADY.label}", "Platforms: cuda, win")
    assert {label: entry[2] for label, entry in world.get_list(format="pytorch").json().items()} == {
        STEADY.label: ["win"]
    }


@pytest.mark.parametrize("how", ["set", "learned"])
def test_where_ci_can_only_skip_nothing_is_called_muted(stopped, how):
    world = stopped.start("skip_only = true" if how == "set" else "")
    world.get_list(format="pytorch" if how == "learned" else "")
    world.ci(flaked(LEAK), passed(STEADY), passed(Test("test with spaces", "S")))
    assert "[Mute" not in world.say(f"/flaky status {LEAK.name}")
    assert "can only skip" in world.say(f"/flaky mute {LEAK.name}")
    world.file_issue(f"DISABLED {STEADY.label}", "Mode: mute")
    assert "muted" not in world.say("/flaky list").text + "".join(post.text for post in world.channel())
    assert "cannot skip a test with a space" in world.say("/disable test with spaces")


def test_answers_follow_pytorchs_looser_matching(stopped):
    world = stopped.start("skip_only = true")
    world.ci(passed(Test("test_add_cuda_float32", "TestOpsCUDA")))
    world.file_issue("DISABLED test_add (__main__.TestOps)")
    assert "because test_add (__main__.TestOps) is listed" in world.say("/enable test_add_cuda_float32")


def test_the_lists_are_published_to_a_branch(stopped):
    world = stopped.start("publish_branch = 'ci/lists'\nskip_only = true")
    assert json.loads(world.actions.published("ci/lists")["disabled.json"])["tests"] == []
    world.ci(passed(LEAK))
    world.github.faults.append(Fault("PATCH .*/git/refs", status=502, landed=True))
    world.say(f"/disable {LEAK.name} on rocm")
    world.drain()
    files = world.actions.published("ci/lists")
    assert json.loads(files["disabled-tests-condensed.json"]) == world.get_list(format="pytorch").json() != {}
    head = world.actions.refs["ci/lists"]
    world.wipe()
    assert world.start().actions.refs["ci/lists"] == head


@pytest.mark.skipif(not TORCH_PYTHON, reason="TORCH_PYTHON does not name a Python that has torch")
def test_real_pytorch_obeys_the_list(world, tmp_path):
    world.ci(passed(Test("test_here", "TestDemo")), passed(Test("test_there", "TestDemo")))
    world.say("/disable test_here on linux")
    world.say("/disable test_there on win")
    (tmp_path / "list.json").write_text(world.get_list(format="pytorch-file").text)
    (tmp_path / "test_demo.py").write_text(
        "from torch.testing._internal.common_utils import TestCase, run_tests\n"
        "class TestDemo(TestCase):\n    def test_here(self): pass\n    def test_there(self): pass\nrun_tests()"
    )
    environ = {"DISABLED_TESTS_FILE": "list.json", "PATH": os.environ["PATH"]}
    output = subprocess.run(
        [TORCH_PYTHON, "test_demo.py", "-v"], cwd=tmp_path, env=environ, capture_output=True, text=True
    )
    here, there = (line for line in output.stderr.splitlines() if line.startswith("test_"))
    assert "skipped" in here and "/issues/1" in here and there.endswith("ok")
