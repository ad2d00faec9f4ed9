"""Finds test results in formats that flakeward cannot read, since a failure in one would go unseen."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from ..refusal import Refused
from .formats import DAMAGED, is_json, is_known, may_be_report, start_of, starts_as_ctrf, unpacked
from .scan import root_of

_RESULT_ROOTS = {
    *("robot", "Catch", "Catch2TestRun", "doctest", "TestLog", "TestResult", "TestRun", "TestCase", "test-suite"),
    *("CUNIT_TEST_RUN_REPORT", "unittest-results", "testExecutions"),
}
_NEVER_RESULTS = {"html", "project", "stylesheet", "schema"}
# CTest, xUnit.net 1, Open Test Reporting, and whatever else lists test cases.
_IN_XML = re.compile(r"<Testing>|<assembly [^<>]*test-framework=|opentest4j\.org/reporting|<(?i:test-?case)\s")
_TAP = re.compile(r"(?:#.*\n|\r?\n)*(?:TAP version \d|1\.\.\d+\s|(?:not )?ok \d+(?: |\s*$))")
# JSON holds results if it has every key of a row.
_IN_JSON = [
    ("numTotalTests",),  # Jest and Vitest
    ("stats", "passes", "failures"),  # Mocha
    ("elements", "keyword"),  # Cucumber
    ("meta", "protocolVersion", "implementation"),  # Cucumber's messages
    ("Action", "Package"),  # go test
    ("config", "rootDir", "forbidOnly"),  # Playwright
    ("examples", "full_description", "status"),  # RSpec
    ("nodeid", "outcome"),  # pytest-json-report and pytest-reportlog
    ("event", "test_count"),  # cargo test
    ("protocolVersion", "runnerVersion"),  # dart test
    ("testsuites", "failures"),  # GoogleTest
    ("historyId", "status"),  # Allure
    ("results", "tests", "status", "duration"),  # CTRF whose start does not show what it is
]


def unread_results(paths: Iterable[Path]) -> list[str]:
    """Names the files in these folders and zips that look like test results, yet are not read as reports."""
    found: list[str] = []
    for path in paths:
        # Any other file that is named by itself is read or refused.
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            with suppress(Refused, *DAMAGED):
                if not file.is_file():
                    continue
                if (file == path or file.suffix.lower() == ".zip") and zipfile.is_zipfile(file):
                    found += _in_zip(file)
                elif file != path:
                    with file.open("rb") as stream:
                        found += [str(file)] if _is_unread(file.name, stream) else []
    return found


def _in_zip(file: Path) -> Iterator[str]:
    with zipfile.ZipFile(file) as archive:
        for entry in archive.infolist():
            with suppress(Refused, *DAMAGED), archive.open(entry) as member:
                if _is_unread(entry.filename, member):
                    yield f"{entry.filename} in {file}"


def _is_unread(name: str, stream: IO[bytes]) -> bool:
    if name.lower().endswith((".log", ".log.gz")):  # A log repeats what the runner printed, which may be TAP.
        return False
    start = start_of(unpacked(stream))
    if start.startswith(("{", "[")):
        if starts_as_ctrf(start):
            return not may_be_report(name)
        keys = set(re.findall(r'"(\w+)"\s*:', start))
        return any(keys.issuperset(row) for row in _IN_JSON)
    if start.startswith("<"):
        # The declared encoding is no longer true of this text.
        root, attributes = root_of(io.BytesIO(re.sub(r"^<\?xml[^>]*>", "", start).encode()).read)
        if is_known(root, attributes):
            return is_json(name) or not may_be_report(name)
        tag = root.rpartition(":")[2]
        return tag in _RESULT_ROOTS or (tag.lower() not in _NEVER_RESULTS and bool(_IN_XML.search(start)))
    return bool(_TAP.match(start))
