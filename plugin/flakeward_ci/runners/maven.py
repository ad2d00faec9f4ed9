"""Steers Surefire and Failsafe through an excludes file, because `-Dtest` would replace the user's filters."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..identity import Test, last_part
from .base import Request
from .jvm import Jvm, Target, is_class, method_of
from .patterns import literal, take_option
from .workspace import Run, Workspace

_TEST_PROPERTY = {"surefire": "test", "failsafe": "it.test"}
_WITH_VALUE = re.compile(
    r"-(?:[bDflPstT]|gs|gt|pl|rf)|--(?:activate-profiles|builder|color|define|file|log-file|projects|resume-from|threads"
    r"|(?:global-)?(?:settings|toolchains))"
)
_FAILURE_MODE = re.compile(r"-f(?:f|ae|n)|--fail-(?:fast|at-end|never)")
_UP_TO_TESTS = re.compile(
    r"(?:generate|process)-[a-z-]+|(?:test-)?compile|test|.*:(?:(?:integration-)?test|prepare-agent)\b.*"
)
_AFTER_UNIT_TESTS = ("prepare-package", "package", "pre-integration-test")
_AFTER_ALL_TESTS = ("integration-test", "post-integration-test", "verify", "install", "deploy")
_FAILSAFE_CLASS = re.compile(r"IT.*|.*IT(?:Case)?")  # Its default includes.
_TOO_OLD = re.compile(r"[12]\.|3\.0\.0-M[1-5]$")  # These refuse a method in an excludes file.
_CASES = r"(?:\[.*\])?"  # JUnit 4 filters by `syncs[0]`.
_NO_CLASS = "flakeward/Nothing"


class _Setup(NamedTuple):
    """One plugin in one module. Whatever is not set there is ""."""

    version: str
    folder: str
    test: str
    includes_file: str
    excludes_file: str
    excludes: str
    sixth_execution: str  # Only the first five are read.
    xml: str  # Its configuration in the pom, which wins over a property, except for lists.

    @staticmethod
    def expressions(plugin: str) -> list[str]:
        model = f"project.build.pluginsAsMap(org.apache.maven.plugins:maven-{plugin}-plugin)"
        properties = [f"{plugin}.{name}" for name in ("includesFile", "excludesFile", "excludes")]
        xml = [f"{model}{part}.configuration" for part in ("", *(f".executions[{at}]" for at in range(5)))]
        sixth = f"{model}.executions[5].id"
        return [f"{model}.version", "project.basedir", _TEST_PROPERTY[plugin], *properties, sixth, *xml]

    @property
    def can_exclude(self) -> bool:
        has_own_list = self.includes_file or re.search(r"<(test|..cludesFile|suiteXmlFiles)\b", self.xml)
        return not (_TOO_OLD.match(self.version) or has_own_list or self.sixth_execution)

    @property
    def own_excludes(self) -> str | None:
        """The patterns in the user's own file, or None if it cannot be read."""
        try:
            lines = Path(self.folder, self.excludes_file).read_text("utf-8").splitlines() if self.excludes_file else []
        except (OSError, ValueError):
            return None
        return ",".join(line for line in map(str.strip, lines) if line and not line.startswith("#"))


class Maven(Jvm):
    name = "maven"

    def run_without(self, targets: Sequence[Target], request: Request) -> tuple[Run, Sequence[Target]]:
        patterns = [f"%regex[{_class_file(one.suite)}#{literal(one.method)}{_CASES}]" for one in targets]
        flags = [flag for plugin in _TEST_PROPERTY if patterns for flag in self._excluding(plugin, patterns)]
        words = [*self.workspace.command, *flags]
        # A later test's real failure would be ignored too, and must not be deployed.
        if request.go_on and not any("deploy" in goal for goal in _split(self.workspace.command)[1]):
            words += [
                "-Dmaven.test.failure.ignore=true",
                *(f"-D{name}.skipAfterFailureCount=0" for name in _TEST_PROPERTY),
            ]
        return self.workspace.run(words), targets if flags else ()

    def run_only(self, targets: Sequence[Target]) -> Run:
        options, goals = _split(self.workspace.command)
        flags = ["--fail-never", "-Djacoco.skip=true", "-Dmaven.build.cache.enabled=false"]
        for plugin in _TEST_PROPERTY:
            flags += self._excluding(plugin, _all_but(targets)) or self._naming(plugin, targets)
            flags += [f"-D{plugin}.skipAfterFailureCount=0"]
        # The phases of integration tests may start servers, so they run only if they may hold a target.
        may_integrate = any("<includes" in setup.xml for setup in self._setups["failsafe"])
        integrates = may_integrate or any(_plugin_of(one.suite) == "failsafe" for one in targets)
        return self.workspace.run([*options, *_up_to_tests(goals, integrates), *flags])

    @cached_property
    def _setups(self) -> dict[str, list[_Setup]]:
        """Asks Maven, because parents, profiles and settings all have a say.

        Any plugin's `help` goal logs its `goal` parameter with the expressions filled in. Unlike `help:effective-pom`,
        these two are at hand in an offline build.
        """
        asked = {plugin: "@@".join(f"${{{e}}}" for e in _Setup.expressions(plugin)) for plugin in _TEST_PROPERTY}
        question = "".join(f"@{plugin}@{expressions}@end@" for plugin, expressions in asked.items())
        options, _ = take_option(_split(self.workspace.command)[0], "-l", "--log-file")
        log, said = self.workspace.scratch / "maven.log", ""
        for helper in ("surefire", "clean"):
            words = [*options, "-B", "-X", f"org.apache.maven.plugins:maven-{helper}-plugin:help", f"-Dgoal={question}"]
            with log.open("wb") as output:
                if self.workspace.stopped or self.workspace.launch(words, stdout=output, stderr=output):
                    continue
            said = log.read_text("utf-8", "replace")
            break
        return {plugin: _read_setups(plugin, said) for plugin in _TEST_PROPERTY}

    def _excluding(self, plugin: str, patterns: Sequence[str]) -> list[str]:
        """The flags that add these excludes and change nothing else, or none if there are no such flags.

        Once any pattern names a method, those in `-Dtest` and in files are applied to each method's own class, which
        drops nested classes and the members of suites. So the user's class patterns move to `includes` and `excludes`.
        """
        setups, key = self._setups[plugin], _TEST_PROPERTY[plugin]
        filters = {(setup.test, setup.own_excludes) for setup in setups}
        if len(filters) != 1 or not all(setup.can_exclude for setup in setups):
            return []
        [(test, own)] = filters
        if "#" in test:
            return [f"-D{key}={',!'.join([test, *patterns])}", *_may_be_empty(plugin)]
        if test:
            flags = [f"-D{key}=", f"-D{plugin}.includes={test}", f"-D{plugin}.excludes={_NO_CLASS}"]
        elif any(setup.excludes or "<excludes" in setup.xml for setup in setups):
            flags = []
        else:  # Any file would take the place of the default, which leaves out inner classes.
            flags = [f"-D{plugin}.excludes={own or '**/*$*'}"]
        if own is None or "#" in own or (own and not flags):
            return []
        file = self.workspace.scratch / f"{plugin}-excludes.txt"
        file.write_text("\n".join(patterns), "utf-8")
        return [*flags, f"-D{plugin}.excludesFile={file}", *_may_be_empty(plugin)]

    def _naming(self, plugin: str, targets: Sequence[Target]) -> list[str]:
        # Before 2.19, a list of classes and methods is misread.
        knows_lists = all(not re.match(r"2\.(1[0-8]|\d)\b", s.version) for s in self._setups[plugin])
        own = [one for one in targets if _plugin_of(one.suite) == plugin]
        names = [_pattern(one.suite, one.method if knows_lists and self._setups[plugin] else "") for one in own]
        return [f"-D{_TEST_PROPERTY[plugin]}={','.join(names) or _NO_CLASS}", *_may_be_empty(plugin)]


