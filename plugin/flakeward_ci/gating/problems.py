"""Why a job is red even if every failure is excused. Each function returns "" if it finds no reason."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..runners.workspace import Run
from . import unproven
from .proving import Proving

NO_TESTS = "The reports hold no test."


def after_retries(proving: Proving, unread: Sequence[str]) -> str:
    last = proving.last
    if last.problem or last.objection or not (proving.tests or last.skipped):
        return last.problem or last.objection or NO_TESTS
    if proving.is_accounted_for or not all(ruling.excused for ruling in proving.rulings.values()):
        return ""
    if proving.cannot_pass and not proving.went_on:
        return in_reports(last, unread)
    if not last.exit_code:
        return "A muted test failed, but the reports do not hold its failure. Give the gate every report."
    if proving.had_excusable_failure:
        return "The test command never exited with 0, so something else may have failed or been left out."
    return unproven.abnormal_end(last.exit_code) or unproven.doubt(last.reports, last.exit_code)


def in_reports(run: Run, unread: Sequence[str]) -> str:
    return (
        f"{unread[0]} was not read, and may hold a failure." if unread else unproven.doubt(run.reports, run.exit_code)
    )


def missing(answer: Mapping[str, Any]) -> str:
    """What the bot's answer to the upload says that the reports lack."""
    if not (lacking := answer.get("missing")):
        return ""
    such_as = ", ".join(lacking["examples"])
    return f"The reports lack tests that this job runs on trunk ({lacking['count']:,}), such as {such_as}."
