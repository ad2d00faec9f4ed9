"""Writes JUnit XML."""

from __future__ import annotations

import html
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from .results import Suite

BY_THE_GATE = "flakeward gate"  # The root name of a report whose suites have been located already.


class Case(NamedTuple):
    suite: Suite
    name: str
    tag: Literal["", "failure", "skipped"] = ""
    message: str = ""
    text: str = ""
    seconds: float = 0


def attribute(text: str) -> str:
    return html.escape(text).replace("\n", "&#10;").replace("\r", "&#13;").replace("\t", "&#9;")


def _case(case: Case) -> str:
    child = case.tag and f'<{case.tag} message="{attribute(case.message)}">{html.escape(case.text)}</{case.tag}>'
    file = case.suite.file and f' file="{attribute(case.suite.file)}"'
    names = f'classname="{attribute(case.suite.name)}" name="{attribute(case.name)}"{file}'
    return f'<testcase {names} time="{case.seconds:.3f}">{child}</testcase>\n'


def as_junit(cases: Iterable[Case], root_name: str = BY_THE_GATE) -> bytes:
    """Failures are written first, because a reader takes a failure after a pass for another test of that name."""
    by_suite: defaultdict[Suite, list[Case]] = defaultdict(list)
    for case in sorted(cases, key=lambda case: case.tag != "failure"):
        by_suite[case.suite].append(case)
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    written = [f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="{root_name}">\n']
    for suite, found in by_suite.items():
        failures, seconds = sum(case.tag == "failure" for case in found), sum(case.seconds for case in found)
        facts = f'tests="{len(found)}" failures="{failures}" time="{seconds:.3f}" timestamp="{stamp}"'
        if root_name == BY_THE_GATE:
            facts += f' local="{attribute(suite.local)}" rooted="{suite.rooted}"'
        written += [f'<testsuite name="{attribute(suite.name)}" {facts}>\n', *map(_case, found), "</testsuite>\n"]
    return "".join([*written, "</testsuites>\n"]).encode(errors="replace")