def _read_setups(plugin: str, log: str) -> list[_Setup]:
    setups = []
    for answer in re.findall(rf"@{plugin}@(.*?)@end@", log, re.DOTALL):
        values = ["" if value.startswith("${") else value for value in answer.split("@@")]
        if values[0]:
            setups.append(_Setup._make([*values[:7], "".join(values[7:])]))
    return setups


def _split(command: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns the program with its options, less those that say when to stop, and the goals."""
    options, goals = [command[0]], []
    for before, word in zip(command, command[1:]):
        if not word.startswith("-") and not _WITH_VALUE.fullmatch(before):
            goals.append(word)
        elif not _FAILURE_MODE.fullmatch(word):
            options.append(word)
    return options, goals


def _up_to_tests(goals: Sequence[str], integrates: bool) -> list[str]:
    kept = [goal for goal in goals if _UP_TO_TESTS.fullmatch(goal)]
    if integrates and set(goals) & set(_AFTER_ALL_TESTS):
        last = ["post-integration-test"]
    else:
        last = ["test"] if {*goals} & {*_AFTER_UNIT_TESTS, *_AFTER_ALL_TESTS} or not kept else []
    # Each phase runs all those before it again.
    return [goal for goal in kept if not last or ":" in goal] + last


def _all_but(targets: Sequence[Target]) -> list[str]:
    """Patterns for every other test. Surefire forbids the "!" of a lookahead, so a possessive "?+" does its work."""
    # A nested class is found through its outer one.
    methods: dict[str, set[str]] = {one.suite.partition("$")[0]: set() for one in targets}
    for one in targets:
        methods.setdefault(one.suite, set()).add(one.method)
    patterns = [f"%regex[(?:{'|'.join(map(_class_file, methods))})?+.+]"]
    for suite, names in methods.items():
        if "" not in names:
            wanted = "|".join(map(literal, sorted(names)))
            patterns.append(f"%regex[{_class_file(suite)}#(?:(?:{wanted}){_CASES}$)?+.+]")
    return patterns


def _may_be_empty(plugin: str) -> list[str]:
    return ["-DfailIfNoTests=false", f"-D{plugin}.failIfNoSpecifiedTests=false"]


def _class_file(suite: str) -> str:
    return r"[/\\]".join(map(literal, suite.split("."))) + r"\.class"


def _plugin_of(suite: str) -> str:
    return "failsafe" if _FAILSAFE_CLASS.fullmatch(last_part(suite).partition("$")[0]) else "surefire"


def _pattern(suite: str, method: str) -> str:
    return f"{suite}#{method}+{method}[*]" if method else suite


def recognise(workspace: Workspace) -> Maven | None:
    return Maven(workspace) if workspace.program in ("mvn", "mvnw", "mvnd") else None


def reproduce(test: Test) -> str:
    if not is_class(test.suite):
        return ""
    method = method_of(test.name)
    is_junit4_case = test.name.startswith(f"{method}[")
    chosen = _pattern(test.suite, method) if is_junit4_case or not method else f"{test.suite}#{method}"
    if _plugin_of(test.suite) == "surefire":
        return shlex.join(["mvn", "test", f"-Dtest={chosen}", "-Dsurefire.failIfNoSpecifiedTests=false"])
    may_be_empty = [f"-D{plugin}.failIfNoSpecifiedTests=false" for plugin in _TEST_PROPERTY]
    return shlex.join(["mvn", "verify", f"-Dit.test={chosen}", "-Dtest=None", *may_be_empty])
