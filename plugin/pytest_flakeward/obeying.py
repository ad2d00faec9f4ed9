"""Skips disabled tests, and keeps muted failures from failing the run."""

from __future__ import annotations

import os

import pytest

from flakeward_ci import errors
from flakeward_ci.checkout import find_root, origin_in
from flakeward_ci.disabled import SKIP_REASON, DisabledList, Ruling
from flakeward_ci.origin import FOLDER_PROPERTY
from pytest_flakeward.recording import error_of, test_of


class Obeying:
    def __init__(self, config: pytest.Config, disabled: DisabledList, reruns: int) -> None:
        self.disabled, self.reruns = disabled, reruns
        folder = config.rootpath.resolve()
        self.origin = origin_in(folder, find_root(folder, os.environ))
        self.rulings: dict[str, Ruling] = {}
        self._config = config

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session
        # pytest's own JUnit file may reach the bot too, as an artifact, and must name the same tests.
        for plugin in self._config.pluginmanager.get_plugins() if self.origin.folder else ():
            if type(plugin).__name__ == "LogXML" and hasattr(plugin, "add_global_property"):
                plugin.add_global_property(FOLDER_PROPERTY, self.origin.folder)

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
        ruling = self.disabled.decide(test, errors.describe(*error_of(report), test.name).signature)
        if not ruling.entry:
            return False
        if self.rulings.get(report.nodeid, ruling).excused or not ruling.excused:
            self.rulings[report.nodeid] = ruling
        return ruling.excused


class _MutedStatus:
    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("muted", "m", "MUTED") if "flakeward_muted" in report.__dict__ else None
