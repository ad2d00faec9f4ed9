"""What the gate asks of a test runner, and what it gets back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from ..disabled import DisabledList, Listed
from ..identity import Test, cleaned
from ..reports.results import Report
from .workspace import Run, Workspace

Treatment = Literal["run", "mute", "skip", "omit"]


class Request(NamedTuple):
    """One run: of the user's whole command, or with `only`, of just those tests."""

    disabled: DisabledList = DisabledList()
    only: Sequence[Listed] = ()
    # Tests that are excused already, and would only stop this run or set its exit code.
    leave_out: Sequence[Listed] = ()
    # An earlier whole run. What passed there, and surely finished, need not run again.
    earlier: Run | None = None
    # Whether a build should go on after any test's failure, because an excused test cannot be kept from stopping it.
    go_on: bool = False

    @property
    def skips(self) -> list[Listed]:
        """The single tests to keep from running. The list has an entry for each known test of a disabled class."""
        named = [entry._replace(selector=cleaned(entry.selector)) for entry in self.disabled.entries]
        obeyed = (
            e for e in named if e.selector.name and e.mode == "skip" and self.disabled.in_force(Test(*e.selector))
        )
        return [*obeyed, *self.leave_out]

    def treatment(self, test: Test) -> tuple[Treatment, Listed | None]:
        """For a runner that can ask about each test. Gives the entry that decided it, too."""
        if chosen := next((e for e in self.only or self.leave_out if e.selector.matches(test, e.exact)), None):
            return "run" if self.only else "omit", chosen
        if self.only:
            return "omit", None
        entry = self.disabled.in_force(test) if self.disabled.may_concern(test.name) else None
        return entry.mode if entry else "run", entry


class Runner(ABC):
    name = ""  # One of `NAMES`, once it is known that this runner can skip a test and run one alone.
    is_a_build = False  # Whether a failed test keeps later steps from running, unless the request says `go_on`.

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    @property
    def can_run_alone(self) -> bool:
        return bool(self.name)

    @property
    def may_run_alone(self) -> bool:
        """Like `can_run_alone`, but also true while only a run can show which runner the command starts."""
        return self.can_run_alone

    @abstractmethod
    def run(self, request: Request) -> Run:
        """Runs tests in a fresh process, with the user's own filters and reporters still in force.

        A whole run may exit with 0 only if every test ran that the user's command would have run, but for the request's
        skips. If a test cannot be skipped without skipping another, it must run. A run of `only` may run more.
        """

    def reproduce(self, test: Test) -> str:
        from . import reproduce

        return reproduce(self.name, test)


def absent_from(reports: Sequence[Report], entries: Iterable[Listed]) -> list[Listed]:
    """For a runner that leaves no trace of a skipped test: the entries whose suite ran here, while they did not."""
    suites = [(suite, names) for report in reports for suite, names in report.ran.items()]
    found = []
    for entry in entries:
        own = [(s, names) for s, names in suites if entry.selector.matches(s.test(entry.selector.name), entry.exact)]
        if own and not any(entry.selector.matches(s.test(name), entry.exact) for s, names in own for name in names):
            found.append(entry)
    return found
