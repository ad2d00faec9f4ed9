"""One job under the gate, from fetching the list to its verdict."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from .. import runners
from ..client import Client, Unavailable
from ..disabled import Listed, Ruling
from ..fixes import what_passes_prove
from ..identity import Test
from ..proof import Budget
from ..refusal import Refused
from ..reports.files import read_paths
from ..reports.results import Report, total
from ..reports.unread import unread_results
from ..runners.base import Runner
from ..runners.workspace import Run, Workspace, expand
from ..summary import Note
from . import nightly, problems, unproven
from .proving import Proving
from .sending import Results, send, warn_of_origins

_UPLOAD_WAITS = (1.0,)
_LIST_SECONDS = 5
_UNPROVEN = "Unproven: a test that cannot be skipped failed, so only the reports show that nothing else did."


class Verdict(NamedTuple):
    green: bool
    said: str
    notes: Sequence[Note] = ()


class Job:
    """`tell` prints a line of progress, and `warn` a warning."""

    def __init__(
        self, client: Client, paths: Sequence[Path], tell: Callable[[str], None], warn: Callable[[str], None]
    ) -> None:
        self._client, self._paths, self._tell, self._warn = client, paths, tell, warn
        self._fetched = fetched = client.fetch(_LIST_SECONDS)
        if fetched.problem:
            warn(fetched.problem)
        self._disabled = fetched.for_job()
        self._switched_off = fetched.marking("jobs", client.job_name)
        self._unstable = fetched.marking("unstable_jobs", client.job_name)

    def judge(self, exit_code: int) -> Verdict:
        """Judges a command that has already run."""
        paths = expand(self._paths)
        try:
            run = Run(exit_code, read_paths(paths), paths)
        except Refused as refusal:
            run = Run(exit_code, problem=str(refusal))
        rulings, tests = unproven.rule_on_all(run.reports, exit_code, self._disabled), total(run.reports).tests
        unread = self._name_unread()
        problem = (
            run.problem
            or ("" if tests else problems.NO_TESTS)
            or (problems.in_reports(run, unread) if exit_code else "")
        )
        answer = self._upload(Results(run.files, run.reports), {"red": self._is_red(rulings, problem)})
        problem = problem or (problems.missing(answer) if exit_code else "")
        return self._verdict(rulings, tests, problem, list(self._fixes(run.reports)))

    def run(self, command: Sequence[str], template: str, fields: Mapping[str, str]) -> Verdict:
        if self._switched_off:
            return Verdict(True, f"This job is disabled by {self._switched_off.link}, so nothing was run.")
        budget = Budget(os.environ)
        with self._runner(command, template) as runner:
            proving = Proving(runner, self._disabled, budget, self._tell)
            if not self._unstable:
                proving.prove()
            first, rulings = proving.first, proving.rulings
            problem = (
                "The job was stopped."
                if runner.workspace.stopped
                else problems.after_retries(proving, self._name_unread())
            )
            name = runner.name or ("pytest" if runner.workspace.has_plugin else runners.OTHER)
            fields = {**fields, "runner": name, "red": self._is_red(rulings, problem)}
            answer = self._upload(Results(proving.first_files, first.reports, proving.evidence), fields)
        # An old Surefire that ignores failures also ignores a fork that died.
        if proving.went_on or not proving.is_accounted_for:
            problem = problem or (
                problems.missing(answer) if all(ruling.excused for ruling in rulings.values()) else ""
            )
        notes = [*self._fixes(first.reports), *map(_skip_note, dict.fromkeys(first.skipped))]
        for test in (test for test, ruling in rulings.items() if not ruling.excused):
            notes += [Note("REPRODUCE", _label(test), said)] if (said := runner.reproduce(test)) else []
        verdict = self._verdict(rulings, proving.tests, problem, notes)
        return (
            verdict
            if proving.is_accounted_for or problem or not verdict.green or self._unstable
            else verdict._replace(said=f"{verdict.said} {_UNPROVEN}")
        )

    def rerun(self, command: Sequence[str], template: str, fields: Mapping[str, str], times: int) -> Verdict:
        if not self._fetched.listed:
            raise Refused("Without the disabled list, there is nothing to rerun. Check FLAKEWARD_URL.")
        with self._runner(command, template) as runner:
            cases = nightly.rerun(runner, self._disabled, times)
        self._upload(Results(evidence=cases), {**fields, "runner": runner.name or runners.OTHER, "isolated": "true"})
        notes = [
            Note("RERUN", _label(case.suite.test(case.name)), f"passed {passes:,} of {tries:,}")
            for case, (passes, tries) in nightly.tally(cases).items()
        ]
        return Verdict(True, f"Disabled tests that were run again: {len(notes):,}.", notes)

    @contextmanager
    def _runner(self, command: Sequence[str], template: str) -> Iterator[Runner]:
        with tempfile.TemporaryDirectory(prefix="flakeward-") as scratch:
            yield runners.recognise(Workspace(command, self._paths, Path(scratch).resolve()), template)

    def _is_red(self, rulings: Mapping[Test, Ruling], problem: str) -> str:
        return str(not self._verdict(rulings, 0, problem, []).green)

    def _name_unread(self) -> list[str]:
        unread = unread_results([path for path in expand(self._paths) if path.exists()])
        for name in unread[:20]:
            self._warn(f"{name} looks like test results, but is in no format that flakeward reads")
        return unread

    def _upload(self, results: Results, fields: Mapping[str, str]) -> dict[str, Any]:
        warn_of_origins(results.reports, self._warn)
        try:
            if self._client.url and (results.reports or results.evidence):
                shield = "" if self._fetched.problem else "gate"
                return send(self._client, results, {**fields, "shield": shield}, _UPLOAD_WAITS)
        except Unavailable as error:
            self._warn(f"the results were not uploaded ({error})")
        return {}

    def _fixes(self, reports: Sequence[Report]) -> Iterator[Note]:
        shaky = {failure.test for report in reports for failure in report.failures}
        ran = (suite.test(name) for report in reports for suite, names in report.ran.items() for name in names)
        for test in ran if self._disabled.has_fixes else ():
            if test not in shaky and (fixing := self._disabled.being_fixed(test)):
                yield Note("FIXES", f"{fixing.link} {test.label}", what_passes_prove(1, fixing.rate))

    def _verdict(self, rulings: Mapping[Test, Ruling], tests: int, problem: str, others: list[Note]) -> Verdict:
        ordered = sorted(rulings.items(), key=lambda pair: pair[1].excused)
        notes = [Note("EXCUSED" if r.excused else "FAILED", _label(test), r.why) for test, r in ordered] + others
        red = sum(not ruling.excused for ruling in rulings.values())
        if red:
            problem = f"Failures that are not excused: {red:,} of {len(rulings):,}. {problem}".strip()
        if problem and (marked := self._switched_off or self._unstable):
            state = "disabled" if self._switched_off else "marked unstable"
            return Verdict(True, f"Green only because this job is {state} by {marked.link}. {problem}", notes)
        weak = sum(ruling.reason == "muted" for ruling in rulings.values())
        counts = f"{tests:,} tests, {len(rulings):,} excused" + (f" ({weak:,} unproven)" if weak else "")
        return Verdict(not problem, problem or f"Green: {counts}.", notes)


def _label(test: Test) -> str:
    name = test.label if test.file.endswith(".py") else test.name
    if test.suite not in name and not test.file.endswith(test.suite):
        name = f"{name} ({test.suite})"
    return f"{name} in {test.file}" if test.file else name


def _skip_note(entry: Listed) -> Note:
    return Note("SKIPPED", _label(Test(*entry.selector)), f"disabled by {entry.link}")
