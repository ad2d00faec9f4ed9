"""Streams XML into plain lists of test cases, without judging them. JUnit is read here, and other formats handed on."""

from __future__ import annotations

import codecs
import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TYPE_CHECKING, Optional
from xml.parsers import expat

from ..errors import DETAIL_LENGTH, shorten
from ..origin import FOLDER_PROPERTY
from ..refusal import Refused
from . import limits
from .results import JUNIT

if TYPE_CHECKING:
    from .cases import XmlFormat

Read = Callable[[int], bytes]
OtherFormat = Callable[[str, dict[str, str]], Optional["XmlFormat"]]  # Given the root and its attributes.
Group = tuple[Optional[str], Optional[str]]  # A case's classname and file.

JUNIT_ROOTS = ("testsuites", "testsuite")
TOO_DEEP = f"nests elements over {limits.NESTING} deep. Flatten its suites."
FINAL_TAGS = {"failure", "error"}
RETRY_TAGS = {"rerun", "rerunFailure", "rerunError", "flakyFailure", "flakyError"}
_SKIPPED_STATUSES = {"disabled", "notrun", "skipped", "ignored"}
_CHUNK = 2**18
# XML forbids these, yet runners copy them from test output. DEL is legal, and marks them for removal.
_CONTROLS = bytes(0x7F if code < 32 and code not in b"\t\n\r" else code for code in range(256))
_CONTROL_REFERENCE = re.compile(
    rb"&#(?:x0*(?:[0-8bcef]|1[0-9a-f]|fff[ef]|d[89a-f][0-9a-f]{2})|0*(?:[0-8]|1[124-9]|2[0-9]|3[01]));",
    re.IGNORECASE,
)


class NotJUnit(Refused):
    """The file is XML, but not a test report in a format that flakeward reads."""


@dataclass
class Mark:
    """A child of a test case that says it did not simply pass."""

    tag: str
    message: str
    seconds: str
    text: str = ""


@dataclass
class SuiteElement:
    path: tuple[str, ...]
    attributes: dict[str, str]
    names: defaultdict[Group, list[str]] = field(default_factory=lambda: defaultdict(list))
    # By the position of the case in `names`.
    marks: defaultdict[Group, dict[int, list[Mark]]] = field(default_factory=lambda: defaultdict(dict))


@dataclass
class Document:
    root: dict[str, str]
    suites: list[SuiteElement]
    digest: bytes
    folder: str  # Where the runner ran, if the report says so.
    format: str = JUNIT
    gaps: list[str] = field(default_factory=list)  # Those that only its own format can show.


def scan(read: Read, other_format: OtherFormat) -> Document:
    parser = expat.ParserCreate("utf-8", intern=None)
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = _refuse_declarations
    scanner = _Scanner(parser, other_format)
    digest, fed, cases, tags = hashlib.sha256(), 0, 0, 0
    try:
        for chunk in _legal_chunks(read):
            digest.update(chunk)
            cases, tags = cases + chunk.count(b"<test"), tags + chunk.count(b"<")
            if cases > limits.TEST_CASES or tags > limits.TAGS:
                raise Refused(f"has over {limits.TEST_CASES:,} test cases or {limits.TAGS:,} tags. Split it.")
            parser.Parse(chunk, False)
            fed += len(chunk)
            if fed - parser.CurrentByteIndex > limits.TAG_BYTES:
                raise Refused(f"has a tag of over {limits.TAG_BYTES // limits.MEGABYTE} MB. Shorten its message.")
    except expat.ExpatError as error:
        raise Refused(f"is not valid XML ({error}). Send the report as the runner wrote it.") from None
    try:
        parser.Parse(b"", True)
    except expat.ExpatError:
        state = "is cut off" if fed else "is empty"
        raise Refused(f"{state}. Let the test runner finish writing it, then send it again.") from None
    # The parser and the scanner refer to each other, and would keep every name until the next garbage collection.
    parser.StartElementHandler = parser.EndElementHandler = None
    if scanner.other:
        return scanner.other.cases.document(digest.digest())
    return Document(scanner.root, scanner.suites, digest.digest(), scanner.folder)


def root_of(read: Read) -> tuple[str, dict[str, str]]:
    """The first tag and its attributes, or an empty tag if there is none."""
    tags: list[tuple[str, dict[str, str]]] = []
    parser = expat.ParserCreate("utf-8")
    parser.StartDoctypeDeclHandler = _refuse_declarations
    parser.StartElementHandler = lambda *tag: tags.append(tag)
    with suppress(expat.ExpatError):
        for chunk in takewhile(lambda _: not tags, _legal_chunks(read)):
            parser.Parse(chunk, False)
    return tags[0] if tags else ("", {})


