"""Runs a small project under the gate, with a real runner, against the bot.

Each project has a file with the tests `prepares`, `syncs`, `syncs twice` and `totals`, in that order, and a second file
with `pays`. `syncs` is the one that is muted or disabled. Where names are free text, its name holds regex characters.
Every test first adds its name as a line to the file that LOG names. `totals` fails if FAULT is "later".

SCRIPT is a comma-separated list that says what each try of `syncs` does. Its last word also stands for all later tries.
`syncs` expects the number 4, and gets:

    pass      4
    flake     3
    broken    7, which gives an error that looks like the flake's
    other     an error of another kind
    crash     the end of its process
    polluted  8 if `prepares` has run in this process, and otherwise 4
    needy     4 if `prepares` has run in this process, and otherwise an error of another kind
"""

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.ci_job import Checkout
from tests.support.world import FLAKEWARD

RUNNERS = Path(os.environ.get("TEST_RUNNERS") or Path(__file__).parents[2] / ".venv/runners").resolve()
_FOLDERS = [RUNNERS / "node_modules/.bin", RUNNERS / "go/bin", RUNNERS / "jvm/bin", Path(sys.executable).parent]
PATH = os.pathsep.join([*map(str, _FOLDERS), os.environ["PATH"]])


class Project(NamedTuple):
    needs: list[str]  # Programs.
    command: list[str]
    bail: list[str]  # What makes the runner stop at its first failure.
    typed: str  # What a person types for `syncs`.
    files: dict[str, str]
    # The files that each FAULT adds. "load": the second file does not load. "late": the run fails outside any test.
    # "namesake": a test with the same name as `syncs`, in another file, logs "namesake" and fails.
    faults: dict[str, dict[str, str]]
    reports: str = "junit.xml"  # It is "" for pytest, which needs no gate.
    environ: dict[str, str] = {}  # noqa: RUF012


class Job(NamedTuple):
    green: bool
    ran: list[str]
    output: str

    @property
    def tries(self):
        return self.ran.count("syncs")

    def __repr__(self):
        return f"{'green' if self.green else 'red'}, after running {self.ran}:\n{self.output[-4000:]}"


class Shop:
    def __init__(self, world, folder, project):
        if missing := [program for program in project.needs if not shutil.which(program, path=PATH)]:
            pytest.skip(f"{missing[0]} is not installed; see .ci/install-runners")
        self.world, self.project, self.log = world, project, folder / "log"
        self.checkout = Checkout(world, folder / "shop")
        self.folder, self._added = self.checkout.folder, {}
        (self.folder / ".git").mkdir(parents=True)
        if (RUNNERS / "node_modules").exists():
            (self.folder / "node_modules").symlink_to(RUNNERS / "node_modules")

    def run(self, script="pass", fault="", *more, trunk=False, command=None, files=None, options=(), **environ):
        """`more` is added to the runner's command, and `options` to the gate's."""
        project = self.project
        for name in self._added:
            (self.folder / name).unlink()
        self._added = project.faults.get(fault, {}) | (files or {})
        for name, text in (project.files | self._added).items():
            self.checkout.write(name, text)
        self.log.write_text("")
        gate = [FLAKEWARD, "gate", *project.reports.split(), *options, "--"] if project.reports else []
        settings = {"PATH": PATH, "HOME": os.environ["HOME"], "CI": "true", "NO_COLOR": "1", "LOG": str(self.log)}
        settings |= {"SCRIPT": script, "FAULT": fault, "GITHUB_REF": f"refs/heads/{'main' if trunk else 'topic'}"}
        done = self.checkout.run(*gate, *(command or project.command), *more, **settings | project.environ | environ)
        return Job(done.returncode == 0, self.log.read_text().splitlines(), done.stdout)

    def on_trunk(self, *scripts):
        for script in scripts:
            job = self.run(script, trunk=True)
            assert job.green or script != "pass", job

    def say(self, command):
        answer = self.world.say(f"{command} {self.project.typed}")
        assert self.world.disabled(), answer
        return answer

    def with_a_muted_flake(self):
        self.on_trunk("pass", "flake", "pass")
        self.say("/flaky mute")
        return self

    def with_a_disabled_test(self):
        self.on_trunk("pass")
        self.say("/disable")
        return self
