"""What a report says, whichever runner wrote it."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..identity import Test

Suite = tuple[str, str]  # Its name and file.


@dataclass
class Failure:
    """A test that failed at least one try."""

    test: Test
    tries: int
    passed: bool
    headline: str = ""
    signature: str = ""
    packed_detail: bytes = zlib.compress(b"")
    seconds: float = 0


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
    """One XML file. Names are grouped by suite, because nearly all of them are plain passes."""

    digest: bytes = b""
    ran: dict[Suite, list[str]] = field(default_factory=dict)
    skipped: dict[Suite, dict[str, str]] = field(default_factory=dict)  # With the reason.
    failures: list[Failure] = field(default_factory=list)
    counts: Counts = field(default_factory=Counts)
    seconds: float = 0
    repeats: int = 1  # The fewest cases of any test that has several.


def total(reports: Iterable[Report]) -> Counts:
    counts = Counts()
    for report in reports:
        counts.add(report.counts)
    return counts
