"""Mocha, with mocha-junit-reporter or its own xunit reporter."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ..identity import Test
from .node_steering import GLUE, Facts, Start, Steering
from .patterns import literal


def start(argv: list[str], steering: Steering) -> Start:
    # Mocha adds this to the user's own, and passes it on to the workers of --parallel.
    return Start([f"--require={GLUE / 'mocha.cjs'}", *argv])


def spellings(facts: Facts) -> Iterator[tuple[str, str]]:
    *blocks, title = facts["titles"]
    whole = " ".join(facts["titles"]).strip()
    yield whole, title
    if blocks:
        yield title, whole  # With testCaseSwitchClassnameAndName.
        yield title, " ".join(blocks)  # The xunit reporter.
        yield title, ".".join(blocks)  # With jenkinsMode.


def reproduce(test: Test) -> str:
    file = [test.file] if test.file else []
    return shlex.join(["npx", "mocha", *file, "--grep", f"{literal(test.name)}$"])
