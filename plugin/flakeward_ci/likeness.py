"""Whether two errors of one test are the same error.

`KeyError: no such user alice` and `KeyError: no such user bob`, both seen on trunk, show that the last word varies.
Only then is `… carol` the same error. `errors.signature` has already taken out numbers and temporary paths.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import lru_cache
from itertools import combinations, takewhile

from .errors import SIGNATURE_LENGTH

_ERROR_TYPE = re.compile(r"(?:Error|Exception)\W*$")
_NO_ERROR_TYPE = r"(?!\S*(?:Error|Exception)[^\w ]*(?: |$))"
# Otherwise one long error, such as a type and a URL, would make every error of that type alike.
_NEARLY_CUT = SIGNATURE_LENGTH - 20
_FEWEST_WORDS_BEFORE_A_CUT = 4


def alike(first: str, second: str, seen: Collection[str]) -> bool:
    """Whether two signatures are equal, or differ only where the signatures `seen` on trunk differ among themselves."""
    return first == second or any(shape.match(first) and shape.match(second) for shape in _shapes(frozenset(seen)))


def is_known(signature: str, known: Collection[str]) -> bool:
    """Whether the signature is the same error as one of those that the test has had on trunk."""
    return any(alike(signature, other, known) for other in known)


@lru_cache(maxsize=4096)
def _shapes(seen: frozenset[str]) -> list[re.Pattern[str]]:
    shapes = filter(None, {_shape(*pair) for pair in combinations(seen, 2)})
    found = [(re.compile(pattern), examples) for pattern, examples in shapes]
    return [shape for shape, examples in found if sum(bool(shape.match(other)) for other in seen) >= examples]


def _shape(first: str, second: str) -> tuple[str, int] | None:
    """A pattern for what two signatures share, and how many must fit it. It is None if they are different errors."""
    ours, theirs = first.split(), second.split()
    # A long signature is cut off, so nothing is known from its last word on.
    cut = [len(words) - 1 for words, text in ((ours, first), (theirs, second)) if len(text) >= SIGNATURE_LENGTH - 1]
    if cut and (min(len(first), len(second)) < _NEARLY_CUT or min(cut) < _FEWEST_WORDS_BEFORE_A_CUT):
        return None
    if cut:
        ours, theirs = ours[: min(cut)], theirs[: min(cut)]
    pairs = list(zip(ours, theirs))
    varying = [pair for pair in pairs if pair[0] != pair[1]]
    if len(ours) != len(theirs) or not pairs or ours[0] != theirs[0] or 2 * len(varying) > len(pairs):
        return None
    if any(_ERROR_TYPE.search(word) for pair in varying for word in pair):
        return None
    # `KeyError: 'a'` and `KeyError: 'b'` share so little that they may be two bugs. It takes a third to show otherwise.
    examples = 3 if 2 * len(varying) == len(pairs) else 2
    return " ".join(_word(*pair) for pair in pairs) + (" " if cut else "$"), examples


def _word(first: str, second: str) -> str:
    """Returns a pattern for a word that varies: `user='alice'` and `user='anne'` share `user='…'`, but not the `a`."""
    if first == second:
        return re.escape(first)
    start = re.sub(r"\w+$", "", _shared_start(first, second))
    end = re.sub(r"^\w+", "", _shared_start(first[len(start) :][::-1], second[len(start) :][::-1])[::-1])
    return rf"{_NO_ERROR_TYPE}{re.escape(start)}\S*{re.escape(end)}"


def _shared_start(first: str, second: str) -> str:
    return "".join(letter for letter, _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second)))
