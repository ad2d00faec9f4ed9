"""Tries each muted failure again once the other tests have run, and has it count unless it then passes."""

from __future__ import annotations

import io
import time
from collections import defaultdict
from collections.abc import Generator, Sequence
from typing import Any

import pytest

from flakeward_ci.disabled import SKIP_REASON, Ruling
from flakeward_ci.error_lines import Lines, lines_of
from flakeward_ci.origin import Origin
from flakeward_ci.proof import Budget, Trial, Way
from flakeward_ci.summary import one_line
from pytest_flakeward.followers import run_followers
from pytest_flakeward.fresh_process import FreshPytest
from pytest_flakeward.obeying import Obeying, junit_writers
from pytest_flakeward.results import Case, Results, test_of

_OUTPUT_SHOWN = 1500


def _read_back(node_id: str, case: Case) -> tuple[Lines, int]:
    """A failure's error and tries, read from its JUnit just as the bot reads trunk's."""
    from flakeward_ci.reports.files import read_stream

    (alone := Results()).add_case(node_id, case)
    [failure] = read_stream(node_id, io.BytesIO(alone.as_junit(0, Origin())))[0].failures
    return lines_of(failure.headline, failure.detail), failure.tries


class WorkerOrders:
    """Which tests each xdist worker ran, and which were collected."""

    def __init__(self) -> None:
        self.by_worker: defaultdict[object, list[str]] = defaultdict(list)
        self.collected: Sequence[str] = ()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when not in ("call", "teardown"):
            self.by_worker[getattr(report, "node", None)].append(report.nodeid)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self.collected = ids


class Retrying:
    def __init__(self, config: pytest.Config, obeying: Obeying, results: Results, budget: Budget) -> None:
        self._config, self._obeying, self._results, self._budget = config, obeying, results, budget
        self._fresh, self._workers = FreshPytest(config), WorkerOrders()
        self._trials: dict[str, Trial] = {}
        self._failed_retries: defaultdict[str, list[Case]] = defaultdict(list)
        self.problem = ""

    @property
    def rulings(self) -> dict[str, Ruling]:
        return {node_id: trial.ruling for node_id, trial in self._trials.items()}

    def pytest_sessionstart(self) -> None:
        if self._config.pluginmanager.has_plugin("dsession"):
            self._config.pluginmanager.register(self._workers)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any]:
        started = time.monotonic()
        outcome = yield
        if not self._obeying.held:
            return
        self._open_trials()
        orders = list(self._workers.by_worker.values()) or [[item.nodeid for item in session.items]]
        done = {*self._results.passes, *(node_id for node_id, _ in self._results.cases)}
        left_out = [node_id for node_id in self._workers.collected or orders[0] if node_id not in done]
        others_failed = any(c.outcome == "failed" and n not in self._obeying.held for n, c in self._results.cases)
        is_red_anyway = outcome.excinfo or others_failed
        if left_out and not is_red_anyway:
            self._fail(session, f"the run stopped before {left_out[0]}, so a muted failure excuses nothing")
        elif not is_red_anyway:
            skipped = {node_id for node_id, case in self._results.cases if SKIP_REASON in case.children}
            orders = [[node_id for node_id in order if node_id not in skipped] for order in orders]
            self._retry(orders, seconds := self._budget.limit(time.monotonic() - started))
            if all(trial.ruling.excused for trial in self._trials.values()):
                self._make_up(session, orders, seconds)
        for node_id in self._obeying.held:
            self._record(node_id)
            if not (node_id in self._trials and self._trials[node_id].ruling.excused):
                self._obeying.release(node_id)

    def _fail(self, session: pytest.Session, problem: str) -> None:
        self.problem = problem
        session.testsfailed += 1

    def _make_up(self, session: pytest.Session, orders: list[list[str]], seconds: float) -> None:
        """A flake can cost more than its own result: the tests that depend on it, and some coverage."""
        flakes = [node_id for node_id, trial in self._trials.items() if trial.passed]
        if flakes and session.testsfailed and self._config.getoption("cov_fail_under", None):
            self._tell("running every test again, because the flake may have lowered the coverage.")
            if self._fresh.passes_with_coverage([node_id for order in orders for node_id in order], seconds):
                self._tell("that run passed and reached the coverage that is required, whatever is printed below.")
                session.testsfailed = 0
        for node_id, order in ((node_id, order) for node_id in flakes for order in orders if node_id in order):
            if problem := run_followers(node_id, order, self._results, self._fresh, seconds):
                self._fail(session, problem)

    def _open_trials(self) -> None:
        disabled = self._obeying.disabled
        for node_id, case in self._results.cases:
            if node_id in self._obeying.held and case.outcome == "failed":
                test, (error, tries) = test_of(node_id, self._obeying.origin), _read_back(node_id, case)
                listed = disabled.decide(test, "")
                if node_id in self._trials:
                    self._trials[node_id].note_failure("in order", error)
                else:
                    self._trials[node_id] = Trial(listed, disabled.on_trunk(test, listed.entry), error, tries)

    def _retry(self, orders: list[list[str]], seconds: float) -> None:
        while way := self._budget.next_way(self._trials.values(), can_run_alone=True):
            started = time.monotonic()
            chosen = [node_id for node_id, trial in self._trials.items() if trial.next_try(way == "alone") == way]
            self._tell(f"trying {chosen[0] if len(chosen) == 1 else f'{len(chosen):,} muted tests'} again, {way}.")
            for order in [chosen] if way == "alone" else orders:
                if own := [node_id for node_id in order if node_id in chosen]:
                    run = order[: order.index(own[-1]) + 1]
                    self._note(way, own, *self._fresh.run(run, way == "in order", seconds))
                    chosen = [node_id for node_id in chosen if node_id not in own]
            self._note(way, chosen, Results(), "")
            self._budget.spend(way, time.monotonic() - started)

    def _note(self, way: Way, node_ids: Sequence[str], results: Results, output: str) -> None:
        for node_id in node_ids:
            trial, case = self._trials[node_id], results.case_of(node_id)
            if case and case.outcome == "failed":
                trial.note_failure(way, _read_back(node_id, case)[0])
                self._failed_retries[node_id].append(case)
            elif results.has_passed(node_id):
                trial.note_pass(way)
            else:
                trial.note_failure(way, None)
                self.problem = f"a retry did not run {node_id}. Its output ended:\n{output[-_OUTPUT_SHOWN:].strip()}"

    def _record(self, node_id: str) -> None:
        """Adds the retries to the upload, and to pytest's own JUnit file, which may reach the bot as an artifact."""
        passed = node_id in self._trials and self._trials[node_id].passed
        # In front, because the bot keeps the last error, and the first try's is the one that matters.
        self._results.cases[:0] = [(node_id, case) for case in self._failed_retries[node_id]]
        self._results.passes += [node_id] * passed
        failed = self._obeying.held[node_id][0]

        def passing(when: Any) -> pytest.TestReport:
            return pytest.TestReport(node_id, failed.location, {}, "passed", None, when)

        for writer in junit_writers(self._config):
            for report in [passing("call")] if passed else [failed][: len(self._failed_retries[node_id])]:
                again = pytest.TestReport(node_id, report.location, {}, report.outcome, report.longrepr, "call")
                writer.pytest_runtest_logreport(again)
                writer.pytest_runtest_logreport(passing("teardown"))

    def _tell(self, text: str) -> None:
        if terminal := self._config.pluginmanager.get_plugin("terminalreporter"):
            terminal.write_line(f"\nflakeward: {one_line(text)}")  # Under -q, the line of dots is still open.
