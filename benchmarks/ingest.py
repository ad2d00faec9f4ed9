"""Ingest from the command line and over HTTP, on the same files. Usage: python -m benchmarks.ingest [SEED]"""

import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks import corpus
from tests.support.process import BotProcess
from tests.support.world import FLAKEWARD, World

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
    """The seconds that 8 clients take, and the bot's peak memory."""
    with closing(World(folder)) as world:
        bot = BotProcess(world).start()

        def upload(line):
            with (folder / line["path"]).open("rb") as body:
                query = {key: value for key, value in line.items() if key != "path"}
                world.upload(
                    body if os.fstat(body.fileno()).st_size > 2**24 else body.read(), **query
                ).raise_for_status()

        try:
            began = time.perf_counter()
            with ThreadPoolExecutor(8) as clients:
                list(clients.map(upload, lines))
            return time.perf_counter() - began, bot.peak_megabytes()
        finally:
            bot.stop()


def measure(name, shape, seed):
    with tempfile.TemporaryDirectory() as temporary:
        folder, results = Path(temporary), shape["jobs"] * shape["size"]
        lines = corpus.write_jobs(folder, seed=seed, **shape)
        local = timed(folder, "ingest", "--manifest", "manifest.jsonl")
        size = (folder / "local.db").stat().st_size
        say = min(timed(folder, "say", "/flaky top") for _ in range(3))
        remote, memory = over_http(folder, lines)
    print(
        f"{name}: ingest {results / local:,.0f}/s, HTTP {results / remote:,.0f}/s ({local / remote:.0%}), "
        f"{size / results:.1f} bytes a result, say {say:.2f} s, serve {memory:.0f} MB"
    )


def one_huge_report(seed):
    with tempfile.TemporaryDirectory() as temporary:
        folder, chance = Path(temporary), random.Random(seed)
        output = f"<system-out>{'a line of output from the test ' * 80}</system-out></testcase>".encode()
        tests = [test for suite in corpus.suites(200_000, chance) for test in suite]
        size = (folder / "0.xml").write_bytes(corpus.junit(tests, chance).replace(b"</testcase>", output))
        seconds, memory = over_http(folder, [{"path": "0.xml", "commit": "a", "branch": "main"}])
    print(f"one report of {size / 1e6:.0f} MB: HTTP {seconds:.1f} s, serve {memory:.0f} MB")


if __name__ == "__main__":
    seed = int(sys.argv[1]) if sys.argv[1:] else 1
    for name, shape in SHAPES.items():
        measure(name, shape, seed)
    one_huge_report(seed)
