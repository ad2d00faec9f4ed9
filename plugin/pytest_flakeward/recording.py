"""Records every try with its error, which pytest-rerunfailures leaves out of JUnit."""

from __future__ import annotations

from collections.abc import Callable

import pytest

from flakeward_ci.identity import COLLECTION
from pytest_flakeward.results import Case, Results, child

_RERUN: str = "rerun"  # The outcome that pytest-rerunfailures gives a failed try.
_Key = tuple[str, object]


def error_of(report: pytest.TestReport | pytest.CollectReport) -> tuple[str, str]:
    """The message and the text, worded as pytest's own JUnit has them, so that both give one signature."""
    crash, text = getattr(report.longrepr, "reprcrash", None), str(report.longrepr)
    message = crash.message if crash else text
    if report.when == "collect":
        return "collection failure", text
    if report.when != "call":
        message = f'failed on {"teardown" if report.when == "teardown" else "setup"} with "{message}"'
    return message, text


class Recording:
    def __init__(self, results: Results, failed: Callable[[pytest.TestReport], None] | None = None) -> None:
        self._results, self._failed = results, failed
        # For tests that are still running: what went wrong so far, and whether their last try has been made.
        self._unusual: dict[_Key, list[pytest.TestReport]] = {}
        self._called: set[_Key] = set()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._results.add_case(f"{report.nodeid}::{COLLECTION}", Case("failed", child("error", *error_of(report))))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._results.start(nodeid)

    # First, so that a muted failure is marked before pytest counts it.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """This runs three times for every test, so its usual path is short."""
        if report.outcome != "passed" or self._unusual:
            self._note(report)
        elif report.when == "teardown":
            self._results.add_pass(report.nodeid)

    def _note(self, report: pytest.TestReport) -> None:
        key = report.nodeid, getattr(report, "node", None)  # Several xdist workers may be repeating one test.
        if report.outcome == "passed" and key not in self._unusual:
            if report.when == "teardown":
                self._results.add_pass(report.nodeid)
            return
        if report.outcome == "failed" and self._failed:
            self._failed(report)
        if report.outcome != "passed":
            self._unusual.setdefault(key, []).append(report)
        if report.when == "call" and not hasattr(report, "context") and report.outcome != _RERUN:  # Not a subtest.
            self._called.add(key)
        last_try = key in self._called or any(earlier.outcome != _RERUN for earlier in self._unusual[key])
        if report.when not in ("setup", "call") and report.outcome != _RERUN and last_try:
            self._called.discard(key)
            self._results.add_case(report.nodeid, _case(self._unusual.pop(key)))


def _case(reports: list[pytest.TestReport]) -> Case:
    children = []
    for report in reports:
        if report.outcome == "skipped":
            said = report.longrepr[2].removeprefix("Skipped: ") if isinstance(report.longrepr, tuple) else ""
            children.append(child("skipped", getattr(report, "wasxfail", None) or said))
        else:
            children.append(child("failure" if report.outcome == "failed" else "rerun", *error_of(report)))
    outcomes = {report.outcome for report in reports}
    outcome = "failed" if "failed" in outcomes else "skipped" if "skipped" in outcomes else "flaky"
    return Case(outcome, "".join(children), sum(report.duration for report in reports))
