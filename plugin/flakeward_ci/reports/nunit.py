"""Reads NUnit's XML: <test-run> from version 3 on, and <test-results> before."""

from __future__ import annotations

import re

from .cases import Element, XmlFormat, file_name, mark
from .scan import Mark
from .times import number

_PASSES = {"passed", "success", "warning"}
_SKIPS = {"skipped", "ignored", "inconclusive"}
_ECHO = re.compile(r"One or more child tests had errors|Child test failed")


class NUnit(XmlFormat):
    NAME = "NUnit"
    TAGS = frozenset({"test-suite", "test-case"})
    TEXTS = frozenset({"message", "stack-trace"})

    def __init__(self) -> None:
        super().__init__()
        self._last_class = ""

    def ended(self, element: Element) -> None:
        if "cancelled" in (element["label"].lower(), element["result"].lower()):
            self.cases.gaps.append("shows that the run was cancelled")
        if element.tag == "test-case":
            self._case(element)
        elif element["result"] or element["success"]:
            self._suite(element)
        if element.parent is None:
            self.cases.start_by(element["start-time"] or f"{element['date']} {element['time']}")
            failures = number(element["failed"] or element["failures"]) + number(element["errors"])
            self.cases.expect(number(element["total"]), failures)
        elif element.parent.parent is None:
            self.cases.seconds += number(element["duration"] or element["time"])

    def _case(self, case: Element) -> None:
        name, full = case["name"], case["fullname"]
        if full.endswith(f".{name}"):  # Unlike the class's name, this has the fixture's arguments.
            suite = full[: -len(name) - 1]
        elif case["classname"]:
            suite = case["classname"]
        else:
            suite, name = _split(full or name)
        tag = _tag(case)
        self._last_class, case.holds_failure = suite, tag == "failure"
        self.cases.add(suite, name, [_mark(tag, case)] if tag else [])

    def _suite(self, suite: Element) -> None:
        """A suite also fails when something inside or around it does, and that failure is reported where it is."""
        if _tag(suite) != "failure" or (suite["site"] == "Parent" and suite.holds_failure):
            return
        own_error = suite["site"] in ("SetUp", "TearDown") or _ECHO.sub("", suite.text("message")).strip()
        if own_error or not suite.holds_failure:
            name = suite["fullname"] or suite["name"]
            if self._last_class.endswith(f".{name}"):  # NUnit 2 leaves out the namespace.
                name = self._last_class
            is_file = name.lower().endswith((".dll", ".exe"))
            self.cases.add_set_up(file_name(name) if is_file else name, _mark("error", suite))
            suite.holds_failure = True


def _tag(element: Element) -> str:
    """The mark that an element's result earns, or "" for a pass."""
    result = element["result"].lower()
    if not result:  # Before NUnit 2.5.
        ran, succeeded = element["executed"].lower() != "false", element["success"].lower() == "true"
        result = "skipped" if not ran else "success" if succeeded else "failure"
    # NUnit 3.0 calls a test that cannot be run skipped.
    if result in _SKIPS and element["label"] != "Invalid":
        return "skipped"
    return "" if result in _PASSES else "failure"


def _mark(tag: str, element: Element) -> Mark:
    message = _ECHO.sub("", element.text("message")).strip() or element["label"] or element["result"]
    return mark(tag, message, element.text("stack-trace"), element["duration"] or element["time"])


def _split(full: str) -> tuple[str, str]:
    """Splits `Shop.Cart("a.b").Adds(1.5)` into class and name, at the last dot that is not in an argument."""
    depth, at = 0, -1
    for sign in re.finditer(r'"[^"]*"|[().]', full):
        depth += (sign[0] == "(") - (sign[0] == ")")
        if sign[0] == "." and not depth and full[sign.end() : sign.end() + 1].strip():
            at = sign.start()
    return full[: max(at, 0)], full[at + 1 :]
