"""Builds runners' filters, and edits their command lines."""

from __future__ import annotations

import re
from collections.abc import Sequence


def literal(text: str) -> str:
    """A regular expression for exactly this text. Unlike `re.escape`, it is valid in JavaScript and Go too."""
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", text).replace("\n", r"\n")


def take_option(words: Sequence[str], *names: str) -> tuple[list[str], list[str]]:
    """Returns the words without these options, and the options' values, whether given as `-a b` or as `-a=b`."""
    rest: list[str] = []
    values: list[str] = []
    remaining = iter(words)
    for word in remaining:
        name, equals, value = word.partition("=")
        if name in names:
            values.append(value if equals else next(remaining, ""))
        else:
            rest.append(word)
    return rest, values
