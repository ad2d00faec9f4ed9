"""What the readers of the formats other than JUnit share: they list cases, which become a `Document`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from xml.parsers import expat

from ..errors import DETAIL_LENGTH, shorten
from ..identity import SET_UP
from ..refusal import Refused
from . import limits
from .gaps import miscounts
from .scan import FINAL_TAGS, TOO_DEEP, Document, Mark, SuiteElement
from .times import moment


def mark(tag: str, message: str, trace: str = "", seconds: str = "") -> Mark:
    """The text starts with the message, as in JUnit, because the text alone is what people are shown."""
    text = trace if message in trace else f"{message}\n{trace}"
    return Mark(tag, message[:DETAIL_LENGTH], seconds, shorten(text, 2 * DETAIL_LENGTH))


def file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


class Cases:
    def __init__(self, format_name: str) -> None:
        self.format = format_name
        self.gaps: list[str] = []
        self._started = 0.0
        self.seconds = 0.0
        self.listed = self.failed = 0  # To compare with the header.
        self._suite = SuiteElement(("tests",), {})

    def add(self, suite: str, name: str, marks: Sequence[Mark] = (), file: str = "") -> None:
        self.listed += 1
        if self.listed > limits.TEST_CASES:
            raise Refused(f"has over {limits.TEST_CASES:,} test cases. Split it.")
        self.failed += any(found.tag in FINAL_TAGS for found in marks)
        self._put(suite, name, marks, file)

    def add_set_up(self, suite: str, failure: Mark) -> None:
        """Adds a failure outside any test. No header counts it as a test."""
        self._put(suite, SET_UP, [failure], "")

    def _put(self, suite: str, name: str, marks: Sequence[Mark], file: str) -> None:
        names = self._suite.names[suite, file]
        if marks:
            self._suite.marks[suite, file][len(names)] = list(marks)
        names.append(name)

    def start_by(self, timestamp: str) -> None:
        self._started = min(filter(None, (self._started, moment(timestamp))), default=0)

    def expect(self, tests: float, failures: float) -> None:
        """Notes a gap if the header counts more than was added."""
        self.gaps += miscounts(tests, self.listed, failures, self.failed)

    def document(self, digest: bytes) -> Document:
        self._suite.attributes.update(timestamp=str(self._started), time=str(self.seconds))
        suites = [SuiteElement((), {}), self._suite]
        return Document({}, suites, digest, "", self.format, list(dict.fromkeys(self.gaps)))


@dataclass
class Element:
    tag: str
    attributes: dict[str, str]
    parent: Element | None  # The nearest one that the format asked for.
    texts: dict[str, str] = field(default_factory=dict)  # By tag, the first text inside that is not blank.
    holds_failure: bool = False  # Set by the format, and passed on to the parent.

    def __getitem__(self, name: str) -> str:
        return self.attributes.get(name, "")

    def text(self, tag: str) -> str:
        return self.texts.get(tag, "")


class XmlFormat(ABC):
    """Streams a file, and calls `ended` for the root and for each element in `TAGS`. Only open elements are held."""

    NAME: str
    TAGS: Collection[str]
    TEXTS: Collection[str]

    def __init__(self) -> None:
        self.cases = Cases(self.NAME)

    @abstractmethod
    def ended(self, element: Element) -> None: ...

    def take_over(self, parser: expat.XMLParserType, root: str, attributes: dict[str, str]) -> None:
        self._parser, self._open, self._depth, self._text = parser, Element(root, attributes, None), 1, ""
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > limits.NESTING:
            raise Refused(TOO_DEEP)
        tag = tag.rpartition(":")[2]  # A tool that rewrites a file may give its namespace a prefix.
        if tag in self.TAGS:
            self._open = Element(tag, attributes, self._open)
        elif tag in self.TEXTS:
            self._parser.CharacterDataHandler = self._add_text

    def _add_text(self, text: str) -> None:
        self._text = shorten(self._text + text, 2 * DETAIL_LENGTH)

    def _end(self, tag: str) -> None:
        self._depth -= 1
        tag, element = tag.rpartition(":")[2], self._open
        if tag in self.TAGS or not self._depth:
            self.ended(element)
            if element.parent:
                self._open = element.parent
                self._open.holds_failure |= element.holds_failure
        elif tag in self.TEXTS:
            element.texts[tag] = element.text(tag) or self._text.strip()
            self._text, self._parser.CharacterDataHandler = "", None
