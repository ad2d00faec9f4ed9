"""Reruns only the disabled tests, many times, to show whether they are fixed."""

from __future__ import annotations

from collections import Counter

from ..disabled import DisabledList
from ..identity import cleaned
from ..refusal import Refused
from ..reports.writing import Case
from ..runners.base import Request, Runner
from . import evidence

NO_WAY = "This command cannot run one test alone. Give --retry a command that can."


def rerun(runner: Runner, disabled: DisabledList, times: int) -> list[Case]:
    """Returns every try. Each round is a fresh process, because some flakes last as long as their process."""
    entries = [entry._replace(selector=cleaned(entry.selector)) for entry in disabled.entries if entry.selector.name]
    cases: list[Case] = []
    for _ in range(times if entries else 0):
        if not runner.may_run_alone:
            raise Refused(NO_WAY)
        run = runner.run(Request(only=entries))
        if not runner.can_run_alone:
            raise Refused(NO_WAY)
        failures = [failure for report in run.reports for failure in report.failures]
        failures += [one.failure for one in evidence.unfinished(run)]
        found = [*evidence.failed_tries(failures), *evidence.newcomers(run, ())]
        found = [case for case in found if disabled.decide(case.suite.test(case.name), "").entry]
        cases += found
        if runner.workspace.stopped or not found:
            break
    return cases


def tally(cases: list[Case]) -> dict[Case, tuple[int, int]]:
    """Each test's passes and tries."""
    tries = Counter(Case(case.suite, case.name) for case in cases)
    passes = Counter(Case(case.suite, case.name) for case in cases if not case.tag)
    return {test: (passes[test], count) for test, count in tries.items()}
