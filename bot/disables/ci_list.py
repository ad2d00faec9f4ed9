"""The list that CI reads."""

from collections.abc import Collection, Iterable
from typing import Any

from bot.core.context import Repo
from bot.disables import issue_store
from bot.disables.mute_errors import with_errors
from bot.history import search, trunk
from bot.rules.disables import pytorch
from bot.rules.disables.quarantine import Quarantine
from bot.rules.durations import HOUR


class NotReady(Exception):
    """The issues have not been read yet. An empty list would run every disabled test."""


def disabled_list(repo: Repo, form: str, job_platforms: Collection[str] | None, pr: int = 0) -> dict[str, Any]:
    """Everything that is disabled; or, given a job's platforms or pull request, what applies there."""
    if not repo.fact("synced_at"):
        raise NotReady
    quarantines = [with_errors(repo, quarantine) for quarantine in issue_store.all_quarantines(repo)]
    if pr and quarantines and repo.bot.outside:
        repo.bot.outside.refresh_fixes(repo, pr)
    fixing = fixing_quarantines(repo, pr, quarantines)
    # It runs in that pull request, even if a second issue also disables it.
    rest = (
        [h for h in quarantines if not any(h.entry.test == fixed.entry.test for fixed in fixing)]
        if fixing
        else quarantines
    )
    rates = [(quarantine, flake_rate(repo, quarantine)) for quarantine in fixing]
    return pytorch.export(form, rest, rates, repo.platforms, job_platforms)


def fixing_quarantines(repo: Repo, pr: int, quarantines: Iterable[Quarantine]) -> list[Quarantine]:
    """What the pull request says that it fixes."""
    numbers = {int(number) for number in (repo.fact(f"fixes/{pr}") or "").split()} if pr else set()
    return (
        [
            quarantine
            for quarantine in quarantines
            if quarantine.issue.number in numbers and quarantine.issue.kind == "tests"
        ]
        if numbers
        else []
    )


def flake_rate(repo: Repo, quarantine: Quarantine) -> float | None:
    stored = trunk.all_verdicts(repo, search.ids_of(repo, quarantine.entry.test))
    flaky = [verdict for verdict in stored if verdict.flakes]
    return sum(verdict.flakes for verdict in flaky) / sum(verdict.runs for verdict in flaky) if flaky else None


def note_reading(repo: Repo, form: str) -> None:
    for key in ("list_read_at", *(["pytorch_read_at"] if form in ("pytorch", "pytorch-file") else [])):
        if repo.now() - (repo.fact(key) or 0) > HOUR:
            repo.remember(key, repo.now())
