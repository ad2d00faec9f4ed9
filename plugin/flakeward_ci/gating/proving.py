"""Runs the tests, and then whatever it takes to prove that each failure was a flake and that nothing else went wrong.

The gate does not explain an exit code away. Either the runner was made to overlook muted failures, so that its exit
code speaks for everything else, or the command runs again until it exits with 0.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

from ..disabled import DisabledList, Listed, Ruling
from ..identity import IN_FULL, Selector, Test, is_set_up
from ..proof import Budget, Trial, Way
from ..reports.results import Failure, total
from ..reports.writing import Case
from ..runners.base import Request, Runner
from ..runners.workspace import Run
from . import evidence
from .outcomes import Failed, Passes, failures_in, is_bystander, unexplained_repeats, without_own_retries

_MOST_RERUNS_FOR_AN_EXIT_CODE = 3


def exactly(test: Test) -> Listed:
    return Listed(test.selector, IN_FULL, mode="mute")


class Proving:
    def __init__(self, runner: Runner, disabled: DisabledList, budget: Budget, tell: Callable[[str], None]) -> None:
        self._runner, self._disabled, self._budget, self._tell = runner, disabled, budget, tell
        self._trials: dict[Selector, tuple[Failure, Trial]] = {}
        self._decided: dict[Test, Ruling] = {}  # The failures that no retry can change.
        self._suspects: dict[Test, Ruling] = {}  # Failures that a run which exits with 0 would clear.
        self._cases: list[Case] = []
        self._left_out: dict[Selector, Listed] = {}
        self._reruns = 0
        self.went_on = False  # Whether a build was told to go on after failed tests.
        started = time.monotonic()
        self.first = self.last = runner.run(Request(disabled))
        runner.workspace.seconds = budget.limit(time.monotonic() - started)
        self.first_files: list[Path] = list(self.first.files)
        self._failing: list[Failed] = []  # In the last whole run.
        self._take_whole(self.first)

    @property
    def rulings(self) -> dict[Test, Ruling]:
        return {failure.test: trial.ruling for failure, trial in self._trials.values()} | self._decided | self._suspects

    @property
    def evidence(self) -> list[Case]:
        passes = (Case(f.suite, f.name) for f, trial in self._trials.values() if trial.passed)
        return [*self._cases, *passes, *evidence.skips(self.first)]

    @property
    def tests(self) -> int:
        return max(total(self.first.reports).tests, total(self.last.reports).tests)

    @property
    def is_accounted_for(self) -> bool:
        """Whether the last whole run's exit code shows that nothing failed but what its reports hold."""
        overlooked = sum(len(report.failures) for report in self.last.reports) >= self.last.overlooked
        return not self.last.exit_code and not self.last.problem and overlooked

    @property
    def cannot_pass(self) -> bool:
        """Whether no run can exit with 0, because a test that is excused without a pass cannot be kept out of it."""
        rulings = self.rulings
        lasting = [one.failure.test for one in self._failing]
        if not lasting or any(
            rulings[test].reason == "passed a retry" or not rulings[test].excused for test in lasting
        ):
            return False
        if self._runner.workspace.has_plugin:  # It keeps an excused failure out of the exit code.
            return False
        return not self._runner.name or all(
            rulings[test].reason == "skipped" or test.selector in self._left_out for test in lasting
        )

    def prove(self) -> None:
        while not self._runner.workspace.stopped and all(ruling.excused for ruling in self._decided.values()):
            if self.last.objection or not (way := self._next_way()):
                return
            started = time.monotonic()
            if way == "alone":
                self._run_alone()
            else:
                self._run_again()
            self._budget.spend(way, time.monotonic() - started)

    def _next_way(self) -> Way | None:
        trials = [trial for _, trial in self._trials.values()]
        needs_rerun = self.had_excusable_failure and not self.is_accounted_for
        if needs_rerun and self.cannot_pass:
            if self._runner.is_a_build and not self.went_on:
                return "in order"
            needs_rerun = False
        # A rerun that is needed anyway is a retry too, and most often the only one that it takes.
        if needs_rerun and not self._reruns:
            return "in order"
        if way := self._budget.next_way(trials, self._can_run_alone):
            return way
        hopeful = needs_rerun and all(trial.ruling.excused for trial in trials)
        # Once a test has passed alone, one run without it is made whatever it costs.
        in_time = self._budget.allows("in order") or (self._runner.name and not self._left_out)
        return "in order" if hopeful and in_time and self._reruns < _MOST_RERUNS_FOR_AN_EXIT_CODE else None

    @property
    def had_excusable_failure(self) -> bool:
        """In the last whole run. A test that also passed there can set the exit code, as with `go test -count=2`."""
        flaky = (Failed(f, report) for report in self.last.reports for f in report.failures if f.passed)
        return bool(self._failing) or any(one.listed(self._disabled).awaits_proof for one in flaky)

    @property
    def _can_run_alone(self) -> bool:
        waiting = (failure for failure, trial in self._trials.values() if not trial.passed)
        return self._runner.can_run_alone and not any(is_set_up(failure.name) for failure in waiting)

    def _run_alone(self) -> None:
        chosen = [(failure, trial) for failure, trial in self._trials.values() if trial.next_try(True) == "alone"]
        self._tell(f"trying {_names([failure for failure, _ in chosen])} again, alone.")
        with self._runner.workspace.keeping_reports():
            run = self._runner.run(Request(self._disabled, only=[exactly(failure.test) for failure, _ in chosen]))
        failed = failures_in(run.reports)
        self._note_tries("alone", chosen, run, failed)
        wanted = {failure.test.selector for failure, _ in chosen}
        self._cases += evidence.failed_tries(one.failure for one in failed if one.failure.test.selector in wanted)

    def _run_again(self) -> None:
        waiting = [(failure, trial) for failure, trial in self._trials.values() if not trial.passed]
        self.went_on |= self._runner.is_a_build and self.cannot_pass
        # At first, a test that has passed stays in: the tests after it may need it, or suffer from it.
        for failure, trial in self._trials.values():
            in_the_way = any(one.failure.test.selector == failure.test.selector for one in self._failing)
            if in_the_way and trial.ruling.excused and (self._reruns or not trial.passed) and self.last.exit_code:
                self._left_out[failure.test.selector] = exactly(failure.test)
        if unproven := [failure for failure, trial in waiting if not trial.ruling.excused]:
            self._tell(f"running the command again, to try {_names(unproven)} in the original order.")
        else:
            self._tell("running the command again, to see that nothing else failed or was left out.")
        if not self._reruns:
            self.first_files = self._runner.workspace.copies(self.first.files)
        self._reruns += 1
        run = self._runner.run(
            Request(self._disabled, leave_out=list(self._left_out.values()), earlier=self.last, go_on=self.went_on)
        )
        known = {(s, name) for report in self.first.reports for s, names in report.ran.items() for name in names}
        known -= {(one.failure.suite, one.failure.name) for one in failures_in(self.first.reports)}
        known |= {(case.suite, case.name) for case in self._cases if not case.tag} | {
            (f.suite, f.name) for f, _ in self._trials.values()
        }
        self._cases += evidence.newcomers(run, known)
        self._cases += evidence.failed_tries(f for r in run.reports for f in r.failures if not f.passed)
        self.last = run
        self._take_whole(run)

    def _take_whole(self, run: Run) -> None:
        # After an exit with 0, a pass in another file is the command's own retry.
        own_retries = not run.exit_code and not run.overlooked
        crashed, repeats = evidence.unfinished(run), unexplained_repeats(run)
        self._failing = (without_own_retries(run.reports, True) if own_retries else failures_in(run.reports)) + crashed
        self._failing += [one for one in repeats if not one.listed(self._disabled).awaits_proof]
        self._cases += evidence.failed_tries(one.failure for one in crashed)
        retried = [pair for key, pair in self._trials.items() if key not in self._left_out]
        self._note_tries("in order", retried, run, self._failing)
        earlier, self._suspects = set(self._trials), {}
        standing = {one.failure.test for one in without_own_retries(run.reports) + crashed + repeats}
        rulings = [(one, one.listed(self._disabled)) for one in self._failing]
        muted = [one.failure for one, listed in rulings if listed.awaits_proof]
        for one, listed in (pair for pair in rulings if pair[0].failure.test.selector not in earlier):
            failure, test = one.failure, one.failure.test
            if test.selector in self._trials and listed.awaits_proof:
                self._trials[test.selector][1].note_failure("in order", one.error)
            elif listed.awaits_proof:
                trial = Trial(listed, self._disabled.on_trunk(test, listed.entry), one.error, failure.tries)
                if self._runner.workspace.has_plugin and test.file.endswith(".py"):  # It has made the retries.
                    self._decided[test] = trial.ruling
                else:
                    self._trials[test.selector] = failure, trial
            elif listed.excused or (test in standing and not is_bystander(failure, muted)):
                self._decided[test] = listed
            elif run.exit_code:
                self._suspects[test] = listed
        self._failing = [one for one, listed in rulings if listed.awaits_proof or listed.excused]

    def _note_tries(self, way: Way, trials: list[tuple[Failure, Trial]], run: Run, failed: list[Failed]) -> None:
        passes = Passes(run.reports if trials else ())
        for failure, trial in trials:
            errors = [one.error for one in failed if one.failure.test.selector == failure.test.selector]
            if errors or not passes.of(failure.test):
                trial.note_failure(way, tuple(line for error in errors for line in error) if errors else None)
            else:
                trial.note_pass(way)


def _names(failures: list[Failure]) -> str:
    return failures[0].name if len(failures) == 1 else f"{len(failures):,} muted tests"
