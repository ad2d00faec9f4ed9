"""Error text: making it safe to keep, and reducing it to a signature that can be compared."""

from __future__ import annotations

import re
from typing import NamedTuple

from .secrets import mask

HEADLINE_LENGTH = 300
SIGNATURE_LENGTH = 120
DETAIL_LENGTH = 8000
UNFINISHED = "The process ended while this test was running."

# pytest writes a control character as "#x1B"; the report reader turns the others into DEL.
_COLOUR = re.compile(r"(?:[\x1b\x7f]|#x1B)\[[0-9;]*[A-Za-z]")
_CONTROLS = dict.fromkeys({*range(32), 127} - {ord("\t"), ord("\n")})
_SAYS_NOTHING = re.compile(
    r"(failed|failure|error|test failed|assertion failed|collection failure)\W*$"
    r"|=== (RUN|PAUSE|CONT|NAME)|--- FAIL|Traceback \(most recent|\S+:\d+:?$",
    re.IGNORECASE,
)
# testify leaves Go's own line empty, and writes a table below it.
_TESTIFY = re.compile(r"^ *\tError Trace:(?s:.*?)\tError: +\t(.*(?:\n *\t +\t.*)?)", re.MULTILINE)
_PYTHON_ERROR = re.compile(r"^(?:E {3})?([\w.]*(?:Error|Exception)\b.*)", re.MULTILINE)
_VARYING = re.compile(r"\S*[/\\](?:te?mp|Temp|folders)[/\\]\S*|\b[a-f]{8,}\b|\b[^\W\d]*\d\w*")
_NUMBERS = re.compile(r"-?#(?:[-+.,:# e]*#)?")


class Error(NamedTuple):
    headline: str
    signature: str
    detail: str


def describe(message: str, text: str, test_name: str) -> Error:
    """Returns an error as it is stored and compared. The bot, the gate and the plugin must all read it alike."""
    message, text = mask(plain(message[:DETAIL_LENGTH])), mask(plain(text).strip())
    line = headline(message, text)
    return Error(line, signature(line, test_name), shorten(text or message))


def plain(text: str) -> str:
    """The text without colour codes and control characters."""
    coloured = "\x1b" in text or "\x7f" in text or "#x1B" in text
    return (_COLOUR.sub("", text) if coloured else text).translate(_CONTROLS)


def printable(text: str) -> str:
    """Replaces control characters, so that a name or an error cannot send escape codes to the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def shorten(text: str, limit: int = DETAIL_LENGTH) -> str:
    """Cuts the middle out of a long text. Both ends stay, because Java puts the error first and Python puts it last."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 3]}\n…\n{text[-(limit * 2 // 3 - 3) :]}"


def headline(message: str, detail: str) -> str:
    """The one line that says what went wrong."""
    lines = _telling_lines(message)
    if not lines:
        lines = _PYTHON_ERROR.findall(detail)[-1:] or _telling_lines(detail)
    return (lines[0] if lines else message.strip())[:HEADLINE_LENGTH]


def _telling_lines(text: str) -> list[str]:
    lines = [line.strip() for line in _TESTIFY.sub(_testify_error, text[:2000]).splitlines()]
    return [line for line in lines if line and not _SAYS_NOTHING.match(line)]


def _testify_error(table: re.Match[str]) -> str:
    return " ".join(table[1].split())


def signature(error_headline: str, test_name: str) -> str:
    """Returns the headline without what varies between failures with one cause: numbers, ids and temporary paths."""
    text = error_headline.replace(test_name, "<test>") if len(test_name) > 5 else error_headline
    return " ".join(_NUMBERS.sub("#", _VARYING.sub("#", text)).split())[:SIGNATURE_LENGTH]
