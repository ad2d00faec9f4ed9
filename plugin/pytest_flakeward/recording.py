"""Records every try with its error, which pytest-rerunfailures leaves out of JUnit."""

from __future__ import annotations

import html
import re
import time
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import pytest

from flakeward_ci import errors
from flakeward_ci.identity import COLLECTION, Test
from flakeward_ci.origin import FOLDER_PROPERTY, Origin
from flakeward_ci.python_names import from_node_id, is_python, locate_python, split_node_id
from flakeward_ci.secrets import mask

_RERUN: str = "rerun"  # The outcome that pytest-rerunfailures gives a failed try.
_Key = tuple[str, object]


def _without_group(node_id: str) -> str:
    # xdist's loadgroup appends "@group".
    return re.sub(r"@[\w-]+$", "", node_id) if "@" in node_id else node_id


def test_of(node_id: str, origin: Origin) -> Test:
    return origin.root_test(from_node_id(_without_group(node_id)))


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
    def __init__(self, failed: Callable[[pytest.TestReport], None]) -> None:
        self.passes: list[str] = []
        self.cases: list[tuple[str, Case]] = []
        self._failed = failed
        # For tests that are still running: what went wrong so far, and whether their last try has been made.
        self._unusual: dict[_Key, list[pytest.TestReport]] = {}
        self._called: set[_Key] = set()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.cases.append((f"{report.nodeid}::{COLLECTION}", Case("failed", _child("error", *error_of(report)), 0)))

    # First, so that a muted failure is marked before pytest counts it.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """This is the only hook that runs for every test, so its usual path is short."""
        if report.outcome != "passed" or self._unusual:
            self._note(report)
        elif report.when == "call" and not hasattr(report, "context"):  # A subtest has a context.
            self.passes.append(report.nodeid)

    def _note(self, report: pytest.TestReport) -> None:
        key = report.nodeid, getattr(report, "node", None)  # Several xdist workers may be repeating one test.
        is_a_try = report.when == "call" and not hasattr(report, "context")
        if report.outcome == "passed" and key not in self._unusual:
            self.passes += [report.nodeid] if is_a_try else []
            return
        if report.outcome == "failed":
            self._failed(report)
        if report.when == "teardown" and key not in self._unusual and report.nodeid in self.passes[-1000:]:
            del self.passes[-1 - self.passes[-1000:][::-1].index(report.nodeid)]
        if report.outcome != "passed":
            self._unusual.setdefault(key, []).append(report)
        if is_a_try and report.outcome != _RERUN:
            self._called.add(key)
        last_try = key in self._called or any(earlier.outcome != _RERUN for earlier in self._unusual[key])
        if report.when not in ("setup", "call") and report.outcome != _RERUN and last_try:
            self._called.discard(key)
            self.cases.append((report.nodeid, _case(self._unusual.pop(key))))

    def as_junit(self, started: float, origin: Origin) -> bytes:
        names: defaultdict[str, list[str]] = defaultdict(list)
        for node_id in self.passes:
            parent, _, name = node_id.rpartition("::")
            if "[" in parent or "@" in name:
                parent, name = split_node_id(_without_group(node_id))
            names[parent].append(name)
        written = []
        for parent, passed in names.items():
            start = _case_start(parent)
            # Escaping them all at once is much quicker, and no node id holds a NUL.
            written.append(start + _escape("\0".join(passed)).replace("\0", f'"/>{start}') + '"/>')
        for node_id, case in self.cases:
            parent, name = split_node_id(_without_group(node_id))
            written.append(
                f'{_case_start(parent)}{_escape(name)}" time="{case.seconds:.3f}">{case.children}</testcase>'
            )
        # The start time makes two runs with equal results two reports.
        suite = f'<testsuite name="tests" timestamp="{started}" time="{time.time() - started:.0f}">'
        suite += f'<properties><property name="{FOLDER_PROPERTY}" value="{_escape(origin.folder)}"/></properties>'
        return f'<testsuites name="flakeward">{suite}{"".join(written)}</testsuite></testsuites>'.encode(
            errors="replace"
        )


@lru_cache(maxsize=1024)
def _case_start(parent: str) -> str:
    file = from_node_id(f"{parent}::x").file
    classname = ".".join([file.removesuffix(".py").replace("/", "."), *parent.split("::")[1:]])
    # The file is left out where the class name gives it, which halves a large upload.
    implied = is_python(classname, "") and locate_python(classname, "")[1] == file
    file_attribute = "" if implied else f' file="{_escape(file)}"'
    return f'<testcase classname="{_escape(classname)}"{file_attribute} name="'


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
