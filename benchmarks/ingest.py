"""Ingest from the command line and over HTTP, on the same files. Usage: python -m benchmarks.ingest [SEED]"""

import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

from benchmarks import corpus
from tests.support.process import BotProcess
from tests.support.world import AUTHORIZED, FLAKEWARD, World

SHAPES = {
    "large reports": {"jobs": 100, "size": 20_000, "shards": 2},
    "small reports": {"jobs": 4000, "size": 50, "shards": 40},
    "reshuffled shards": {"jobs": 100, "size": 20_000, "shards": 10, "reshuffle": True},
    "every test fails": {"jobs": 6, "size": 20_000, "shards": 1, "failing": 1},
}


def timed(folder, *command):
    began = time.perf_counter()
    environ = os.environ | {"FLAKEWARD_DB": str(folder / "local.db")}
    subprocess.run([FLAKEWARD, *command], cwd=folder, env=environ, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def over_http(folder, lines):
    """The seconds that 8 clients take, the bot's peak memory, and its slowest acknowledgement to Slack."""
    with closing(World(folder)) as world:
        bot = BotProcess(world).start()

        # The clients share two cores with the bot, so they are the lightest that Python has.
        local = threading.local()

        def upload(line):
            if not hasattr(local, "connection"):
                local.connection = HTTPConnection("127.0.0.1", int(world.environ["PORT"]), blocksize=2**20)
            path, query = folder / line["path"], urlencode({k: v for k, v in line.items() if k != "path"})
            with path.open("rb") as body:
                headers = AUTHORIZED | {"Content-Length": path.stat().st_size}
                local.connection.request("POST", f"/api/reports?{query}", body, headers)
            response = local.connection.getresponse()
            assert (response.read(), response.status)[1] == 200

        try:
            began = time.perf_counter()
            with ThreadPoolExecutor(8) as clients:
                uploads, waits = [clients.submit(upload, line) for line in lines], [0]
                while wait(uploads[-8:], 0.2).not_done:
                    asked = time.perf_counter()
                    world.user().type("/flaky help")
                    waits.append(time.perf_counter() - asked)
            for done in uploads:
                done.result()
            return time.perf_counter() - began, bot.peak_megabytes(), max(waits)
        finally:
            bot.stop()


def measure(name, shape, seed):
    with tempfile.TemporaryDirectory() as temporary:
        folder, results = Path(temporary), shape["jobs"] * shape["size"]
        lines = corpus.write_jobs(folder, seed=seed, **shape)
        local = timed(folder, "ingest", "--manifest", "manifest.jsonl")
        size = (folder / "local.db").stat().st_size
        say = min(timed(folder, "say", "/flaky top") for _ in range(3))
        remote, memory, slowest = over_http(folder, lines)
    print(
        f"{name}: ingest {results / local:,.0f}/s, HTTP {results / remote:,.0f}/s ({local / remote:.0%}), "
        f"{size / results:.1f} bytes a result, say {say:.2f} s, serve {memory:.0f} MB, slowest ack {slowest:.2f} s"
    )


def one_huge_report(seed):
    with tempfile.TemporaryDirectory() as temporary:
        folder, chance = Path(temporary), random.Random(seed)
        output = f"<system-out>{'a line of output from the test ' * 80}</system-out></testcase>".encode()
        tests = [test for suite in corpus.suites(200_000, chance) for test in suite]
        size = (folder / "0.xml").write_bytes(corpus.junit(tests, chance).replace(b"</testcase>", output))
        seconds, memory, _ = over_http(folder, [{"path": "0.xml", "commit": "a", "branch": "main"}])
    print(f"one report of {size / 1e6:.0f} MB: HTTP {seconds:.1f} s, serve {memory:.0f} MB")


if __name__ == "__main__":
    seed = int(sys.argv[1]) if sys.argv[1:] else 1
    for name, shape in SHAPES.items():
        measure(name, shape, seed)
    one_huge_report(seed)
