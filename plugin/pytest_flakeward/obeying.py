"""Skips disabled tests, and keeps a muted failure from counting until its retries have been made."""

from __future__ import annotations

import os
from typing import Any

import pytest

from flakeward_ci.checkout import find_root, origin_in
from flakeward_ci.disabled import SKIP_REASON, DisabledList, Ruling
from flakeward_ci.origin import FOLDER_PROPERTY
from pytest_flakeward.results import test_of


def junit_writers(config: pytest.Config) -> list[Any]:
    plugins = config.pluginmanager.get_plugins()
    return [p for p in plugins if type(p).__name__ == "LogXML" and hasattr(p, "add_global_property")]


class Obeying:
    def __init__(self, config: pytest.Config, disabled: DisabledList, reruns: int) -> None:
        self.disabled, self.reruns = disabled, reruns
        folder = config.rootpath.resolve()
        self.origin = origin_in(folder, find_root(folder, os.environ))
        self.held: dict[str, list[pytest.TestReport]] = {}  # The muted failures, by node id.
        self.refused: dict[str, Ruling] = {}  # The listed tests whose failures count as usual.
        self._config = config

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session
        # pytest's own JUnit file may reach the bot too, as an artifact, and must name the same tests.
        for writer in junit_writers(self._config) if self.origin.folder else ():
            writer.add_global_property(FOLDER_PROPERTY, self.origin.folder)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        concerns = self.disabled.may_concern
        candidates = [(item, test_of(item.nodeid, self.origin)) for item in items if concerns(item.name)]
        if self.reruns:
            self._repeat(items, [item for item, test in candidates if self.disabled.decide(test, "").entry])
            return
        for item, test in candidates:
            if (entry := self.disabled.in_force(test)) and entry.mode == "skip":
                item.add_marker(pytest.mark.skip(reason=f"{SKIP_REASON} {entry.link}"))

    def _repeat(self, items: list[pytest.Item], disabled: list[pytest.Item]) -> None:
        chosen = set(disabled)
        self._config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
        originals = {item.nodeid: item for item in disabled}
        parents = dict.fromkeys(item.parent for item in disabled)
        items[:] = disabled
        # pytest does not tear an item down between two runs of itself, so each run gets a fresh one.
        for _ in range(self.reruns - 1):
            fresh = (node for parent in parents if isinstance(parent, pytest.Collector) for node in parent.collect())
            for node in fresh:
                if isinstance(node, pytest.Item) and node.nodeid in originals:
                    node.own_markers = originals[node.nodeid].own_markers
                    items.append(node)

    def failed(self, report: pytest.TestReport) -> None:
        if self._excuses(report):
            # Its hook would run for every test, so it joins only when it is needed.
            if not self._config.pluginmanager.has_plugin("flakeward-muted"):
                self._config.pluginmanager.register(_MutedStatus(), "flakeward-muted")
            # The report stays a failure, for JUnit and the bot. Only the counts that fail or stop the run leave it out.
            report.__dict__["flakeward_muted"] = True
            self._session.testsfailed -= 1
            if xdist := self._config.pluginmanager.get_plugin("dsession"):
                xdist.countfailures -= 1

    def _excuses(self, report: pytest.TestReport) -> bool:
        if self.reruns:
            return True
        test = test_of(report.nodeid, self.origin)
        if not self.disabled.may_concern(test.name):
            return False
        ruling = self.disabled.decide(test, "")
        if ruling.awaits_proof:
            self.held.setdefault(report.nodeid, []).append(report)
        elif ruling.entry and not ruling.excused:
            self.refused[report.nodeid] = ruling
        return ruling.awaits_proof or ruling.excused

    def release(self, node_id: str) -> None:
        """Has a muted failure count after all."""
        self._session.testsfailed += 1
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        for report in self.held[node_id]:
            del report.__dict__["flakeward_muted"]
            if terminal and report in terminal.stats.get("muted", ()):
                terminal.stats["muted"].remove(report)
                terminal.stats.setdefault("failed", []).append(report)


class _MutedStatus:
    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("muted", "m", "MUTED") if "flakeward_muted" in report.__dict__ else None
