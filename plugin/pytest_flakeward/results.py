"""A process's results, as JUnit for the bot, and as a journal that outlasts the process."""

from __future__ import annotations

import html
import json
import re
import time
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from flakeward_ci import errors
from flakeward_ci.identity import Test, dotted
from flakeward_ci.origin import FOLDER_PROPERTY, Origin
from flakeward_ci.python_names import from_node_id, is_python, locate_python, split_node_id
from flakeward_ci.reports.writing import attribute
from flakeward_ci.secrets import mask
from pytest_flakeward.journal import Journal, entries_in


def without_group(node_id: str) -> str:
    # xdist's loadgroup appends "@group".
    return re.sub(r"@[\w-]+$", "", node_id) if "@" in node_id else node_id


def test_of(node_id: str, origin: Origin) -> Test:
    return origin.root_test(from_node_id(without_group(node_id)))


class Case(NamedTuple):
    """A run of a test that did not simply pass."""

    outcome: str
    children: str
    seconds: float = 0


def child(tag: str, message: str, text: str = "") -> str:
    message, text = (mask(errors.shorten(part, 2 * errors.DETAIL_LENGTH)) for part in (message, text))
    return f'<{tag} message="{attribute(message)}">{html.escape(text)}</{tag}>'


def _ignore(_entry: str) -> None:
    pass


class Results:
    """With a journal, each result is written as it comes, so that a crash loses none."""

    def __init__(self, journal: Path | None = None) -> None:
        self.passes: list[str] = []
        self.cases: list[tuple[str, Case]] = []
        self.running: dict[str, None] = {}
        self._journal = journal and Journal(journal)
        self._write: Callable[[str], None] = self._journal.write if self._journal else _ignore

    def start(self, node_id: str) -> None:
        self.running[node_id] = None
        self._write(f"S{node_id}")

    def add_pass(self, node_id: str) -> None:
        self.running.pop(node_id, None)
        self.passes.append(node_id)
        self._write(f"P{node_id}")

    def add_case(self, node_id: str, case: Case) -> None:
        self.running.pop(node_id, None)
        self.cases.append((node_id, case))
        self._write(f"C{json.dumps([node_id, *case])}")

    def case_of(self, node_id: str) -> Case | None:
        return dict(self.cases).get(without_group(node_id))

    def has_passed(self, node_id: str) -> bool:
        case = self.case_of(node_id)
        return case.outcome == "flaky" if case else without_group(node_id) in self.passes

    def end(self) -> list[str]:
        """Records a failure for each test that is still running, and returns those."""
        for node_id in (unfinished := list(self.running)):
            self.add_case(node_id, Case("failed", child("failure", errors.UNFINISHED)))
        return unfinished

    def close(self) -> None:
        if self._journal:
            self._journal.close()
        self._write = _ignore

    @classmethod
    def from_journal(cls, journal: Path) -> Results:
        results = cls()
        for entry in entries_in(journal):
            if entry[0] == "C":
                node_id, *case = json.loads(entry[1:])
                results.add_case(node_id, Case(*case))
            else:
                (results.start if entry[0] == "S" else results.add_pass)(entry[1:])
        return results

    def as_junit(self, started: float, origin: Origin) -> bytes:
        names: defaultdict[str, list[str]] = defaultdict(list)
        for node_id in self.passes:
            parent, _, name = node_id.rpartition("::")
            if "[" in parent or "@" in name:
                parent, name = split_node_id(without_group(node_id))
            names[parent].append(name)
        written = []
        for parent, passed in names.items():
            start = _case_start(parent)
            # Escaping them all at once is much quicker, and no node id holds a NUL.
            written.append(start + attribute("\0".join(passed)).replace("\0", f'"/>{start}') + '"/>')
        for node_id, case in self.cases:
            parent, name = split_node_id(without_group(node_id))
            written.append(
                f'{_case_start(parent)}{attribute(name)}" time="{case.seconds:.3f}">{case.children}</testcase>'
            )
        # The start time makes two runs with equal results two reports.
        suite = f'<testsuite name="tests" timestamp="{started}" time="{time.time() - started:.0f}">'
        suite += f'<properties><property name="{FOLDER_PROPERTY}" value="{attribute(origin.folder)}"/></properties>'
        return f'<testsuites name="flakeward">{suite}{"".join(written)}</testsuite></testsuites>'.encode(
            errors="replace"
        )


@lru_cache(maxsize=1024)
def _case_start(parent: str) -> str:
    file = from_node_id(f"{parent}::x").file
    classname = ".".join([dotted(file), *parent.split("::")[1:]])
    # The file is left out where the class name gives it, which halves a large upload.
    implied = is_python(classname, "") and locate_python(classname, "")[1] == file
    file_attribute = "" if implied else f' file="{attribute(file)}"'
    return f'<testcase classname="{attribute(classname)}"{file_attribute} name="'
