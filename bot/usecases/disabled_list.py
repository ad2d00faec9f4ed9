"""The list that CI reads."""

from collections.abc import Collection
from typing import Any

from bot.rules import exports
from bot.rules.durations import HOUR
from bot.usecases import register
from bot.usecases.context import Repo


class NotReady(Exception):
    """The issues have not been read yet. An empty list would run every disabled test."""


def disabled_list(repo: Repo, form: str, job_platforms: Collection[str] | None) -> dict[str, Any]:
    """Everything that is disabled; or, given a job's platforms, what applies to that job."""
    if not repo.fact("synced_at"):
        raise NotReady
    return exports.export(form, register.all_holds(repo), repo.platforms, job_platforms)


def note_reading(repo: Repo, form: str) -> None:
    for key in ("list_read_at", *(["pytorch_read_at"] if form in ("pytorch", "pytorch-file") else [])):
        if repo.now() - (repo.fact(key) or 0) > HOUR:
            repo.remember(key, repo.now())
