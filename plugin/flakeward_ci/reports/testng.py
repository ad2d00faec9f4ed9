"""Reads TestNG's testng-results.xml."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from ..errors import shorten
from ..spelling import clean_name
from .cases import Element, XmlFormat, mark
from .scan import Mark
from .times import number

_ARGUMENTS_LENGTH = 500  # An argument may be a whole document.


class TestNG(XmlFormat):
    NAME = "TestNG"
    TAGS = frozenset({"suite", "class", "test-method", "param", "exception"})
    TEXTS = frozenset({"message", "full-stacktrace", "short-stacktrace", "value"})

    def __init__(self) -> None:
        super().__init__()
        self._arguments: list[str] = []
        self._exception: Element | None = None
        # The runs of each method in the open class, as a kind and a mark. TestNG does not write them in order.
        self._runs: defaultdict[str, list[tuple[str, Mark]]] = defaultdict(list)

    def ended(self, element: Element) -> None:
        if element.tag == "param":
            self._arguments.append(element.texts.get("value", ""))
        elif element.tag == "exception":
            self._exception = element
        elif element.tag == "test-method" and element.parent:
            self._method(element, _class_name(element.parent))
            self._arguments, self._exception = [], None
        elif element.tag == "suite":
            self.cases.start_by(element["started-at"])
            self.cases.seconds += number(element["duration-ms"]) / 1000
        else:
            for name, runs in self._runs.items():
                self._test(_class_name(element), name, runs)
            self._runs.clear()
            if element.parent is None:
                self.cases.expect(number(element["total"]) - number(element["ignored"]), number(element["failed"]))

    def _method(self, method: Element, suite: str) -> None:
        status, error = method["status"].upper(), self._exception or method
        trace = error.text("full-stacktrace") or error.text("short-stacktrace")
        seconds = str(number(method["duration-ms"]) / 1000)
        found = mark("failure", error.text("message") or error["class"] or status, trace, seconds)
        if method["is-config"].lower() == "true":
            if status not in ("PASS", "SKIP"):
                self.cases.add_set_up(suite, found)
            return
        if status == "SKIP" and method["retried"].lower() == "true":
            kind = "retried"
        elif status == "SKIP":
            kind = "threw" if error["class"] and not error["class"].endswith("SkipException") else "skipped"
        else:  # A failure within the share that `successPercentage` allows does not fail the run.
            kind = {"PASS": "passed", "SUCCESS_PERCENTAGE_FAILURE": "retried"}.get(status, "failed")
        arguments = " ".join(shorten(", ".join(self._arguments), _ARGUMENTS_LENGTH).split())
        name = clean_name(f"{method['name']}[{arguments}]") if self._arguments else method["name"]
        self._runs[name].append((kind, found))

    def _test(self, suite: str, name: str, runs: list[tuple[str, Mark]]) -> None:
        kinds = {kind for kind, _ in runs}
        # Before version 7, a retried run is only a skip with an exception, beside a run that has a result.
        retries = {"retried", "threw"} if kinds & {"passed", "failed"} else {"retried"}
        tries = [replace(found, tag="rerun") for kind, found in runs if kind in retries]
        failures = [found for kind, found in runs if kind == "failed"]
        if failures or "passed" in kinds:
            marks = tries + failures
        elif tries:
            marks = [replace(found, tag="rerunFailure") for found in tries]
        else:
            marks = [replace(runs[-1][1], tag="skipped")]
        self.cases.add(suite, name, marks)
        # The header counts every run.
        self.cases.listed += len(runs) - 1
        self.cases.failed += max(len(failures) - 1, 0) + len(tries)


def _class_name(element: Element) -> str:
    return f"{element['package']}.{element['name']}".removeprefix(".").removeprefix("[default].")
