"""A small process that uploads what ran if pytest crashes or is killed, which no handler inside pytest could do."""

from __future__ import annotations

import gzip
import io
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from flakeward_ci.client import Client, Unavailable
from flakeward_ci.origin import Origin
from flakeward_ci.summary import one_line
from pytest_flakeward.fresh_process import python
from pytest_flakeward.results import Results

_UPLOAD_WAITS = (0.4, 1.0)
# It sleeps until pytest's end of the pipe closes. A pytest that ends well kills it first.
_WATCH = "sys.stdin.read(); from pytest_flakeward.watching import after_a_crash; after_a_crash(sys.argv[1])"


def upload(client: Client, results: Results, origin: Origin, fields: Mapping[str, str]) -> None:
    body = io.BytesIO(gzip.compress(results.as_junit(float(fields["at"]), origin), 1))
    client.upload(body, fields, _UPLOAD_WAITS)


class Watcher:
    def __init__(self, job: Mapping[str, str], origin: Origin, fields: Mapping[str, str]) -> None:
        handle, name = tempfile.mkstemp(prefix="flakeward-")
        os.close(handle)
        self.journal = Path(name)
        facts = json.dumps([name, job, origin[:2], fields])
        # In a session of its own, so that a signal to the job's process group spares it.
        self._process = subprocess.Popen(
            [*python(_WATCH), facts], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
        )

    def dismiss(self) -> None:
        self._process.kill()
        self._process.communicate()
        self.journal.unlink(missing_ok=True)


def after_a_crash(facts: str) -> None:
    name, job, origin, fields = json.loads(facts)
    results = Results.from_journal(Path(name))
    Path(name).unlink()
    said = [f"pytest ended while {node_id} was running." for node_id in results.end()]
    try:
        if results.passes or results.cases:
            upload(Client(os.environ, job), results, Origin(*origin), fields)
            said.append("the results until then were uploaded.")
    except Unavailable as error:
        said.append(f"the results were not uploaded ({error}).")
    with suppress(OSError):  # Nobody may be listening any more.
        sys.stderr.write("".join(f"\nflakeward: {one_line(line)}" for line in said) + "\n")
