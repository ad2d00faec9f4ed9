"""Records every try with its error, which pytest-rerunfailures leaves out of JUnit."""

from __future__ import annotations

import html
import re
import time
from typing import NamedTuple

import pytest

from flakeward_ci import errors
from flakeward_ci.identity import Test, from_node_id
from flakeward_ci.secrets import mask

_RERUN: str = "rerun"  # The outcome that pytest-rerunfailures gives a failed try.
_NEEDS_ESCAPE = re.compile(r"[&<\"\t\n\r]")


def test_of(node_id: str) -> Test:
    # xdist's loadgroup appends "@group".
    return from_node_id(re.sub(r"@[\w-]+$", "", node_id) if "@" in node_id else node_id)


def error_of(report: pytest.TestReport | pytest.CollectReport) -> tuple[str, str]:
    """The message and the text, worded as pytest's own JUnit has them, so that both give one signature."""
    crash, text = getattr(report.longrepr, "reprcrash", None), str(report.longrepr)
    message = crash.message if crash else text
    if report.when == "collect":
        return "collection failure", text
    if report.when != "call":
        message = f'failed on {"teardown" if report.when == "teardown" else "setup"} with "{message}"'
    return message, text


class Case(NamedTuple):
    """A run of a test that did not simply pass."""

    outcome: str
    children: str
    seconds: float


def _escape(text: str) -> str:
    return html.escape(text).replace("\n", "&#10;").replace("\r", "&#13;").replace("\t", "&#9;")


def _child(tag: str, message: str, text: str = "") -> str:
    message, text = (mask(errors.shorten(part, 2 * errors.DETAIL_LENGTH)) for part in (message, text))
    return f'<{tag} message="{_escape(message)}">{html.escape(text)}</{tag}>'


class Recording:
    def __init__(self) -> None:
        self.cases: list[tuple[str, Case | None]] = []
        self._unusual: dict[tuple[str, object], list[pytest.TestReport]] = {}
        self._called: set[tuple[str, object]] = set()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.cases.append((f"{report.nodeid}::(collection)", Case("failed", _child("error", *error_of(report)), 0)))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup" and report.outcome == "passed":
            return
        # Under xdist, several workers may be repeating one test.
        key = report.nodeid, report.__dict__.get("node")
        if report.outcome != "passed":
            self._unusual.setdefault(key, []).append(report)
        if report.when == "call" and report.outcome != _RERUN:
            self._called.add(key)
        if report.when not in ("setup", "call") and report.outcome != _RERUN:
            self._finish(key)

    def _finish(self, key: tuple[str, object]) -> None:
        reports = self._unusual.get(key)
        ended = key in self._called or (reports and any(report.outcome != _RERUN for report in reports))
        if ended:  # Otherwise this was a try's teardown, and another try follows; or the run was interrupted.
            self._called.discard(key)
            self.cases.append((key[0], _case(self._unusual.pop(key)) if reports else None))

    def as_junit(self, started: float) -> bytes:
        written = []
        starts: dict[str, str] = {}
        for node_id, case in self.cases:
            address, bracket, parameters = node_id.partition("[")
            parent, _, name = address.rpartition("::")
            if parent not in starts:
                test = test_of(f"{parent}::x")
                classname = ".".join([test.file.removesuffix(".py").replace("/", "."), *parent.split("::")[1:]])
                starts[parent] = f'<testcase classname="{_escape(classname)}" file="{_escape(test.file)}" name="'
            name = test_of(node_id).name if "@" in node_id else name + bracket + parameters
            end = f'" time="{case.seconds:.3f}">{case.children}</testcase>' if case else '"/>'
            written.append(starts[parent] + (_escape(name) if _NEEDS_ESCAPE.search(name) else name) + end)
        # The start time makes two runs with equal results two reports.
        suite = f'<testsuite name="tests" timestamp="{started}" time="{time.time() - started:.0f}">'
        return f'<testsuites name="flakeward">{suite}{"".join(written)}</testsuite></testsuites>'.encode(
            errors="replace"
        )


def _case(reports: list[pytest.TestReport]) -> Case:
    children = []
    for report in reports:
        if report.outcome == "skipped":
            said = report.longrepr[2].removeprefix("Skipped: ") if isinstance(report.longrepr, tuple) else ""
            children.append(_child("skipped", getattr(report, "wasxfail", None) or said))
        else:
            children.append(_child("failure" if report.outcome == "failed" else "rerun", *error_of(report)))
    outcomes = {report.outcome for report in reports}
    outcome = "failed" if "failed" in outcomes else "skipped" if "skipped" in outcomes else "flaky"
    return Case(outcome, "".join(children), sum(report.duration for report in reports))
