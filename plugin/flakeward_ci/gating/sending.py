"""Uploads a job's reports in one zip, so that the job is stored whole or not at all."""

from __future__ import annotations

import shutil
import tempfile
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..client import Client
from ..reports.files import ORIGINS, packed_members, packed_origins
from ..reports.results import Report
from ..reports.writing import Case, as_junit


class Results(NamedTuple):
    paths: Sequence[Path] = ()
    reports: Sequence[Report] = ()  # What the paths hold.
    evidence: Sequence[Case] = ()  # What the gate saw beyond that.


def warn_of_origins(reports: Sequence[Report], warn: Callable[[str], None]) -> None:
    for folders in {report.origin.candidates for report in reports} - {()}:
        warn(f"a report may be from any of {', '.join(folders[:5])}. Write it inside its package's folder")


def send(client: Client, results: Results, fields: Mapping[str, str], waits: tuple[float, ...]) -> dict[str, Any]:
    with tempfile.TemporaryFile() as body:
        with zipfile.ZipFile(body, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            # The bot keeps a test's error from the last file, which should be the runner's own.
            if results.evidence:
                archive.writestr("0/retries.xml", as_junit(results.evidence))
            for number, (name, stream) in enumerate(packed_members(results.paths), 1):
                with archive.open(f"{number}/{name}", "w", force_zip64=True) as member:
                    shutil.copyfileobj(stream, member)
            archive.writestr(ORIGINS, packed_origins(results.reports))
        return client.upload(body, fields, waits)
