"""What a report says, whichever runner wrote it."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..identity import Test
from ..origin import Origin
from ..spelling import is_absolute

JUNIT = "JUnit"


class Suite(NamedTuple):
    """The fields that a group of tests share."""

    name: str
    file: str = ""
    local: str = ""
    rooted: bool = False  # Whether the file is known to be given from the repository's root.

    def test(self, name: str) -> Test:
        return Test(name, self.name, self.file, self.local)


@dataclass
class Failure:
    """A test that failed at least one try."""

    suite: Suite
    name: str
    tries: int
    passed: bool
    headline: str = ""
    signature: str = ""
    packed_detail: bytes = zlib.compress(b"")
    seconds: float = 0
    passed_prefixes: tuple[str, ...] = ()  # Tests that passed, and whose name is this one's up to a slash.
    # Whether only a second case of the same name says that it passed. That case may be another test.
    passed_by_name: bool = False
    further_signatures: tuple[str, ...] = ()  # If its last failed try had several errors, those after the first.

    @property
    def detail(self) -> str:
        """The text of every error of its last failed try."""
        return zlib.decompress(self.packed_detail).decode()

    @property
    def test(self) -> Test:
        return self.suite.test(self.name)


@dataclass
class Counts:
    tests: int = 0
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    flaky: int = 0

    def add(self, other: Counts) -> None:
        for name, count in vars(other).items():
            setattr(self, name, getattr(self, name) + count)


@dataclass
class Report:
    """One file. Names are grouped by suite, because nearly all of them are plain passes."""

    digest: bytes = b""
    origin: Origin = field(default_factory=Origin)
    ran: dict[Suite, list[str]] = field(default_factory=dict)
    skipped: dict[Suite, dict[str, str]] = field(default_factory=dict)  # With the reason.
    failures: list[Failure] = field(default_factory=list)
    counts: Counts = field(default_factory=Counts)
    seconds: float = 0
    repeats: int = 1  # Among the tests that appear more than once, the lowest number of appearances.
    started: float = 0  # When its tests began, if it says so.
    # What shows that it lacks some results, each as the end of a sentence that starts "A report ".
    gaps: list[str] = field(default_factory=list)
    format: str = JUNIT
    twins_dropped: bool = False  # Whether what JUnit files also hold has been taken out, which is safe only once.

    @property
    def fingerprint(self) -> bytes:
        """Equal for a report that is sent twice, but not for equal reports from two packages."""
        folder = self.origin.folder
        return self.digest + (b"" if folder == "." or is_absolute(folder) else folder.encode(errors="replace"))


def total(reports: Iterable[Report]) -> Counts:
    counts = Counts()
    for report in reports:
        counts.add(report.counts)
    return counts
