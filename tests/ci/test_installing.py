"""The three distributions, built and installed as users get them."""

import itertools
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.support.reports import STEADY, junit, passed

ROOT = Path(__file__).parents[2]
FOLDERS = {"flakeward": ROOT, "pytest-flakeward": ROOT / "plugin", "flakeward-ci": ROOT / "plugin" / "gate"}


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    out = str(tmp_path_factory.mktemp("wheels"))
    build = {
        name: WheelBuilder(str(folder)).build(directory=out, versions=["standard"]) for name, folder in FOLDERS.items()
    }
    return {name: next(built) for name, built in build.items()}


def top_level(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name.partition("/")[0] for name in archive.namelist()}


def test_no_two_distributions_own_one_file_and_none_takes_a_common_name(wheels):
    owned = [top_level(wheel) for wheel in wheels.values()]
    assert [one & other for one, other in itertools.combinations(owned, 2)] == [set()] * 3
    assert [name for names in owned for name in names if "flakeward" not in name] == []


def test_the_light_install_needs_only_click(wheels):
    with zipfile.ZipFile(wheels["flakeward-ci"]) as archive:
        [metadata] = [archive.read(name).decode() for name in archive.namelist() if name.endswith("METADATA")]
    assert [line for line in metadata.splitlines() if line.startswith("Requires-Dist")] == ["Requires-Dist: click>=8.1"]


@pytest.mark.parametrize("name", ["flakeward", "flakeward-ci"])
def test_the_gate_works_beside_a_projects_own_bot_and_storage(wheels, name, tmp_path):
    site, project = tmp_path / "site", tmp_path / "project"
    install = ["install", "-q", "--no-deps", "--no-index", "--target", site, wheels[name]]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    for package in ("bot", "storage", "flakeward_ci"):
        (project / package).mkdir(parents=True)
        (project / package / "__init__.py").write_text("THEIRS = True")
    tests = f"from bot import THEIRS; open('report.xml', 'wb').write({junit(passed(STEADY))!r})"

    def run(*words):
        environ = {"PATH": os.environ["PATH"], "PYTHONPATH": f"{project}{os.pathsep}{site}"}
        return subprocess.run([site / "bin" / name, *words], cwd=project, env=environ, capture_output=True, text=True)

    done = run("gate", "report.xml", "--", sys.executable, "-c", tests)
    assert (done.returncode, done.stdout) == (0, "Green: 1 tests, 0 excused.\n"), done.stderr
    if name == "flakeward":
        assert "Nothing is disabled" in run("say", "/flaky list").stdout
