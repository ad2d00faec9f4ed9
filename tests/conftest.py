import logging
import os

import pytest
from click.testing import CliRunner
from hypothesis import settings

from bot.cli.main import main
from tests.support import openapi
from tests.support.world import World

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=150)
settings.register_profile("deep", deadline=None, database=None, max_examples=20_000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("FLAKEWARD_", "GITHUB_", "SLACK_", "ACTIONS_")):
            monkeypatch.delenv(name)


@pytest.fixture
def make_world(tmp_path, caplog):
    """Any block that Slack would refuse, and any surprise in the bot's log, fails the test."""
    worlds = []

    def make(**options):
        folder = tmp_path / f"world{len(worlds)}"
        folder.mkdir()
        worlds.append(World(folder, **options))
        return worlds[-1]

    yield make
    for world in worlds:
        world.close()
        assert world.slack.refused_blocks == []
        if description := openapi.DESCRIPTION:
            assert openapi.mismatches(description, world.github) == []
    surprises = [r for r in caplog.get_records("call") if r.exc_info and r.levelno >= logging.WARNING]
    assert [(r.getMessage(), r.exc_info[1]) for r in surprises] == []


@pytest.fixture
def stopped(make_world):
    """A world whose bot has not started yet."""
    return make_world()


@pytest.fixture
def world(stopped):
    return stopped.start()


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs `flakeward` in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words, env=None, stdin=None):
        return CliRunner().invoke(main, [str(word) for word in words], input=stdin, env=env, catch_exceptions=False)

    return run
