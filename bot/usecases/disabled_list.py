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


def note_reading(repo: Repo) -> None:
    if repo.now() - (repo.fact("list_read_at") or 0) > HOUR:
        repo.remember("list_read_at", repo.now())
