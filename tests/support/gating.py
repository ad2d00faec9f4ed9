"""Runs the real gate on a report that a test builds, against the bot's list."""

from click.testing import CliRunner

from bot.demo.stage import CI_TOKEN
from flakeward_ci.cli import main
from tests.support.reports import JOBS, junit


def gate(world, folder, *cases, on="rocm"):
    """Outside trunk, so that it teaches the bot nothing, and in a job of its own, so that no test is missed."""
    (report := folder / "gated.xml").write_bytes(junit(*cases))
    environ = {"FLAKEWARD_URL": world.url, "FLAKEWARD_TOKEN": CI_TOKEN, "FLAKEWARD_CACHE": str(folder / "cache")}
    words = [
        "gate",
        str(report),
        "--exit-code",
        "1",
        "--job",
        f"{JOBS[on]} again",
        "--branch",
        "topic",
        "--at",
        str(world.clock.now()),
    ]
    return CliRunner().invoke(main, words, env=environ, catch_exceptions=False)
