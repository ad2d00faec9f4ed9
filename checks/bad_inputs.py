"""Tries each limit on the real command, with 1.5 GB of memory and 60 s. Usage: python -m checks.bad_inputs"""

import gzip
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from tests.support.world import FLAKEWARD

MEGA = 2**20


def packed(start, piece, megabytes, end=b"</testsuite>"):
    def write(path):
        block = gzip.compress(piece * (MEGA // len(piece)))
        path.write_bytes(gzip.compress(start) + block * megabytes + gzip.compress(end))

    return write


def many_entries(path):
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(100_000):
            archive.writestr(f"{number}.xml", "<testsuite/>")


CASE = b'<testsuite><testcase name="t">'
ENDING = b"</failure></testcase></testsuite>"
REPORTS = {
    "20 GB of spaces, packed": (packed(b"<testsuite>", b" ", 20_000), "smaller parts"),
    "20 GB of spaces before the root": (packed(b"", b" ", 20_000), "smaller parts"),
    "a billion empty tags": (packed(b"<testsuite>", b"<a/>", 4000), "tags"),
    "50 million test cases": (packed(b"<testsuite>", b'<testcase name="t"/>', 1000), "test cases"),
    "100 million failures of one test": (packed(CASE, b"<failure/>", 1000), "one test case"),
    "30 million nested suites": (packed(b"", b"<testsuite>", 300), "nests"),
    "one name of 900 MB": (packed(b'<testsuite><testcase name="', b"x", 900), "a tag of over"),
    "a zip of 100,000 entries": (many_entries, "entries"),
    "entity expansion": (lambda path: path.write_text('<!DOCTYPE a [<!ENTITY a "&b;&b;">]><testsuite/>'), "entity"),
    "one traceback of 900 MB (accepted)": (packed(CASE + b"<failure>", b"token=password: \n", 900, ENDING), "1 failed"),
}
TEXTS = [
    "(",
    "`",
    "` `",
    " on a",
    "a.",
    "::",
    "<!--",
    "Platforms: a,\n",
    "```\n",
    "* ",
    "[",
    "<a|",
    "\\",
    "fixes a/",
    "1",
]


def run(name, arguments, folder, expected, stdin=None):
    began = time.perf_counter()
    done = subprocess.run(
        [FLAKEWARD, *arguments],
        input=stdin,
        env=os.environ | {"FLAKEWARD_DB": f"{folder}/db"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1536 * MEGA, 1536 * MEGA)),
        capture_output=True,
        text=True,
        timeout=60,
    )
    sound = expected in done.stdout + done.stderr and "Traceback" not in done.stderr
    return name, time.perf_counter() - began, "" if sound else done.stderr[-300:] or "wrong answer"


def outcomes(folder):
    for name, (write, expected) in REPORTS.items():
        write(path := Path(folder) / "report")
        yield run(name, ["ingest", path], folder, expected)
    issues = [
        {"title": f"DISABLED {kind}{text * 256}"[:256], "body": (start + text * 65_536)[:65_536]}
        for text in TEXTS
        for kind, start in [
            ("", "Platforms: "),
            ("", "Test file path: "),
            ("MULTIPLE ", "disable the following tests:\n```\n"),
        ]
    ]
    yield run(
        f"{len(issues)} issues of 65,536 characters", ["read-issue"], folder, "kind", "\n".join(map(json.dumps, issues))
    )
    commands = [run("", ["say", f"/disable {text * 11_900}"[:11_900]], folder, "") for text in TEXTS]
    yield (
        f"the slowest of {len(commands)} commands of 11,900 characters",
        *max(commands, key=lambda c: (c[2], c[1]))[1:],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        failed = False
        for name, seconds, problem in outcomes(temporary):
            print(f"{name}: {seconds:.1f} s {problem}")
            failed |= bool(problem)
    sys.exit(failed)
