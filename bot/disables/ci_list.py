"""The list that CI reads."""

from collections.abc import Collection, Iterable
from typing import Any

from bot.core.context import Repo
from bot.disables import lookup, on_trunk
from bot.history import trunk
from bot.rules.disables.exports import export
from bot.rules.disables.quarantine import Quarantine
from bot.rules.durations import HOUR
from storage import pulls


class NotReady(Exception):
    """The issues have not been read yet. An empty list would run every disabled test."""


def disabled_list(repo: Repo, form: str, job_platforms: Collection[str] | None, pr: int = 0) -> dict[str, Any]:
    """Returns the disabled list in this format. A job's platforms or pull request narrow it to what applies there."""
    if not repo.state.synced_at:
        raise NotReady
    quarantines = lookup.all_quarantines(repo)
    if pr and quarantines and repo.bot.outside:
        repo.bot.outside.refresh_fixes(repo, pr)
    fixing = fixing_quarantines(repo, pr, quarantines)
    # A test that the pull request fixes must run there, even if a second issue also disables it.
    rest = [q for q in quarantines if not any(q.selection.is_same(fixed.selection) for fixed in fixing)]
    rates = [(quarantine, flake_rate(repo, quarantine)) for quarantine in fixing]
    return export(
        form, rest, rates, repo.platforms, job_platforms, on_trunk.of_mutes(repo, rest) if form == "flakeward" else ()
    )


def fixing_quarantines(repo: Repo, pr: int, quarantines: Iterable[Quarantine]) -> list[Quarantine]:
    """Returns the quarantines whose issues the pull request says that it fixes."""
    numbers = pulls.get(repo.db, repo.id, pr).fixes if pr else ()
    return [q for q in quarantines if q.issue.number in numbers and q.issue.kind == "tests"] if numbers else []


def flake_rate(repo: Repo, quarantine: Quarantine) -> float | None:
    flaky = [verdict for verdict in trunk.all_verdicts(repo, quarantine.selection.tests) if verdict.flakes]
    return sum(verdict.flakes for verdict in flaky) / sum(verdict.runs for verdict in flaky) if flaky else None


def note_reading(repo: Repo, form: str) -> None:
    """Records that CI has read the list. It writes at most once an hour, because every job reads the list."""
    now, known, by_pytorch = repo.now(), repo.state, form in ("pytorch", "pytorch-file")
    if now - known.list_read_at > HOUR or (by_pytorch and now - known.pytorch_read_at > HOUR):
        with repo.changing_state() as state:
            state.list_read_at, state.pytorch_read_at = now, now if by_pytorch else state.pytorch_read_at
