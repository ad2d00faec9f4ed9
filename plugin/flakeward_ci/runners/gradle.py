"""Steers Gradle's test tasks through an init script, because no flag excludes a test."""

from __future__ import annotations

import json
import shlex
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from ..identity import Test
from ..reports.files import report_files
from .base import Request
from .jvm import Jvm, Target, is_class, method_of
from .workspace import Run, Workspace, expand

_SCRIPT = Path(__file__).parent / "glue" / "flakeward.init.gradle"


class Gradle(Jvm):
    name = "gradle"

    def run_without(self, targets: Sequence[Target], request: Request) -> tuple[Run, Sequence[Target]]:
        # Gradle also applies a pattern to a nested class's method of that name, and to a class in any package.
        safe = [one for one in targets if len(one.declarations) < 2 and not self.sources.is_ambiguous(one.suite)]
        # A later test's real failure would be ignored too, and must not be published.
        go_on = request.go_on and not any("publish" in word.lower() for word in self.workspace.command[1:])
        run = self.workspace.run(
            *self._steered(skip=_filters(safe), goOn=go_on) if safe or go_on else [self.workspace.command]
        )
        if not run.exit_code and (run.problem or not request.earlier):
            run = self._with_up_to_date(run)
        # Around nested classes a test may run all the same, which a build that stopped early would not show.
        return run, [one for one in safe if not (one.may_nest and run.exit_code)]

    def run_only(self, targets: Sequence[Target]) -> Run:
        tasks = [task for task in self._tasks if any(_may_hold(task["folder"], one) for one in targets)]
        if not tasks:
            return Run(0)
        words = [word for task in tasks for word in task["words"]]
        return self.workspace.run(*self._steered("--continue", only=_filters(targets), tasks=words))

    def _steered(self, *options: str, **plan: object) -> tuple[list[str], dict[str, str]]:
        """The command and its environment. A new file name keeps the configuration cache from reusing an old plan."""
        file = self.workspace.scratch / f"gradle-{time.monotonic_ns()}.json"
        file.write_text(json.dumps(plan))
        program, *words = self.workspace.command
        added = [option for option in options if option not in words]
        return [program, "--init-script", str(_SCRIPT), *added, *words], {"FLAKEWARD_GRADLE_PLAN": str(file)}

    @cached_property
    def _tasks(self) -> list[dict[str, Any]]:
        """The test tasks that the user's command leads to."""
        found = self.workspace.scratch / "gradle-tasks.jsonl"
        found.write_text("")
        with (self.workspace.scratch / "gradle.log").open("wb") as output:
            self.workspace.launch(*self._steered("--dry-run", survey=str(found)), stdout=output)
        return [json.loads(line) for line in found.read_text().splitlines()]

    def _with_up_to_date(self, run: Run) -> Run:
        """A task that is up to date leaves its reports as they are. Those of tasks outside this build stay unread."""
        paths = expand(self.workspace.paths)
        files = (file for path in paths for file in (report_files(path) if path.is_dir() else [path]))
        old = [file for file in files if file.name.startswith("TEST-") and file.exists() and file not in run.files]
        current = [file for file in old if any(file.resolve().parent == Path(t["reports"]) for t in self._tasks)]
        # Reading them together must not clear a problem with a report of this run.
        return self.workspace.read(0, [*run.files, *current]) if current and not (run.files and run.problem) else run


def _may_hold(folder: str, target: Target) -> bool:
    return not target.source or target.source.resolve().is_relative_to(folder)


def _filters(targets: Sequence[Target]) -> list[dict[str, object]]:
    return [
        {"source": one.source and str(one.source.resolve()), "patterns": _patterns(one), "mayNest": one.may_nest}
        for one in targets
    ]


def _patterns(target: Target) -> list[str]:
    name = f"{target.suite}.{target.method}"
    return [name, f"{name}[*]"] if target.method else [target.suite]  # JUnit 4 filters by `syncs[0]`.


def recognise(workspace: Workspace) -> Gradle | None:
    return Gradle(workspace) if workspace.program in ("gradle", "gradlew") else None


def reproduce(test: Test) -> str:
    if not is_class(test.suite):
        return ""
    method = method_of(test.name)
    # JUnit 5 puts brackets after a method, so free text without them is a display name.
    if not (method.isidentifier() or test.name == f"{method}()"):
        return shlex.join(["./gradlew", "test", "--tests", test.suite])
    cases = "[*]" if test.name.startswith(f"{method}[") else ""
    return shlex.join(["./gradlew", "test", "--tests", f"{test.suite}.{method}{cases}"])
