"""Fetches the list once, and at the end uploads the results and says what was skipped, retried or excused."""

from __future__ import annotations

import os
import platform
import sys
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from flakeward_ci.client import LIST_SECONDS, Client, Fetched, Unavailable
from flakeward_ci.disabled import Listed
from flakeward_ci.environment import PLUGIN_MARK, describe_job
from flakeward_ci.fixes import what_passes_prove
from flakeward_ci.proof import Budget
from flakeward_ci.refusal import Refused
from flakeward_ci.summary import Note, write_job_summary
from pytest_flakeward.obeying import Obeying
from pytest_flakeward.recording import Recording
from pytest_flakeward.results import Results, test_of
from pytest_flakeward.retrying import Retrying
from pytest_flakeward.watching import Watcher, upload

_SHOWN = 30
_ACTIVE = "FLAKEWARD_ACTIVE"


def start(config: pytest.Config, reruns: int) -> None:
    from_controller = getattr(config, "workerinput", {}).get("flakeward")
    if from_controller:
        # A worker counts failures too, for --maxfail.
        config.pluginmanager.register(obeying := Obeying(config, Fetched(*from_controller).for_job(), reruns))
        config.pluginmanager.register(Recording(Results(), obeying.failed))
        return
    # A pytest that a test starts is part of that test, and no job of its own.
    if os.environ.get(_ACTIVE):
        return
    patch = pytest.MonkeyPatch()
    patch.setenv(_ACTIVE, "1")
    config.add_cleanup(patch.undo)
    try:
        job, budget = describe_job(os.environ, "py{}.{}".format(*sys.version_info)), Budget(os.environ)
    except Refused as refusal:
        raise pytest.UsageError(str(refusal)) from None
    try:
        fetched = Client(os.environ, job).fetch(LIST_SECONDS, fallback_platform=platform.system())
    except Refused as refusal:
        raise pytest.UsageError(f"FLAKEWARD_PLATFORMS: {refusal}") from None
    if switched_off := fetched.marking("jobs", job.get("job", "")):
        config.pluginmanager.register(RunningNothing(switched_off))
    else:
        config.pluginmanager.register(Reporting(config, job, fetched, reruns, budget))


class RunningNothing:
    def __init__(self, entry: Listed) -> None:
        self._said = f"This job is disabled by {entry.link}, so nothing was run."

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        write_job_summary(os.environ, self._said, [])
        pytest.exit(self._said, returncode=0)


class Reporting:
    def __init__(
        self, config: pytest.Config, job: dict[str, str], fetched: Fetched, reruns: int, budget: Budget
    ) -> None:
        self._client, self._fetched = Client(os.environ, job), fetched
        self._obeying = obeying = Obeying(config, fetched.for_job(), reruns)
        self._unstable = fetched.marking("unstable_jobs", self._client.job_name)
        self._fields = {"platforms": ",".join(fetched.platforms)} if fetched.platforms else {}
        self._fields.update(
            at=f"{fetched.at:.3f}", isolated=str(bool(reruns)), shield="" if fetched.problem else "plugin"
        )
        # Under the gate, the gate uploads pytest's JUnit file.
        only_plans = config.getoption("setuponly", False) or config.getoption("setupplan", False)
        self._uploads = bool(self._client.url) and not only_plans and not os.environ.get("FLAKEWARD_GATE")
        if gate := os.environ.get("FLAKEWARD_GATE"):
            with suppress(OSError):
                Path(gate, PLUGIN_MARK).touch()
        self._watcher = Watcher(job, obeying.origin, self._fields) if self._uploads else None
        self._results = Results(self._watcher.journal if self._watcher else None)
        self._retrying = Retrying(config, obeying, self._results, budget)
        self._problems = [fetched.problem]
        self._unfinished: list[str] = []
        self._notes: list[Note] = []
        self._verdict = ""
        for plugin in (obeying, Recording(self._results, obeying.failed), self._retrying):
            config.pluginmanager.register(plugin)
        config.add_cleanup(self._stop_watching)

    def _stop_watching(self) -> None:
        self._results.close()
        if self._watcher:
            self._watcher.dismiss()
        self._watcher = None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["flakeward"] = tuple(self._fetched)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest stops itself with a subclass, and then a test that is cut short has not hung.
        if excinfo.type is KeyboardInterrupt:
            self._unfinished = self._results.end()

    # Around every other plugin, which may change the exit code, but inside the terminal's summary.
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        yield
        self._finish(session)

    def _finish(self, session: pytest.Session) -> None:
        reruns, fetched = self._obeying.reruns, self._fetched
        if reruns and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and not fetched.problem:
            session.exitstatus = pytest.ExitCode.OK
        if self._unstable and session.exitstatus not in (0, pytest.ExitCode.USAGE_ERROR) and not self._unfinished:
            self._verdict = f"Green only because this job is marked unstable by {self._unstable.link}."
            session.exitstatus = pytest.ExitCode.OK
        try:
            if self._uploads and (self._results.passes or self._results.cases):
                if fetched.problem:
                    self._client.probe()
                upload(
                    self._client,
                    self._results,
                    self._obeying.origin,
                    {**self._fields, "red": str(bool(session.exitstatus))},
                )
        except Unavailable as error:
            self._problems.append(f"the results were not uploaded ({error})")
        self._stop_watching()
        self._notes = list(self._all_notes())
        if self._notes or self._verdict:
            write_job_summary(os.environ, self._verdict or ("Red." if session.exitstatus else "Green."), self._notes)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        problems, notes = [problem for problem in (*self._problems, self._retrying.problem) if problem], self._notes
        if problems or notes or self._verdict:
            terminalreporter.section("flakeward")
        for problem in problems:
            terminalreporter.line(f"Warning: {problem}.", yellow=True)
        for note in notes[:_SHOWN]:
            terminalreporter.line(str(note))
        if len(notes) > _SHOWN:
            terminalreporter.line(f"… and {len(notes) - _SHOWN:,} more")
        if self._verdict:
            terminalreporter.line(self._verdict)

    def _all_notes(self) -> Iterator[Note]:
        disabled, rulings = self._obeying.disabled, self._obeying.refused | self._retrying.rulings
        yield from (
            Note("UNFINISHED", node_id, "it was running when pytest was stopped") for node_id in self._unfinished
        )
        for node_id, ruling in sorted(rulings.items(), key=lambda pair: pair[1].excused):
            yield Note("EXCUSED" if ruling.excused else "NOT EXCUSED", node_id, ruling.why)
        outcomes: dict[str, Counter[str]] = {}
        passes = self._results.passes if self._obeying.reruns or disabled.has_fixes else []
        ended = [(node_id, case.outcome) for node_id, case in self._results.cases]
        for node_id, outcome in [*ended, *((node_id, "passed") for node_id in passes)]:
            if disabled.may_concern(test_of(node_id, self._obeying.origin).name):
                outcomes.setdefault(node_id, Counter())[outcome] += 1
        for node_id, counts in outcomes.items():
            test, runs = test_of(node_id, self._obeying.origin), sum(counts.values())
            if (fixing := disabled.being_fixed(test)) and counts["passed"] == runs:
                yield Note("FIXES", f"{fixing.link} {node_id}", what_passes_prove(runs, fixing.rate))
            elif self._obeying.reruns:
                yield Note("RERUN", node_id, f"passed {counts['passed']} of {runs}")
            elif counts["skipped"] and (entry := disabled.in_force(test)) and entry.mode == "skip":
                yield Note("SKIPPED", node_id, f"disabled by {entry.link}")
