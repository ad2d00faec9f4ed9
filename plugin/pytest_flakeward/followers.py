"""Runs the tests that were skipped only because a muted test failed, as with pytest-dependency."""

from __future__ import annotations

from collections.abc import Sequence

from flakeward_ci.identity import family
from flakeward_ci.python_names import split_node_id
from pytest_flakeward.fresh_process import FreshPytest
from pytest_flakeward.results import Results

_TRIES_IN_ORDER = 3


def run_followers(muted: str, order: Sequence[str], results: Results, fresh: FreshPytest, seconds: float) -> str:
    """Puts their outcomes into the results. Returns what keeps the job red, or "". `order` has no disabled test."""
    file, name = muted.partition("::")[0], family(split_node_id(muted)[1])
    later = set(order[order.index(muted) + 1 :])
    skipped = {
        node_id: case
        for node_id, case in results.cases
        if node_id in later and case.outcome == "skipped"
        if node_id.startswith(f"{file}::") or name in case.children
    }
    if not skipped:
        return ""
    # Most were skipped for a reason of their own, and say so again beside a pass. That is quick to see.
    quick = fresh.run([muted, *skipped], False, seconds)[0]
    if quick.has_passed(muted) and all(
        quick.has_passed(node_id) or getattr(quick.case_of(node_id), "children", "") == case.children
        for node_id, case in skipped.items()
    ):
        return _take_over(quick, list(skipped), results)
    for _ in range(_TRIES_IN_ORDER):
        again = fresh.run(order[: max(map(order.index, skipped)) + 1], True, seconds)[0]
        if again.has_passed(muted):
            return _take_over(again, list(skipped), results)
    return f"{next(iter(skipped))} may have been skipped only because {muted} failed"


def _take_over(again: Results, node_ids: Sequence[str], results: Results) -> str:
    problem, replaced = "", set(node_ids)
    results.cases[:] = [pair for pair in results.cases if pair[0] not in replaced]
    for node_id in node_ids:
        if case := again.case_of(node_id):
            results.add_case(node_id, case)
        elif again.has_passed(node_id):
            results.add_pass(node_id)
        if not again.has_passed(node_id) and (not case or case.outcome == "failed"):
            problem = f"{node_id} was skipped after a muted failure, and fails when it is run"
    return problem
