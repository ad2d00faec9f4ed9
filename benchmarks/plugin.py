"""What the plugin adds to a run of 100,000 tests with 1,000 disables. Usage: python -m benchmarks.plugin

A whole run varies by more than the plugin costs, so this adds up the time inside the plugin's own hooks.
"""

import json
import tempfile
from contextlib import closing
from pathlib import Path

from bot.demo.stage import MAINTAINER
from tests.support.ci_job import Checkout
from tests.support.process import BotProcess
from tests.support.world import World

STOPWATCH = """
    import collections, functools, json, time

    began = time.perf_counter()
    import pytest_flakeward.session as session
    from flakeward_ci.client import Client

    spent = collections.Counter(all=time.perf_counter() - began)

    def timed(owner, name, account):
        original = getattr(owner, name)

        @functools.wraps(original)
        def wrapper(*arguments, **options):
            began = time.perf_counter()
            try:
                return original(*arguments, **options)
            finally:
                seconds = time.perf_counter() - began
                spent[account] += seconds

        setattr(owner, name, wrapper)

    timed(session, "start", "all")
    timed(Client, "upload", "upload")
    for owner in (session.Obeying, session.Recording):
        for name in [name for name in vars(owner) if name.startswith("pytest_")]:
            timed(owner, name, "all")
    # Its hook at the session's end wraps the other plugins', so only what follows theirs is timed.
    for name in ("_finish", "pytest_terminal_summary"):
        timed(session.Reporting, name, "all")

    def pytest_unconfigure():
        with open("spent.json", "w") as file:
            json.dump(spent, file)
"""


def main():
    with tempfile.TemporaryDirectory() as temporary, closing(World(Path(temporary))) as world:
        checkout, bot = Checkout(world, Path(temporary) / "checkout"), BotProcess(world)
        checkout.write("stopwatch.py", STOPWATCH)
        for module in range(100):
            checkout.write(f"test_m{module}.py", "".join(f"def test_case_{module}_{n}(): pass\n" for n in range(1000)))
            for n in range(10):
                world.repo.open_issue(f"DISABLED test_m{module}.py::test_case_{module}_{n}", "", MAINTAINER)
        try:
            bot.start()
            for run in ("first run, with every test new to the bot", "later run"):
                done = checkout.pytest("-p", "stopwatch")
                assert "99000 passed, 1000 skipped" in done.stdout and "Warning: " not in done.stdout, done.stdout[
                    -999:
                ]
                spent = json.loads((checkout.folder / "spent.json").read_text())
                print(
                    f"{run}: {spent['all'] - spent['upload']:.2f} s, and {spent['upload']:.2f} s waiting for the upload"
                )
        finally:
            bot.stop()


if __name__ == "__main__":
    main()
