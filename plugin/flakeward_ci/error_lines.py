"""Compares errors exactly, numbers included. `likeness` only says that two look alike, which proves nothing.

If trunk has had `assert 99 == 100` and `assert 98 == 100`, the first number varies, and may be any number. If trunk has
had only the first, `assert 5 == 100` is another error.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Collection, Iterator
from itertools import combinations, product

from .errors import signature
from .likeness import alike
from .spelling import clean_name

Lines = tuple[str, ...]

_MOST_LINES = 24
_LINE_LENGTH = 200
_BY_PYTEST = re.compile(r"^(?:E {2,}|> {3,})(.*)", re.MULTILINE)
_GOROUTINES = re.compile(r"^goroutine \d+ .*?(?=\n\n|\Z)", re.MULTILINE | re.DOTALL)
# Stack frames, the source around them, and a runner's own headings.
_NOT_THE_ERROR = re.compile(
    r'at \S|❯ |File "|Traceback \(most|\.\.\. \d+ (?:more|common)|\d+ ?\||[|^~\s…─=-]*$|=== [A-Z]+ |--- [A-Z]+:|FAIL\b'
    r"|Error Trace:|Error Context:|exit status \d|Retry #\d|attachment #\d|(?:\[.*\] › )?\S+:\d+:\d+ › "
)
# An edit above a test moves its lines, and a checkout can be anywhere.
_POSITION = re.compile(r"^> *\d+ \||(?<=\.)([a-z]{1,4}):\d+(?::\d+)?\b")
_ALWAYS_VARIES = re.compile(
    r"[^\s'\"(]*[/\\](?:te?mp|Temp|folders)[/\\][^\s'\")]*|\b[0-9a-f]{8}(?:-[0-9a-f]{4,12}){4}\b"
)
_TOKEN = re.compile(r"-?\w+(?:[.,]\d\w*)*|\S")
_NUMBER = r"(?=\S*\d)\S+"


def lines_of(headline: str, detail: str) -> Lines:
    """Returns what every error of one try says, without the stack traces."""
    found = _BY_PYTEST.findall(detail) or _GOROUTINES.sub("", detail).splitlines()
    stripped = map(str.strip, found if headline in detail else [headline, *found])
    lines = (_tidy(line) for line in stripped if not _NOT_THE_ERROR.match(line))
    kept = list(dict.fromkeys(filter(None, lines)))
    return (*kept[:_MOST_LINES], f"and more: {_digest(kept[_MOST_LINES:])}") if kept[_MOST_LINES:] else tuple(kept)


def _tidy(line: str) -> str:
    line = " ".join(_ALWAYS_VARIES.sub("…", _POSITION.sub(r"\1", clean_name(line))).split())
    return f"{line[:_LINE_LENGTH]} {_digest([line])}" if line[_LINE_LENGTH:] else line


def _digest(lines: list[str]) -> str:
    return f"#{zlib.crc32(' '.join(lines).encode(errors='replace'))}"


def is_among(error: Lines, on_trunk: Collection[Lines]) -> bool:
    """Whether trunk has had each line of the error, but for the parts that vary among trunk's own errors."""
    new = set(error).difference(*on_trunk)
    if not new:
        return bool(error) or () in on_trunk
    shapes = set(_shapes(on_trunk))
    return all(any(re.fullmatch(shape, " ".join(_TOKEN.findall(line))) for shape in shapes) for line in new)


def _shapes(errors: Collection[Lines]) -> Iterator[str]:
    """Yields a pattern for each line that two errors give in different ways."""
    blurred = {line: signature(line, "") for error in errors for line in error}
    for first, second in combinations(map(set, errors), 2):
        for ours, theirs in product(first - second, second - first):
            tokens = _TOKEN.findall(ours), _TOKEN.findall(theirs)
            pair = blurred[ours], blurred[theirs]
            if len(tokens[0]) == len(tokens[1]) and alike(*pair, seen=pair):
                yield " ".join(map(_token_shape, *tokens))


def _token_shape(ours: str, theirs: str) -> str:
    if ours == theirs:
        return re.escape(ours)
    return _NUMBER if re.fullmatch(_NUMBER, ours) and re.fullmatch(_NUMBER, theirs) else r"\S+"
