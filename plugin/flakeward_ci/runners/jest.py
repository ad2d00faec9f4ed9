"""Jest, with jest-junit."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..identity import Test
from .node_steering import GLUE, Facts, Start, Steering
from .patterns import literal

# jest-junit's settings, each with its variable and its default.
_SETTINGS = {
    "titleTemplate": ("JEST_JUNIT_TITLE", "{classname} {title}"),
    "classNameTemplate": ("JEST_JUNIT_CLASSNAME", "{classname} {title}"),
    "ancestorSeparator": ("JEST_JUNIT_ANCESTOR_SEPARATOR", " "),
}


def start(argv: list[str], steering: Steering) -> Start:
    glue, end = str(GLUE / "jest.cjs"), argv.index("--") if "--" in argv else len(argv)
    alone = ["--coverage=false", "--passWithNoTests"] if steering.request.only else []
    return Start([*argv[:end], *alone, *argv[end:]], {"FLAKEWARD_WORKER_GLUE": glue}, glue)


@lru_cache(maxsize=64)
def _in_package(cwd: str) -> dict[str, Any]:
    for manifest in (folder / "package.json" for folder in (Path(cwd), *Path(cwd).parents)):
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(manifest.read_bytes()).get("jest-junit", {}))
    return {}


def spellings(facts: Facts) -> Iterator[tuple[str, str]]:
    own: Facts = next((options for path, options in facts.get("reporters") or () if "jest-junit" in path), {})
    given = {**own, **_in_package(facts["cwd"])}
    name, suite, separator = (
        str(facts["variables"].get(variable) or given.get(key, default))
        for key, (variable, default) in _SETTINGS.items()
    )
    *blocks, title = facts["titles"]
    values = {
        "filepath": facts["relative"],
        "filename": facts["relative"].rpartition("/")[2],
        "classname": separator.join(blocks),
        "title": title,
        "displayName": facts.get("project") or "undefined",
    }
    for key, value in values.items():
        name, suite = (template.replace(f"{{{key}}}", value, 1) for template in (name, suite))
    yield name, suite


def reproduce(test: Test) -> str:
    file = ["--runTestsByPath", test.local or test.file] if test.file else []
    return shlex.join(["npx", "jest", *file, "-t", f"{literal(test.name.strip()).replace(' › ', ' ')}$"])
