"""What a job says that it skipped, retried and excused: in its log, and in GitHub's job summary."""

from __future__ import annotations

import html
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .errors import printable

_MOST_ROWS = 200  # GitHub drops a step's summary if it is over 1 MiB.
_LONGEST_CELL = 500


class Note(NamedTuple):
    kind: str  # Such as FAILED, EXCUSED or SKIPPED.
    test: str
    why: str

    def __str__(self) -> str:
        return one_line(f"{self.kind} {self.test}: {self.why}")


def one_line(text: str) -> str:
    """GitHub obeys a log line that starts with "::", so users' text must not start a line."""
    return printable(text).replace("\n", " ")


def write_job_summary(environ: Mapping[str, str], verdict: str, notes: Sequence[Note]) -> None:
    if not (path := environ.get("GITHUB_STEP_SUMMARY")):
        return

    def cell(text: str) -> str:
        return html.escape(one_line(text[:_LONGEST_CELL]))

    # Markdown is not read inside a block of HTML, so a test's name stays text.
    rows = [
        f"<tr><td>{note.kind.capitalize()}</td><td><code>{cell(note.test)}</code></td><td>{cell(note.why)}</td></tr>"
        for note in notes[:_MOST_ROWS]
    ]
    table = ["<table><tr><th>Result</th><th>Test</th><th>Why</th></tr>", *rows, "</table>"] if rows else []
    more = [f"<p>The log lists {len(notes) - _MOST_ROWS:,} more.</p>"] if notes[_MOST_ROWS:] else []
    with suppress(OSError), Path(path).open("a", encoding="utf-8", errors="replace") as file:
        file.write("\n".join(["", f"<h3>flakeward</h3><p>{cell(verdict)}</p>", *table, *more, "", ""]))
