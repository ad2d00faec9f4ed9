"""The shell command that runs a test."""

import shlex

from bot.core.context import Repo
from bot.rules.selection import Selection
from flakeward_ci import runners
from flakeward_ci.identity import Test, cleaned
from storage import reports


def command_for(repo: Repo, selection: Selection) -> str | None:
    """It runs from the repository's root. Its runner is the one that the gate steered where the test last failed."""
    test = Test(*cleaned(selection.selector))
    test = test._replace(file=selection.example.file) if test.file else test
    if test.file.endswith(".py"):
        module = test.file.removesuffix(".py").rpartition("/")[2]
        classes = test.suite.split(".") if test.suite != module else []
        return shlex.join(["pytest", "::".join(filter(None, [test.file, *classes, test.name]))])
    looks_like_go = "/" in test.suite and test.name.startswith("Test") and not test.file
    runner = "go" if looks_like_go else _runner_of(repo, selection)
    return (test.name and runners.reproduce(runner, test)) or None


def _runner_of(repo: Repo, selection: Selection) -> str:
    db, failed = repo.db, reports.failed_among(repo.db, selection.tests)[:1]
    sightings = [s for i in failed for trunk in (True, False) for s in reports.sightings(db, i, 0, 1, trunk)]
    return (
        reports.runners(db, repo.id).get(reports.configs(db, repo.id)[sightings[0].config_id].name, "")
        if sightings
        else ""
    )
