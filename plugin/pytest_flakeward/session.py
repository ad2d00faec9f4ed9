"""Fetches the list once, and at the end uploads the results and says what was skipped or excused."""

from __future__ import annotations

import gzip
import io
import os
import platform
import sys
from collections import Counter
from typing import Any

import pytest

from flakeward_ci.client import LIST_SECONDS, Client, Fetched, Unavailable
from flakeward_ci.environment import describe_job
from flakeward_ci.fixes import what_passes_prove
from flakeward_ci.refusal import Refused
from pytest_flakeward.obeying import Obeying
from pytest_flakeward.recording import Recording, test_of

_UPLOAD_WAITS = (0.4, 1.0)
_SHOWN = 30
_ACTIVE = "FLAKEWARD_ACTIVE"


def start(config: pytest.Config, reruns: int) -> None:
    from_controller = getattr(config, "workerinput", {}).get("flakeward")
    if from_controller:
        # A worker counts failures too, for --maxfail.
        config.pluginmanager.register(obeying := Obeying(config, Fetched(*from_controller).for_job(), reruns))
        config.pluginmanager.register(Recording(obeying.failed))
        return
    # A pytest that a test starts is part of that test, and no job of its own.
    if os.environ.get(_ACTIVE):
        return
    patch = pytest.MonkeyPatch()
    patch.setenv(_ACTIVE, "1")
    config.add_cleanup(patch.undo)
    client = Client(os.environ, describe_job(os.environ, "py{}.{}".format(*sys.version_info)))
    try:
        fetched = client.fetch(LIST_SECONDS, fallback_platform=platform.system())
    except Refused as refusal:
        raise pytest.UsageError(f"FLAKEWARD_PLATFORMS: {refusal}") from None
    obeying = Obeying(config, fetched.for_job(), reruns)
    recording = Recording(obeying.failed)
    for plugin in (obeying, recording, Reporting(client, fetched, obeying, recording)):
        config.pluginmanager.register(plugin)


class Reporting:
    def __init__(self, client: Client, fetched: Fetched, obeying: Obeying, recording: Recording) -> None:
        self._client, self._fetched, self._obeying, self._recording = client, fetched, obeying, recording
        self._upload = ""

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["flakeward"] = tuple(self._fetched)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        reruns, fetched = self._obeying.reruns, self._fetched
        if reruns and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and not fetched.problem:
            session.exitstatus = pytest.ExitCode.OK
        if not (self._client.url and (self._recording.passes or self._recording.cases)) or session.config.getoption(
            "setuponly", False
        ):
            return
        fields = {"platforms": ",".join(fetched.platforms)} if fetched.platforms else {}
        fields.update(at=f"{fetched.at:.3f}", isolated=str(bool(reruns)), shield="" if fetched.problem else "plugin")
        try:
            if fetched.problem:
                self._client.probe()
            body = io.BytesIO(gzip.compress(self._recording.as_junit(fetched.at, self._obeying.origin), 1))
            self._client.upload(body, fields, _UPLOAD_WAITS)
        except Unavailable as error:
            self._upload = f"the results were not uploaded ({error})"

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        problems = [problem for problem in (self._fetched.problem, self._upload) if problem]
        notes = self._notes()
        if problems or notes:
            terminalreporter.section("flakeward")
        for problem in problems:
            terminalreporter.line(f"Warning: {problem}.", yellow=True)
        for note in notes[:_SHOWN]:
            terminalreporter.line(note)
        if len(notes) > _SHOWN:
            terminalreporter.line(f"… and {len(notes) - _SHOWN:,} more")

    def _notes(self) -> list[str]:
        disabled, rulings = self._obeying.disabled, self._obeying.rulings
        notes = [f"NOT EXCUSED {node_id}: {ruling.why}" for node_id, ruling in rulings.items() if not ruling.excused]
        notes += [f"MUTED {node_id}: it failed, but is {r.why}" for node_id, r in rulings.items() if r.excused]
        outcomes: dict[str, Counter[str]] = {}
        passes = self._recording.passes if self._obeying.reruns or disabled.has_fixes else []
        ended = [(node_id, case.outcome) for node_id, case in self._recording.cases]
        for node_id, outcome in [*ended, *((node_id, "passed") for node_id in passes)]:
            if disabled.may_concern(test_of(node_id, self._obeying.origin).name):
                outcomes.setdefault(node_id, Counter())[outcome] += 1
        for node_id, counts in outcomes.items():
            test, runs = test_of(node_id, self._obeying.origin), sum(counts.values())
            if (fixing := disabled.being_fixed(test)) and counts["passed"] == runs:
                notes.append(f"FIXES {fixing.link} {node_id}: {what_passes_prove(runs, fixing.rate)}")
            elif self._obeying.reruns:
                notes.append(f"RERUN {node_id}: passed {counts['passed']} of {runs}")
            elif counts["skipped"] and (entry := disabled.in_force(test)) and entry.mode == "skip":
                notes.append(f"SKIPPED {node_id}: disabled by {entry.link}")
        return notes
