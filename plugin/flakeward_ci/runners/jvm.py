"""What Maven and Gradle share: both filter by class and method, which a report's names only hint at."""

from __future__ import annotations

import os
import re
import time
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..disabled import Listed
from ..identity import Test, cleaned, is_set_up, last_part
from ..reports.results import total
from .base import Request, Runner, absent_from
from .workspace import Run

# No filter gives a meaning to these characters. Kotlin and Spock allow the spaces.
_NAME = re.compile(r"(?P<method>[\w$][\w$ '-]*)(?:\([\w$., \[\]]*\)|\{[\w$., \[\]]*\})?(?P<case>\[.*)?", re.DOTALL)
_CLASS = re.compile(r"[\w$]+(?:\.[\w$]+)*")
_PACKAGE = re.compile(r"^\s*package\s+([\w.`]+)", re.MULTILINE)
_MAY_NEST = re.compile(r"\bNested\b|\bclass\s[^{]*(?:\bextends\b|\bimplements\b|:)")
_SOURCES = (".java", ".kt", ".groovy", ".scala")


class Target(NamedTuple):
    """What a filter can name."""

    suite: str  # The class's full name.
    method: str = ""  # With all its parameters. It is "" where only the class is known.
    source: Path | None = None
    declarations: tuple[str, ...] = ()  # The parameter list of each method with this name in that file.
    may_nest: bool = False  # Whether the class is nested, or has or may inherit nested classes.


def is_class(suite: str) -> bool:
    return bool(_CLASS.fullmatch(suite))


def method_of(name: str) -> str:
    """The method that a report's name seems to be about, or "" for a name such as `[1] EUR`."""
    match = _NAME.fullmatch(name)
    return match["method"] if match and not is_set_up(name) else ""


def _is_one_case(name: str) -> bool:
    match = _NAME.fullmatch(name)
    return bool(match and match["case"])


class Sources:
    """The source files below a folder. They show a class's package, and whether a name stands for one method."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def _walk(self) -> Iterator[tuple[str, str]]:
        for folder, folders, names in os.walk(self._root):
            folders[:] = [name for name in folders if name != "node_modules" and not name.startswith(".")]
            yield from ((folder, name) for name in names)

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for folder, name in self._walk():
            if name.endswith(_SOURCES) and (file := Path(folder, name)).is_file():
                files[file.stem].append(file)
        return files

    def has_report_since(self, moment: float) -> bool:
        reports = (Path(folder, name) for folder, name in self._walk() if name.startswith("TEST-"))
        return any(report.lstat().st_mtime >= int(moment) for report in reports)

    def _classes(self, entry: Listed) -> Iterator[Target]:
        name, suite, file = cleaned(entry.selector)
        if not is_class(suite) or (file and not file.endswith(_SOURCES)):
            return
        method = method_of(name)
        declaration = rf"\b(?:void|fun|def)\s+[`\"]?{re.escape(method)}[`\"]?\s*\(([^{{]*)"
        for source in self._files.get(last_part(suite).partition("$")[0], ()):
            text = source.read_text("utf-8", "replace")
            full = ".".join([*_PACKAGE.findall(text)[:1], last_part(suite)]).replace("`", "")
            if entry.selector.matches(Test(name, full), entry.exact):
                # The name may be another method's title, or one that a TestNG test cannot run without.
                is_quoted = re.search(rf'(?:DisplayName\(\s*|dependsOnMethods[^)]*)"{re.escape(name)}"', text)
                declared = tuple(found.rpartition(")")[0].strip() for found in re.findall(declaration, text))
                may_nest = "$" in full or bool(_MAY_NEST.search(text))
                yield Target(full, "" if is_quoted else method, source, declared, may_nest)

    def to_skip(self, entry: Listed) -> list[Target]:
        """The methods that hold nothing but what the entry covers."""
        found = list(self._classes(entry))
        # A filter cannot tell overloads apart, and skips the method in every module that has this class.
        if _is_one_case(cleaned(entry.selector).name) or any(len(set(one.declarations)) > 1 for one in found):
            return []
        return [one for one in found if one.method and (one.declarations or self._may_inherit(one))]

    def _may_inherit(self, target: Target) -> bool:
        """In other languages, a name without a method is free text, as in Kotest."""
        return str(target.source).endswith(".java") and target.method.isidentifier()

    def to_run(self, entry: Listed) -> list[Target]:
        """The least that surely holds the entry's tests."""
        found = [one if one.declarations else one._replace(method="") for one in self._classes(entry)]
        _, suite, file = cleaned(entry.selector)
        # A class need not be in a file of its own name.
        may_be_class = is_class(suite) and not file and "suite" in entry.exact and last_part(suite)[0].isupper()
        return found or ([Target(suite)] if may_be_class else [])

    def is_ambiguous(self, suite: str) -> bool:
        """Whether a class without a package has a namesake."""
        return len(self._files.get(suite.partition("$")[0], ())) > 1


class Jvm(Runner):
    is_a_build = True

    @cached_property
    def sources(self) -> Sources:
        return Sources(Path.cwd())

    @abstractmethod
    def run_only(self, targets: Sequence[Target]) -> Run: ...

    @abstractmethod
    def run_without(self, targets: Sequence[Target], request: Request) -> tuple[Run, Sequence[Target]]:
        """Runs the whole command. It also returns the targets that it could filter out."""

    def run(self, request: Request) -> Run:
        if request.only:
            wanted = _unique([target for entry in request.only for target in self.sources.to_run(entry)])
            return self.run_only(wanted) if wanted else Run(0)
        skips = {entry: self.sources.to_skip(entry) for entry in request.skips}
        started = time.time()
        run, filtered = self.run_without(_unique([one for found in skips.values() for one in found]), request)
        obeyed = [entry for entry, found in skips.items() if found and set(found) <= set(filtered)]
        if obeyed and not run.exit_code and not total(run.reports).tests:
            # No test was left to run, unless the gate was given the wrong path.
            if run.files:
                return run._replace(skipped=obeyed)
            return run if self.sources.has_report_since(started) else Run(0, skipped=obeyed)
        # The tools name one test in different ways, so an entry's own name may be absent though its method ran.
        ran = {(s.name, method_of(name)) for report in run.reports for s, names in report.ran.items() for name in names}
        kept_out = [entry for entry in obeyed if not any(target[:2] in ran for target in skips[entry])]
        return run._replace(skipped=absent_from(run.reports, kept_out))


def _unique(targets: list[Target]) -> list[Target]:
    """In a fixed order, because Gradle's cache key holds the filter."""
    return sorted(set(targets), key=str)
