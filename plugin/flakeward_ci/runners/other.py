"""Any other runner. It cannot skip a test, and runs one alone only through the user's `--retry` template."""

from __future__ import annotations

import re
import shlex

from ..identity import Selector, Test
from ..refusal import Refused
from .base import Request, Runner
from .patterns import literal
from .workspace import Run, Workspace

_FIELD = re.compile(r"\{(name|regex|suite|file)\}")


class Other(Runner):
    def __init__(self, workspace: Workspace, template: str = "") -> None:
        super().__init__(workspace)
        try:
            self._template = shlex.split(template)
        except ValueError as error:
            raise Refused(f"--retry cannot be split into words ({error}). Quote it as a shell would.") from None
        if template and not _FIELD.search(template):
            raise Refused("--retry names no test. Put {name}, {regex}, {suite} or {file} in it.")
        # There a test's name would be code.
        if any(re.fullmatch(r"-\w*c", flag) and _FIELD.search(word) for flag, word in self._shell_scripts()):
            raise Refused(
                "--retry has a field inside a shell script. Pass it as an argument: sh -c 'run \"$0\"' {name}"
            )

    def _shell_scripts(self) -> list[tuple[str, str]]:
        words = self._template
        shells = [at for at, word in enumerate(words) if re.fullmatch(r"(?:.*/)?(?:ba|da|z|k)?sh", word)]
        return list(zip(words[shells[0] :], words[shells[0] + 1 :])) if shells else []

    @property
    def can_run_alone(self) -> bool:
        return bool(self._template)

    def run(self, request: Request) -> Run:
        if not request.only:
            return self.workspace.run(self.workspace.command)
        commands = dict.fromkeys(tuple(self._filled(entry.selector)) for entry in request.only)
        runs = [self.workspace.run(words) for words in commands if not self.workspace.stopped]
        reports = [report for run in runs for report in run.reports]
        return Run(max((abs(run.exit_code) for run in runs), default=1), reports)

    def _filled(self, test: Selector) -> list[str]:
        """No shell reads the result, so a name stays one argument, whatever it holds."""
        values = {**test._asdict(), "regex": literal(test.name)}
        return [_FIELD.sub(lambda field: values[field[1]], word) for word in self._template]

    def reproduce(self, test: Test) -> str:
        return shlex.join(self._filled(test._replace(file=test.local or test.file).selector))
