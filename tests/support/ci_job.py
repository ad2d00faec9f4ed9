"""A GitHub Actions job that runs a real command against the bot."""

import itertools
import json
import os
import subprocess
import sys
from textwrap import dedent

from bot.demo.stage import CI_TOKEN, REPO


class Checkout:
    def __init__(self, world, folder):
        self.world, self.folder = world, folder
        self._runs = itertools.count(1)
        world.use_real_time()

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(dedent(text))

    def run(self, *command, pull=None, within=".", **extra):
        run = next(self._runs)
        event = (
            {"number": pull.number, "body": pull.body, "head": {"sha": pull.pull["sha"], "ref": "topic"}}
            if pull
            else None
        )
        self.write("event.json", json.dumps({"pull_request": event}))
        environ = {
            "PATH": os.environ["PATH"],
            "PYTHONDONTWRITEBYTECODE": "1",
            "FLAKEWARD_URL": self.world.url,
            "FLAKEWARD_TOKEN": CI_TOKEN,
            "FLAKEWARD_CACHE": str(self.folder / "cache"),
            "RUNNER_OS": "Linux",
            "GITHUB_ACTIONS": "true",
            "GITHUB_REPOSITORY": REPO,
            "GITHUB_SERVER_URL": "https://github.example",
            "GITHUB_WORKFLOW": "ci",
            "GITHUB_JOB": "test",
            "GITHUB_RUN_ID": str(run),
            "GITHUB_SHA": f"{run:040}",
            "GITHUB_REF": f"refs/pull/{pull.number}/merge" if pull else "refs/heads/main",
            "GITHUB_EVENT_NAME": "pull_request" if pull else "push",
            "GITHUB_EVENT_PATH": str(self.folder / "event.json"),
        }
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, cwd=self.folder / within, env=environ | extra, text=True, timeout=600, **pipes)
        if self.world.service:
            self.world.settle()
        return done

    def pytest(self, *options, python=sys.executable, **extra):
        return self.run(python, "-m", "pytest", "-q", "-rs", "-p", "no:hypothesispytest", *options, **extra)
