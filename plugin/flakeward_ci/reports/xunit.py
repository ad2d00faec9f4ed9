"""Reads xUnit.net's XML, as written from version 2 on: https://xunit.net/docs/format-xml-v2"""

from __future__ import annotations

from .cases import Element, XmlFormat, file_name, mark
from .scan import Mark
from .times import number


class XUnit(XmlFormat):
    NAME = "xUnit.net"
    TAGS = frozenset({"assembly", "test", "error"})
    TEXTS = frozenset({"message", "stack-trace", "reason"})

    def __init__(self) -> None:
        super().__init__()
        self._tests = self._failures = 0.0

    def ended(self, element: Element) -> None:
        if element.parent is None:
            self.cases.expect(self._tests, self._failures)
        elif element.tag == "test":
            result, suite = element["result"].lower(), element["type"]
            marks = (
                [] if result == "pass" else [_mark("skipped" if result in ("skip", "notrun") else "failure", element)]
            )
            self.cases.add(suite, element["name"].removeprefix(f"{suite}.") or element["method"], marks)
        elif element.tag == "error":
            in_class = element["type"] == "test-class-cleanup" and element["name"]
            self.cases.add_set_up(in_class or file_name(element.parent["name"]), _mark("error", element))
            self.cases.failed += 1  # The header counts it.
            if element["type"] == "fatal":
                self.cases.gaps.append("shows that a fatal error ended an assembly's run")
        else:
            self._tests += number(element["total"])
            self._failures += number(element["failed"]) + number(element["errors"])
            self.cases.seconds += number(element["time"])
            self.cases.start_by(element["start-rtf"] or f"{element['run-date']} {element['run-time']}")


def _mark(tag: str, element: Element) -> Mark:
    message = element.text("message") or element.text("reason") or element["result"]
    return mark(tag, message, element.text("stack-trace"), element["time"])
