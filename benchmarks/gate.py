"""The time that the gate, or the plugin, adds to a small project under each real runner.

Usage: python -m benchmarks.gate [RUNNER...]. It needs what tests/runners needs.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.runners.shop import Shop
from tests.runners.test_stories import PROJECTS
from tests.support.world import World

RUNS = 7


def seconds(shop, script, bare=False):
    own, settle = shop.project, shop.world.settle
    if bare:
        shop.project = own._replace(reports="")
    shop.world.settle = lambda: None  # Only the job is timed.
    started = time.perf_counter()
    job = shop.run(script, **{"FLAKEWARD_URL": ""} if bare else {})
    elapsed = time.perf_counter() - started
    shop.project, shop.world.settle = own, settle
    assert job.green, job
    return elapsed


def measure(name, folder):
    world = World(folder).start()
    try:
        shop = Shop(world, folder, PROJECTS[name]).with_a_muted_flake()
        # By turns, so that the machine's drift affects each alike.
        muted = [
            (seconds(shop, "pass", bare=True), seconds(shop, "pass"), seconds(shop, "flake,pass")) for _ in range(RUNS)
        ]
        shop.say("/disable")
        disabled = [seconds(shop, "pass") - seconds(shop, "pass", bare=True) for _ in range(RUNS)]
    finally:
        world.close()
    bare = statistics.median(run[0] for run in muted)
    clean, flaked = (statistics.median(run[at] - run[0] for run in muted) for at in (1, 2))
    print(f"{name:12} {bare:8.2f} {clean:+11.2f} {statistics.median(disabled):+9.2f} {flaked:+10.2f}", flush=True)


if __name__ == "__main__":
    print("runner       by itself  no failure  one skip  one flake")
    for name in sys.argv[1:] or PROJECTS:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, Path(folder))