def _refuse_declarations(_name: str, _system: str | None, _public: str | None, has_declarations: bool) -> None:
    if has_declarations:
        raise Refused("declares an XML entity or the like, which no test runner does. Remove its DOCTYPE.")


def _legal_chunks(read: Read) -> Iterator[bytes]:
    """The file as UTF-8, without the characters that would make expat give up."""
    chunk = read(_CHUNK)
    decoder = decoder_for(chunk)
    held = decoder.decode(chunk).lstrip().encode()
    while held or chunk:
        chunk = read(_CHUNK)
        # A character reference may straddle two chunks.
        cut = held.find(b"&", max(len(held) - 12, 0)) if chunk else -1
        ready, held = (held[:cut], held[cut:]) if cut >= 0 else (held, b"")
        yield _CONTROL_REFERENCE.sub(b"\x7f", ready.translate(_CONTROLS))
        held += decoder.decode(chunk, not chunk).encode()


def decoder_for(start: bytes) -> codecs.IncrementalDecoder:
    """Picks the encoding by XML's own rule: the byte order mark decides, then the declaration."""
    declared = re.match(rb"<\?xml[^>]*encoding=[\"'](iso-8859-[1-9]|windows-125[0-8])[\"']", start, re.IGNORECASE)
    utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    name = "utf-16" if utf16 else declared[1].decode() if declared else "utf-8-sig"
    return codecs.getincrementaldecoder(name)("replace")


class _Scanner:
    """Expat calls `_start` and `_end` for every result, so they do as little as they can."""

    def __init__(self, parser: expat.XMLParserType, other_format: OtherFormat) -> None:
        self.other: XmlFormat | None = None
        self._other_format = other_format
        self.root: dict[str, str] = {}
        self.folder = ""
        self.suites = [SuiteElement((), {})]
        self._open = [self.suites[0]]
        self._names = self.suites[0].names
        self._case: dict[str, str] | None = None
        self._mark: Mark | None = None
        self._depth = 0
        self._parser = parser
        parser.StartElementHandler = self._start_root
        parser.EndElementHandler = self._end

    def _start_root(self, tag: str, attributes: dict[str, str]) -> None:
        if tag not in JUNIT_ROOTS:
            self.other = self._other_format(tag, attributes)
            if not self.other:
                raise NotJUnit(
                    f"is not a JUnit, TRX, NUnit, xUnit.net or TestNG report: its root is <{tag[:50]}>. "
                    "Use the runner's JUnit reporter."
                )
            self.other.take_over(self._parser, tag, attributes)
            return
        self.root = attributes
        self._parser.StartElementHandler = self._start
        self._start(tag, attributes)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "testcase" and self._case is None:
            self._case = attributes
            self._names[attributes.get("classname"), attributes.get("file")].append(attributes.get("name", ""))
            if "status" in attributes and attributes["status"].lower() in _SKIPPED_STATUSES:
                self._add_mark(attributes, "skipped", "")
            return
        self._depth += 1
        if self._depth > limits.NESTING:
            raise Refused(TOO_DEEP)
        if self._case is None:
            if tag == "testsuite":
                self.suites.append(SuiteElement((*self._open[-1].path, attributes.get("name", "")), attributes))
                self._open.append(self.suites[-1])
                self._names = self.suites[-1].names
            elif tag == "property" and attributes.get("name") == FOLDER_PROPERTY:
                self.folder = attributes.get("value", "")
        elif tag == "skipped" or tag in FINAL_TAGS or tag in RETRY_TAGS:
            self._mark = self._add_mark(self._case, tag, attributes.get("message", ""))
            self._parser.CharacterDataHandler = self._text
        elif tag == "testcase":
            raise Refused("has a <testcase> inside another. Send the report as the runner wrote it.")
        elif tag in ("system-out", "system-err"):
            self._parser.CharacterDataHandler = None

    def _end(self, tag: str) -> None:
        if tag == "testcase":
            self._case = None
            return
        self._depth -= 1
        if self._mark and tag == self._mark.tag:
            self._mark = self._parser.CharacterDataHandler = None
        elif tag == "testsuite" and self._case is None:
            self._open.pop()
            self._names = self._open[-1].names

    def _add_mark(self, case: dict[str, str], tag: str, message: str) -> Mark:
        group = case.get("classname"), case.get("file")
        mark = Mark(tag, message[:DETAIL_LENGTH], case.get("time", ""))
        marks = self._open[-1].marks[group].setdefault(len(self._names[group]) - 1, [])
        marks.append(mark)
        if len(marks) > limits.MARKS_PER_CASE:
            raise Refused(f"has over {limits.MARKS_PER_CASE:,} results in one test case. Split that test.")
        return mark

    def _text(self, text: str) -> None:
        if self._mark:
            self._mark.text = shorten(self._mark.text + text, 2 * DETAIL_LENGTH)
