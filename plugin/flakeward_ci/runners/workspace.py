"""Runs a test command, and reads the reports that this run wrote."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..disabled import Listed
from ..environment import PLUGIN_MARK
from ..identity import Test
from ..refusal import Refused
from ..reports.files import NoReports, counted_once, read_paths, report_files
from ..reports.results import Report
from ..reports.scan import NotJUnit

_POLL_SECONDS = 0.004
_SECONDS_TO_STOP = 5


class Run(NamedTuple):
    exit_code: int
    reports: Sequence[Report] = ()
    files: Sequence[Path] = ()  # Where the reports are.
    problem: str = ""  # Why the reports could not be read.
    overlooked: int = 0  # How many failures of muted tests the runner was made to leave out of its exit code.
    skipped: Sequence[Listed] = ()  # What was kept from running. Reports may not say so.
    unfinished: Sequence[Test] = ()  # The muted tests that were running when their process ended.
    objection: str = ""  # Something else that failed, though the exit code does not show it.


def expand(patterns: Sequence[Path]) -> list[Path]:
    """A shell cannot expand `*/target/surefire-reports` for us, because the folders are made later."""
    found = []
    for path in patterns:
        is_pattern = "*" in str(path) and not path.exists()
        found += (is_pattern and sorted(Path(path.anchor).glob(str(path.relative_to(path.anchor))))) or [path]
    return found


class Workspace:
    """The user's command, the paths that its reports go to, and a scratch folder that lasts as long as the gate."""

    def __init__(self, command: Sequence[str], paths: Sequence[Path], scratch: Path) -> None:
        self.command, self.paths, self.scratch = list(command), paths, scratch
        self.seconds: float | None = None  # How long a command may take.
        self.stopped = False  # Whether the gate was told to stop.

    @property
    def program(self) -> str:
        """The command's name, without its folder and extension."""
        return Path(self.command[0].replace("\\", "/")).stem.lower()

    @property
    def has_plugin(self) -> bool:
        """Whether the command has run pytest with flakeward's plugin, which skips and retries by itself."""
        return (self.scratch / PLUGIN_MARK).exists()

    def run(
        self,
        words: Sequence[str],
        environ: Mapping[str, str] | None = None,
        meanwhile: Callable[[], None] | None = None,
    ) -> Run:
        """Runs a command that writes to the user's report paths."""
        before = self._stamps()
        exit_code = self.launch(words, environ, meanwhile)
        now = self._stamps()
        if fresh := [file for file, stamp in now.items() if before.get(file) != stamp]:
            return self.read(exit_code, fresh)
        if now:
            problem = f"{next(iter(now))} is from before this run. Check the path, and that the command writes there."
        else:
            problem = f"The test command exited with {exit_code}, and wrote no report to {self.paths[0]}."
        return Run(exit_code, problem=problem)

    def read(self, exit_code: int, files: Sequence[Path]) -> Run:
        found, problem = {}, ""
        for file in files:
            try:
                found[file] = read_paths([file], self.command)
            except (NotJUnit, NoReports) as refusal:  # Result folders also hold coverage.xml and the like.
                problem = str(refusal) if file in self.paths else problem
            except Refused as refusal:
                problem = str(refusal)
        reports = counted_once([report for read in found.values() for report in read])
        return Run(exit_code, reports, list(found), problem or ("" if found else f"{self.paths[0]} holds no report."))

    def launch(
        self,
        words: Sequence[str],
        environ: Mapping[str, str] | None = None,
        meanwhile: Callable[[], None] | None = None,
        **options: Any,
    ) -> int:
        """Returns the exit code. It calls `meanwhile` every few milliseconds, and `options` go to `Popen`."""
        # Without the first, jest-junit names no file, and tests with one title in two files would be one test.
        environ = {
            "JEST_JUNIT_ADD_FILE_ATTRIBUTE": "true",
            "FLAKEWARD_GATE": str(self.scratch),
            **os.environ,
            **(environ or {}),
        }
        try:
            process = subprocess.Popen([shutil.which(words[0]) or words[0], *words[1:]], env=environ, **options)
        except OSError as error:
            raise Refused(f"{words[0]} cannot be run: {error.strerror}.") from None
        deadline = self.seconds and time.monotonic() + self.seconds
        with self._noting_signals():
            while process.poll() is None and not self.stopped and not (deadline and time.monotonic() > deadline):
                time.sleep(_POLL_SECONDS)
                if meanwhile:
                    meanwhile()
            if process.poll() is not None:
                return process.returncode
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_TO_STOP)
            process.kill()
        # A runner may exit with 0 when it is stopped.
        return process.wait() or -signal.SIGTERM

    @contextmanager
    def _noting_signals(self) -> Iterator[None]:
        """A cancelled job still uploads what ran."""

        def stop(*_: object) -> None:
            self.stopped = True

        earlier = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)

    def _stamps(self) -> dict[Path, tuple[int, int]]:
        files = (file for path in expand(self.paths) for file in (report_files(path) if path.is_dir() else [path]))
        return {file: (file.stat().st_mtime_ns, file.stat().st_size) for file in files if file.exists()}

    def copies(self, files: Sequence[Path]) -> list[Path]:
        """Copies reports to the scratch folder, where no later run overwrites them."""
        folder = self.scratch / f"reports-{time.monotonic_ns()}"
        folder.mkdir()
        return [Path(shutil.copy2(file, folder / f"{number}-{file.name}")) for number, file in enumerate(files)]

    @contextmanager
    def keeping_reports(self) -> Iterator[None]:
        """Later steps of the job read the reports, and must not find a retry's in their place."""
        before = self._stamps()
        kept = dict(zip(before, self.copies(list(before))))
        try:
            yield
        finally:
            after = self._stamps()
            for file in after.keys() - before.keys():
                file.unlink()
            for file in (file for file in before if after.get(file) != before[file]):
                file.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(kept[file], file)
