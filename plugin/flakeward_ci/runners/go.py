"""Go: `go test` and gotestsum. A filter applies to every package, so one run may take several commands."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path

from ..disabled import Listed
from ..identity import Selector, Test, cleaned, is_subtest, stem
from ..reports.results import Suite
from ..reports.writing import as_junit
from .base import Request, Runner
from .go_command import GoTest, Gotestsum, Package, parse, pattern
from .go_events import RELAY, Events, Result, Style, lines_about
from .workspace import Run, Workspace

_FIRST_TO_SKIP, _FIRST_TO_CACHE_A_SKIP = 20, 25  # Minor versions of Go.
_NOT_FOR_A_RETRY = ("bench", "fuzz", "o", "trace", "blockprofile", "cpuprofile", "memprofile", "mutexprofile")

Chosen = dict[Package, dict[str, Listed]]  # The tests of each package, by name.
Flags = Mapping[str, Sequence[str]]  # What to add for each package that is to run.


def recognise(workspace: Workspace) -> Runner | None:
    parsed = parse(workspace.program, workspace.command)
    return parsed and Go(workspace, *parsed)


def reproduce(test: Test, flags: Sequence[str] = ()) -> str:
    # A class name with no host in it may have been shortened.
    package = test.suite if re.match(r"[\w-]+\.[\w.-]+/", test.suite) else "./..."
    only = [] if test.name == "TestMain" else ["-run", pattern(test.name)]
    return shlex.join(["go", "test", *flags, "-count=1", *only, package])


class Go(Runner):
    name = "go"

    def __init__(self, workspace: Workspace, test: GoTest, gotestsum: Gotestsum | None) -> None:
        super().__init__(workspace)
        self._test, self._gotestsum, self._version = test, gotestsum, 0
        self._events = Path((gotestsum and gotestsum.value("jsonfile")) or workspace.scratch / "events.json")
        self._results: dict[str, Result] = {}  # Of the last whole run without gotestsum.

    def reproduce(self, test: Test) -> str:
        return reproduce(test, self._test.file_flags)

    def run(self, request: Request) -> Run:
        wanted = self._find(request.skips)
        skips = {package: self._skippable(package, tests, request, wanted) for package, tests in wanted.items()}
        if request.only:
            return self._run_alone(self._find(request.only), skips)
        flags = self._skip_flags(skips) if wanted or request.earlier else {}
        if skips != wanted:  # A disabled test that has to run must not stop the others.
            flags = {path: [*more, "-failfast=false"] for path, more in flags.items()}
        run = self._run_again(flags) if request.earlier else self._run_whole(flags, {}, again=False)
        return run._replace(skipped=self._skipped(skips, run))

    @cached_property
    def _packages(self) -> list[Package]:
        self._version, goflags = self._test.settings()
        self._test = self._test._replace(goflags=goflags)
        return self._test.list_packages(self._version)

    def _suite(self, path: str) -> str:
        return self._gotestsum.classname(path) if self._gotestsum else path

    def _find(self, entries: Iterable[Listed]) -> Chosen:
        """The tests of this job that the entries name. Go is not asked unless one of them looks like a Go test."""
        named = [(cleaned(e.selector).name, e) for e in entries if re.match("Test|Example|Fuzz", e.selector.name)]
        found: Chosen = {}
        for package in self._packages if named else ():
            suite = self._suite(package.path)
            for name, entry in named:
                if entry.selector.matches(Test(name, suite), entry.exact) and stem(name) in package.tests:
                    found.setdefault(package, {})[name] = entry
        return found

    def _skippable(
        self, package: Package, tests: dict[str, Listed], request: Request, wanted: Chosen
    ) -> dict[str, Listed]:
        suite = self._suite(package.path)
        # Short class names can give two tests one identity, and only one of them is known to be flaky.
        twins = [other for other in wanted if other is not package and self._suite(other.path) == suite]
        return {
            name: entry
            for name, entry in tests.items()
            if self._version >= _FIRST_TO_SKIP
            and not request.disabled.being_fixed(Test(name, suite))
            and not any(name in wanted[twin] for twin in twins)
            and not package.may_have_longer_sibling(name)
        }

    def _skip_flags(self, skips: Chosen) -> Flags:
        """Packages share one pattern, and so one command, unless that would skip a namesake or cost them the cache."""
        packages, every = self._packages, {name for tests in skips.values() for name in tests}
        may_share = self._version >= _FIRST_TO_CACHE_A_SKIP or self._test.value("count")
        flags = {}
        for package in packages:
            own = skips.get(package, {})
            shares = (own or may_share) and not self._test.value("overlay")  # An overlay hides the real source.
            shares = shares and not any(stem(name) in package.tests for name in every.difference(own))
            flags[package.path] = self._test.skip_flag(every if shares else own)
        return flags

    def _skipped(self, skips: Chosen, run: Run) -> list[Listed]:
        """Go leaves no trace of a skipped test. It counts as skipped if it is absent from where it would have run."""
        seen: dict[str, set[str]] = {}
        for report in run.reports if skips else ():
            for suite, names in [*report.ran.items(), *report.skipped.items()]:
                seen.setdefault(suite.name, set()).update(names)
        found = []
        for package, tests in skips.items():
            ran = seen.get(classname := self._suite(package.path), set()) - {"TestMain"}
            for name, entry in tests.items():
                reached = any(stem(other) == stem(name) for other in ran) if "/" in name else ran or not run.exit_code
                if (
                    reached
                    and self._test.selects(name)
                    and not any(other == name or is_subtest(other, name) for other in ran)
                ):
                    found.append(entry._replace(selector=Selector(name, classname)))
        return found

    def _run_alone(self, chosen: Chosen, skips: Chosen) -> Run:
        common = ["-count=1", "-failfast=false", *(f"-{name}=" for name in _NOT_FOR_A_RETRY if self._test.value(name))]
        if self._test.value("coverprofile"):  # Without the flag, everything would be compiled again.
            common.append(f"-coverprofile={self.workspace.scratch / 'cover.out'}")
        flags = {}
        for package, tests in chosen.items():
            if patterns := [pattern(name) for name in tests if self._test.selects(name)]:
                flags[package.path] = [
                    *common,
                    f"-run={'|'.join(patterns)}",
                    *self._test.skip_flag(skips.get(package, {})),
                ]
        exit_code, results = self._launch(self._commands(flags) if flags else [])
        return self._report(exit_code, results, self.workspace.scratch / "alone.xml")

    def _run_again(self, flags: Flags) -> Run:
        """Runs each package that has not passed, in the order that it had. The others' results are carried over."""
        results = self._read_events() if self._gotestsum else self._results
        done = {path: result for path, result in results.items() if result.passed}
        if not (results.keys() <= flags.keys() and flags.keys() - done.keys()):
            done = {}
        seeds = {path: [f"-shuffle={result.seed}"] for path, result in results.items() if result.seed}
        left = {path: [*more, *seeds.get(path, ())] for path, more in flags.items() if path not in done}
        return self._run_whole(left, done, again=True)

    def _run_whole(self, flags: Flags, done: dict[str, Result], again: bool) -> Run:
        commands, gotestsum = self._commands(flags), self._gotestsum
        if len(commands) > 1 or done or (gotestsum and gotestsum.value("rerun-fails")):
            commands = [self._relay(commands, flags, done, again)]
        if not gotestsum:
            exit_code, results = self._launch(commands)
            self._results = done | results
            return self._report(exit_code, self._results, self._report_file)
        is_changed = done or any(flags.values())
        ending = ["--raw-command", "--", *commands[0]] if is_changed else ["--", *gotestsum.arguments]
        words = [*gotestsum.words, f"--jsonfile={self._events}", *ending]
        if gotestsum.value("junitfile"):
            return self.workspace.run(words)
        return self._report(self.workspace.launch(words), self._read_events(), self._report_file)

    def _commands(self, flags: Flags) -> list[list[str]]:
        # With -p 1 the packages have an order, which may matter to them, so only neighbours share a command.
        paths = list(flags) if self._test.value("p") == "1" else sorted(flags, key=lambda path: tuple(flags[path]))
        groups = [(more, list(group)) for more, group in groupby(paths, flags.__getitem__)]
        # For all packages, the user's own words are shorter, and may be files, or none, which turns the cache off.
        commands = [self._test.words(more, group if len(group) < len(self._packages) else ()) for more, group in groups]
        return commands or [self._test.words()]

    def _relay(self, commands: list[list[str]], flags: Flags, done: Collection[str], again: bool) -> list[str]:
        test, plan_file, replay = self._test, self.workspace.scratch / "plan.json", self.workspace.scratch / "done.json"
        replay.write_bytes(lines_about(done, self._events.read_bytes()) if self._gotestsum and done else b"")
        bare = test._replace(packages=[], rest=[])
        plan = {
            "commands": commands,
            "replay": str(replay),
            "retries": {path: bare.words(more) for path, more in {"": (), **flags}.items()},
            "rest": test.rest,
            "profile": str(Path(test.value("C"), test.value("outputdir"), test.value("coverprofile"))),
            "again": again,
        }
        plan_file.write_text(json.dumps(plan))
        return [*RELAY, str(plan_file)]

    def _launch(self, commands: Iterable[list[str]]) -> tuple[int, dict[str, Result]]:
        test, file, exit_code = self._test, self.workspace.scratch / "output.json", 0
        prints = test.value("bench") or test.value("fuzz") or not test.packages
        style: Style = "json" if test.value("json") else "verbose" if test.value("v") else "quiet"
        events = Events("prints" if prints and style == "quiet" else style)
        with file.open("wb") as output, file.open("rb") as written:
            for words in (words for words in commands if not self.workspace.stopped):
                ended = self.workspace.launch(words, meanwhile=lambda: events.feed(written.read()), stdout=output)
                exit_code = exit_code or ended
            events.feed(written.read())
        events.close()
        if exit_code and test.packages and style != "json":
            print("FAIL", flush=True)
        return exit_code or int(self.workspace.stopped), events.results

    def _read_events(self) -> dict[str, Result]:
        events = Events()
        events.feed(self._events.read_bytes() if self._events.is_file() else b"")
        return events.results

    @property
    def _report_file(self) -> Path:
        path = Path(re.sub(r"\*+", "go", str(self.workspace.paths[0])))
        return path / "go-test.xml" if path.is_dir() or not (path.suffix or path.exists()) else path

    def _report(self, exit_code: int, results: Mapping[str, Result], file: Path) -> Run:
        cases = [case for path, result in results.items() for case in result.cases(Suite(self._suite(path)))]
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(as_junit(cases, "go test"))
        except OSError as error:
            return Run(exit_code, problem=f"{file} cannot be written: {error.strerror}. Check the path.")
        return self.workspace.read(exit_code, [file])
