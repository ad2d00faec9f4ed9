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
from . import nightly, unproven
from .proving import Proving
from .sending import Results, send

_UPLOAD_WAITS = (1.0,)
_LIST_SECONDS = 5
_NO_TESTS = "The reports hold no test."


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
        answer = self._upload(Results(run.files, run.reports), {})
        rulings, tests = unproven.rule_on_all(run.reports, exit_code, self._disabled), total(run.reports).tests
        unread = self._name_unread()
        problem = run.problem or ("" if tests else _NO_TESTS) or (self._doubt(run, answer, unread) if exit_code else "")
        return self._verdict(rulings, tests, problem, list(self._fixes(run.reports)))

    def run(self, command: Sequence[str], template: str, fields: Mapping[str, str]) -> Verdict:
        if self._switched_off:
            return Verdict(True, f"This job is disabled by {self._switched_off.link}, so nothing was run.")
        budget = Budget(os.environ)
        with self._runner(command, template) as runner:
            proving = Proving(runner, self._disabled, budget, self._tell)
            if not self._unstable:
                proving.prove()
            first = proving.first
            results = Results(proving.first_files, first.reports, proving.evidence)
            answer = self._upload(results, {**fields, "runner": runner.name or runners.OTHER})
        rulings, unread = proving.rulings, self._name_unread()
        problem = "The job was stopped." if runner.workspace.stopped else self._problem(proving, answer, unread)
        notes = [*self._fixes(first.reports), *map(_skip_note, dict.fromkeys(first.skipped))]
        for test in (test for test, ruling in rulings.items() if not ruling.excused):
            notes += [Note("REPRODUCE", _label(test), said)] if (said := runner.reproduce(test)) else []
        return self._verdict(rulings, proving.tests, problem, notes)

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

    def _problem(self, proving: Proving, answer: Mapping[str, Any], unread: Sequence[str]) -> str:
        """Why the job is red even if every failure is excused, or "" if there is no such reason."""
        last = proving.last
        if last.problem or last.objection or not (proving.tests or last.skipped):
            return last.problem or last.objection or _NO_TESTS
        if not all(ruling.excused for ruling in proving.rulings.values()):
            return ""
        if proving.is_accounted_for:
            # An old Surefire that ignores failures also ignores a fork that died.
            return _missing(answer) if proving.went_on else ""
        if proving.cannot_pass and not proving.went_on:
            self._warn("a test that cannot be skipped has failed, so only the reports show that nothing else did")
            return self._doubt(last, answer, unread)
        if not last.exit_code:
            return "A muted test failed, but the reports do not hold its failure. Give the gate every report."
        if proving.had_excusable_failure:
            return "The test command never exited with 0, so something else may have failed or been left out."
        return unproven.abnormal_end(last.exit_code) or unproven.doubt(last.reports, last.exit_code)

    def _doubt(self, run: Run, answer: Mapping[str, Any], unread: Sequence[str]) -> str:
        """What shows that more went wrong than the failures in the reports."""
        if unread:
            return f"{unread[0]} was not read, and may hold a failure."
        return unproven.doubt(run.reports, run.exit_code) or _missing(answer)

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


def warn_of_origins(reports: Sequence[Report], warn: Callable[[str], None]) -> None:
    for folders in {report.origin.candidates for report in reports} - {()}:
        warn(f"a report may be from any of {', '.join(folders[:5])}. Write it inside its package's folder")


def _missing(answer: Mapping[str, Any]) -> str:
    """What the bot's answer to the upload says that the reports lack."""
    if not (missing := answer.get("missing")):
        return ""
    such_as = ", ".join(missing["examples"])
    return f"The reports lack tests that this job runs on trunk ({missing['count']:,}), such as {such_as}."


def _label(test: Test) -> str:
    name = test.label if test.file.endswith(".py") else test.name
    if test.suite not in name and not test.file.endswith(test.suite):
        name = f"{name} ({test.suite})"
    return f"{name} in {test.file}" if test.file else name


def _skip_note(entry: Listed) -> Note:
    return Note("SKIPPED", _label(Test(*entry.selector)), f"disabled by {entry.link}")
