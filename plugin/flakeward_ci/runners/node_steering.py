"""Answers what the glue asks during one run of a Node.js runner."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ..checkout import find_root, origin_in
from ..disabled import Listed
from ..identity import Test
from ..origin import Origin
from ..spelling import clean_name, path_of, with_slashes
from .base import Request, Treatment
from .workspace import Run

GLUE = Path(__file__).resolve().with_name("glue")
Facts = Mapping[str, Any]  # What the glue sends.


class Start(NamedTuple):
    argv: Sequence[str]
    env: Mapping[str, str] = {}
    glue: str = ""  # A file for the runner's process to load.
    filtered: Sequence[Listed] = ()  # The entries that a filter among the arguments skips.


class Adapter(Protocol):
    """The module of one runner."""

    def start(self, argv: list[str], steering: Steering) -> Start: ...

    def spellings(self, facts: Facts) -> Iterable[tuple[str, str]]:
        """The name and the suite that a report may give this test."""


@dataclass
class Memory:
    """What one run learns for the next."""

    order: dict[str, int] = field(default_factory=dict)  # Of the test files, in the first run.
    elsewhere: set[Listed] = field(default_factory=set)  # Entries that a filter would take for a namesake here.
    # Whether a task runner such as Nx stores an exit with 0 as the whole task's pass. Then a failure must not be
    # overlooked, nor one test run alone.
    is_cached: bool = False


class Steering:
    def __init__(self, request: Request, scratch: Path, memory: Memory) -> None:
        self.request, self.scratch, self.memory = request, scratch, memory
        self.runner = self.objection = ""
        self.overlooked: set[Test] = set()
        self.running: dict[Test, None] = {}
        self.skipped_a_namesake = False
        self._root = find_root(Path.cwd(), os.environ)
        self._muted: list[Test] = []
        self._skipped: list[Listed] = []
        self._filtered: list[Listed] = []
        # With nothing listed, the runner runs untouched.
        others = (entry for entry in request.disabled.entries if not entry.selector.file.endswith(".py"))
        self._has_work = bool(request.only) or any(others)

    def answer(self, facts: Facts) -> Any:
        adapter: Adapter = import_module(f"..{facts['runner']}", __name__)
        if facts["kind"] == "start":
            return self._start(adapter, facts)
        if facts["kind"] == "order":
            return self._order(facts["files"])
        if facts["kind"] == "tests":
            return self._treatments(adapter, facts)
        if facts["kind"] == "overlooked":
            self.overlooked.update(self._muted[number - 1] for number in facts["ids"])
        elif facts["kind"] == "objection":
            self.objection = facts["said"]
        elif facts.get("now"):
            self.running[self._muted[facts["id"] - 1]] = None
        else:
            self.running.pop(self._muted[facts["id"] - 1], None)
        return True

    def _start(self, adapter: Adapter, facts: Facts) -> dict[str, Any]:
        self.runner = facts["runner"]
        self.memory.is_cached |= facts["cached"]
        is_touched = self._has_work and not (self.memory.is_cached and self.request.only)
        start = adapter.start(list(facts["argv"]), self) if is_touched else Start(facts["argv"])
        self._filtered = list(start.filtered)
        return {"argv": start.argv, "env": start.env, "glue": start.glue}

    def _order(self, files: Sequence[str]) -> list[int]:
        """Runners move a file that failed or was slow to the front, and a rerun would then miss its polluter."""
        order = self.memory.order
        for file in files:
            order.setdefault(file, len(order))
        wanted = {path_of(entry.selector.suite, entry.selector.file).rpartition("/")[2] for entry in self.request.only}
        kept = (at for at, file in enumerate(files) if not wanted or not wanted.isdisjoint({"", Path(file).name}))
        return sorted(kept, key=lambda at: order[files[at]])

    def _treatments(self, adapter: Adapter, facts: Facts) -> list[tuple[Treatment, int]]:
        if "root" in facts:
            self._check_filter(Path(facts["root"]))
        cwd = Path(facts["cwd"])
        origin = origin_in(cwd, self._root if self._root and cwd.is_relative_to(self._root) else None)
        return [self._treatment(adapter, {**facts, **own}, origin) for own in facts["tests"]]

    def _treatment(self, adapter: Adapter, facts: Facts, origin: Origin) -> tuple[Treatment, int]:
        """Gives a muted test a number, from 1, by which the glue refers to it."""
        file = with_slashes(os.path.relpath(facts["file"], facts["cwd"])) if facts.get("file") else ""
        treatment: Treatment = "run"
        for name, suite in adapter.spellings({**facts, "relative": file}):
            test = origin.root_test(Test(clean_name(name), suite, file))
            treatment, entry = self.request.treatment(test)
            if entry and treatment == "mute" and self.memory.is_cached:
                return "run", 0
            if entry and treatment == "mute":
                self._muted.append(test)
                return treatment, len(self._muted)
            if entry:
                self._skipped += [entry._replace(selector=test.selector)] if treatment == "skip" else []
                break
        return treatment, 0

    def _check_filter(self, tests_folder: Path) -> None:
        """A filter names a file from the runner's test folder, which is known only once the runner has started."""
        for entry in self._filtered:
            here, meant = tests_folder / entry.selector.suite, entry.selector.file
            if not here.exists():
                self.memory.elsewhere.add(entry)
            elif meant and not here.as_posix().endswith(f"/{meant}"):
                self.memory.elsewhere.add(entry)
                self.skipped_a_namesake = True
            elif entry.mode == "skip":
                self._skipped.append(entry)

    def skipped(self, run: Run) -> list[Listed]:
        """A test that ran in spite of all is not called skipped."""
        ran = [(suite, names) for report in run.reports for suite, names in report.ran.items()] if self._skipped else []
        by_suite: dict[str, list[Test]] = {}
        wanted = {entry.selector.suite for entry in self._skipped}
        for suite, names in (pair for pair in ran if pair[0].name in wanted):
            by_suite.setdefault(suite.name, []).extend(map(suite.test, names))
        return [
            entry
            for entry in self._skipped
            if not any(entry.selector.matches(test, entry.exact) for test in by_suite.get(entry.selector.suite, ()))
        ]
