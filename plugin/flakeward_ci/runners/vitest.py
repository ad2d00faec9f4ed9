"""Vitest, with its JUnit reporter."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ..identity import Test
from ..spelling import with_slashes
from .node_steering import GLUE, Facts, Start, Steering
from .patterns import literal


def start(argv: list[str], steering: Steering) -> Start:
    alone = {"FLAKEWARD_ALONE": "1"} if steering.request.only else {}
    return Start(argv, alone, str(GLUE / "vitest.cjs"))


def spellings(facts: Facts) -> Iterator[tuple[str, str]]:
    """The suite is the file's path from Vitest's root, or with `classnameTemplate`, perhaps from its project's."""
    for suite in dict.fromkeys([facts["relative"], with_slashes(facts["suite"])]):
        yield " > ".join(facts["titles"]), suite


def reproduce(test: Test) -> str:
    return shlex.join(["npx", "vitest", "run", test.suite, "-t", f"^{literal(test.name).replace(' > ', ' (> )?')}$"])
