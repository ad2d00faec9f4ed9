"""Reads TRX, which `dotnet test` and Visual Studio write."""

from __future__ import annotations

import re

from .cases import Element, XmlFormat, mark
from .scan import Mark
from .times import moment, number

_RESULTS = {
    "TestResultAggregation",
    *(f"{kind}TestResult" for kind in ("", "Unit", "Web", "Load", "Generic", "Manual")),
}
_PASSES = {"passed", "warning", "passedbutrunaborted"}
_SKIPS = {"notexecuted", "inconclusive"}
_FINISHED = {"completed", "passed", "failed", "warning", *_SKIPS}
_ROW = "row"  # Among a result's texts if it has data rows: the message of the last one that failed.
_ABORTED = "shows that the run was aborted"
_ASSEMBLY = re.compile(r", [\w.-]+(?:, Version=.*)?$")


class Trx(XmlFormat):
    NAME = "TRX"
    TAGS = frozenset({*_RESULTS, "UnitTest", "TestMethod", "Times", "ResultSummary", "Counters", "RunInfo"})
    TEXTS = frozenset({"Message", "StackTrace", "Text"})

    def __init__(self) -> None:
        super().__init__()
        # A test's class is given apart from its result, and usually later.
        self._results: list[tuple[str, str, list[Mark]]] = []
        self._classes: dict[str, str] = {}
        self._counters: dict[str, str] = {}
        self._outcome = ""

    def ended(self, element: Element) -> None:
        if element.parent is None:
            self._run(element)
        elif element.tag in _RESULTS:
            self._result(element, element.parent)
        elif element.tag == "TestMethod":
            self._classes[element.parent["id"]] = _ASSEMBLY.sub("", element["className"])
        elif element.tag == "Times":
            self.cases.start_by(element["start"])
            self.cases.seconds = moment(element["finish"]) - start if (start := moment(element["start"])) else 0
        elif element.tag == "Counters":
            self._counters = element.attributes
        elif element.tag == "ResultSummary":
            self._outcome = element["outcome"].lower()
        elif element.tag == "RunInfo" and element["outcome"].lower() not in {"completed", *_PASSES, *_SKIPS}:
            self._run_error(element)

    def _result(self, result: Element, parent: Element) -> None:
        outcome, message = result["outcome"].lower(), result.text("Message")
        failed = outcome not in _PASSES and outcome not in _SKIPS
        parent.texts.setdefault(_ROW, "")
        if outcome in ("aborted", "passedbutrunaborted", "disconnected", "inprogress", "pending"):
            self.cases.gaps.append(_ABORTED)
        # A test with data rows only sums them up, unless it failed for a reason of its own.
        if _ROW in result.texts and not (failed and (not result.holds_failure or message not in result.text(_ROW))):
            self.cases.listed += 1  # The header counts it.
            self.cases.failed += failed
            return
        marks = []
        if outcome not in _PASSES:
            seconds = sum(number(part) * 60**at for at, part in enumerate(result["duration"].split(":")[:-4:-1]))
            tag = "failure" if failed else "skipped"
            marks = [mark(tag, message or result["outcome"], result.text("StackTrace"), str(seconds))]
        if failed:
            result.holds_failure, parent.texts[_ROW] = True, message
        self._results.append((result["testId"] or parent["testId"], result["testName"] or parent["testName"], marks))

    def _run_error(self, info: Element) -> None:
        text = info.text("Text")
        # xUnit's adapter logs each failed test as an error of the run.
        if text.startswith("[xUnit.net") and text.endswith("[FAIL]"):
            return
        info.holds_failure = True
        self.cases.add_set_up("", mark("error", text or info["outcome"]))
        if "run was aborted" in text or "Aborting test run" in text:
            self.cases.gaps.append(_ABORTED)

    def _run(self, run: Element) -> None:
        for test_id, name, marks in self._results:
            suite = self._classes.get(test_id, "")
            self.cases.add(suite, name.removeprefix(f"{suite}."), marks)
        failures = sum(number(self._counters.get(kind, "")) for kind in ("failed", "error", "timeout", "aborted"))
        self.cases.expect(number(self._counters.get("total", "")), failures)
        if self._outcome and self._outcome not in _FINISHED:
            self.cases.gaps.append(_ABORTED)
        elif self._outcome == "failed" and not run.holds_failure:
            self.cases.gaps.append("says that the run failed, but lists no failure")
