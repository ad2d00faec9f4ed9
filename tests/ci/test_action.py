"""The scripts of action.yml, run by bash as GitHub's runner would. Nothing here has run on GitHub itself."""

import os
import re
from pathlib import Path

import pytest
import yaml

from flakeward_ci.environment import describe_job
from flakeward_ci.job_names import config_name
from tests.runners.projects.node import PROJECTS
from tests.runners.shop import Shop

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def step(name, inputs):
    """Returns the step's command and its variables."""
    [found] = [step for step in ACTION["runs"]["steps"] if step["name"] == name]
    assert "${{" not in found["run"]
    values = {key: spec.get("default", "") for key, spec in ACTION["inputs"].items()} | {"matrix": "null"} | inputs
    environ = {k: re.sub(r"\$\{\{ inputs.(\S+) }}", lambda m: values[m[1]], v) for k, v in found.get("env", {}).items()}
    return ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", found["run"]], environ


def test_the_action_installs_the_gate_names_the_leg_and_writes_a_summary(world, tmp_path):
    mocha = " ".join(PROJECTS["mocha"].command)
    shop, summary = Shop(world, tmp_path, PROJECTS["mocha"]._replace(reports="")), tmp_path / "summary.md"
    on_runner = {"RUNNER_TEMP": str(tmp_path), "GITHUB_ACTION_PATH": str(ROOT), "GITHUB_STEP_SUMMARY": str(summary)}
    pip_settings = {name: value for name, value in os.environ.items() if name.startswith("PIP_") or "CERT" in name}
    installed = shop.run(command=step("Install flakeward", {})[0], **on_runner, **pip_settings)
    assert installed.green, installed

    def run(script, command=mocha, **inputs):
        words, environ = step("Run the tests", {"run": command, "matrix": '{"node": 22}'} | inputs)
        return shop.run(script, trunk=True, command=words, **on_runner, **environ)

    assert not run("flake", f"{mocha} --grep 'syncs|pays'\n").green
    assert "Nothing changes" not in world.say("/flaky unstable ci / test (Linux, 22)")
    world.say("/enable job ci / test (Linux, 22)")
    shop.say("/flaky mute")
    assert run("flake,pass", reports="junit.xml\n\n", url=world.url).green
    assert re.search(r"<td>Excused</td><td><code>stock syncs.*passed on try 2", summary.read_text())
    assert not run("pass", f"{mocha} && false").green
    assert not run("pass", f"A=1 {mocha}\nfalse\ntrue").green
    assert run("pass", rerun="2").ran == ["syncs"] * 2


@pytest.mark.parametrize(
    ("matrix", "name"),
    [
        ("null", "ci / test (Linux)"),
        ('{"node": 22, "db": "postgres"}', "ci / test (Linux, 22, postgres)"),
        ('{"shardIndex": 2, "shardTotal": 4, "browser": "webkit"}', "ci / test (Linux, webkit)"),
        ('{"shard": 2}', "ci / test (Linux)"),
        ('{"shard": "2/4"}', "ci / test (Linux)"),
        ('{"leg": {"go": "1.26", "race": true, "cgo": false}}', "ci / test (Linux, 1.26, race)"),
    ],
)
def test_a_matrix_leg_is_a_configuration_but_a_shard_is_not(matrix, name):
    environ = {"GITHUB_ACTIONS": "true", "GITHUB_WORKFLOW": "ci", "GITHUB_JOB": "test", "RUNNER_OS": "Linux"}
    assert config_name(describe_job(environ | {"FLAKEWARD_MATRIX": matrix})["job"]) == name
