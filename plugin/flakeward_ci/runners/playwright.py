"""Playwright, with its JUnit reporter. Its filters see the project and the file, so they can name one test."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator

from ..disabled import Listed
from ..identity import Test
from ..spelling import is_file_name, with_slashes
from .node_steering import GLUE, Facts, Start, Steering
from .patterns import literal, take_option

_TAGS = r"(?: @\S+)*"


def start(argv: list[str], steering: Steering) -> Start:
    if argv[:1] != ["test"]:
        return Start(argv)
    request, env = steering.request, {"PW_TEST_REPORTER": str(GLUE / "playwright.cjs")}
    if request.only:
        # The traces and the HTML report of the failure must outlast the retry.
        aside = steering.scratch / "playwright"
        env |= {f"PLAYWRIGHT_{kind}_OUTPUT_DIR": str(aside / kind) for kind in ("HTML", "BLOB")}
        words = take_option(argv[1:], "--shard", "--grep", "-g", "--output")[0]
        grep = "|".join(_pattern(entry) for entry in request.only if _is_ours(entry)) or "^$"
        return Start(["test", f"--grep=/{grep}/", f"--output={aside / 'out'}", "--pass-with-no-tests", *words], env)
    if not (skips := [entry for entry in request.skips if _is_ours(entry) and entry not in steering.memory.elsewhere]):
        return Start(argv, env)
    words, own = take_option(argv[1:], "--grep-invert", "-G")
    patterns = [*map(_pattern, skips), *map(_source, own[-1:])]
    flags = "i" if own and not re.fullmatch(r"/.*/g?", own[-1]) else ""
    env["FLAKEWARD_OWN_ARGV"] = json.dumps(argv)
    return Start(["test", f"--grep-invert=/{'|'.join(patterns)}/{flags}", *words], env, filtered=skips)


def _is_ours(entry: Listed) -> bool:
    return is_file_name(entry.selector.suite)


def _source(pattern: str) -> str:
    written = re.fullmatch(r"/(.*)/[gi]*", pattern)
    return f"(?:{written[1] if written else pattern})"


def _split(name: str) -> tuple[str, str]:
    """Returns the title and the project. `includeProjectInTestName` writes the project in front as well."""
    title, project = found.groups() if (found := re.fullmatch(r"(.*)\[([^[\]]+)\]", name, re.DOTALL)) else (name, "")
    return title.removeprefix(f"[{project}] "), project


def _title(title: str) -> str:
    return "".join(f" {literal(part)}{_TAGS}" for part in title.split(" › "))


def _pattern(entry: Listed) -> str:
    """Playwright matches " project file describe title", with tags. A title can end in brackets, as if a project."""
    file = literal(entry.selector.suite).replace("/", r"[\\/]") + _TAGS
    title, project = _split(entry.selector.name)
    in_any = f"(?:^| ){file}{_title(entry.selector.name)}$"
    return f"{in_any}|^(?:{_TAGS} )?{literal(project)} {file}{_title(title)}$" if project else in_any


def spellings(facts: Facts) -> Iterator[tuple[str, str]]:
    name, project, suite = " › ".join(facts["titles"]), facts["project"], with_slashes(facts["suite"])
    yield f"{name}[{project}]" if project else name, suite
    if project:
        yield f"[{project}] {name}[{project}]", suite


def reproduce(test: Test) -> str:
    title, project = _split(test.name)
    if title.endswith(" "):  # A project follows its title with no space, so these brackets are the title's own.
        title, project = test.name, ""
    words = [literal(test.suite), "-g", f"{literal(title).replace(' › ', '.* ')}{_TAGS}$"]
    return shlex.join(["npx", "playwright", "test", *words, *([f"--project={project}"] if project else [])])
