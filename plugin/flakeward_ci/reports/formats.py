"""Tells a file's format by its name and content, and reads it. Readers other than JUnit's load only when needed."""

from __future__ import annotations

import gzip
import lzma
import re
import zipfile
import zlib
from typing import IO, TYPE_CHECKING, cast

from ..refusal import Refused
from .scan import JUNIT_ROOTS, Document, Read, decoder_for, root_of, scan

if TYPE_CHECKING:
    from .cases import XmlFormat

_JSON_ENDINGS = (".json", ".json.gz")
_ENDINGS = (".xml", ".xml.gz", ".trx", ".trx.gz", ".zip", *_JSON_ENDINGS)
DAMAGED = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    TypeError,
)
START_BYTES = 2**16
_CTRF_BODY = (r'"results"\s*:\s*\{', r'"tests"\s*:\s*[\d\[]')
_CTRF_NAME = r'"reportFormat"\s*:\s*"CTRF"'
_EARLY_CTRF = (r'"tool"\s*:\s*\{', r'"summary"\s*:\s*\{')  # Early reporters do not name the format.


def read_document(read: Read) -> Document:
    json, read = _peek(read)
    if not json:
        return scan(read, other_format)
    from .ctrf import read_ctrf

    return read_ctrf(read)


def is_report(read: Read) -> bool:
    """XML is judged by its root. JSON has none, so it is read whole."""
    json, read = _peek(read)
    try:
        return bool(read_document(read)) if json else is_known(*root_of(read))
    except Refused:
        return False


def is_known(root: str, attributes: dict[str, str]) -> bool:
    return root in JUNIT_ROOTS or other_format(root, attributes) is not None


def _peek(read: Read) -> tuple[bool, Read]:
    """Whether the file is JSON, and a way to read it from its start again."""
    held = [read(START_BYTES)]
    return as_text(held[0][:1024]).startswith(("{", "[")), lambda size: held.pop() if held else read(size)


def other_format(root: str, attributes: dict[str, str]) -> XmlFormat | None:
    """The reader for XML with this root, if it is not JUnit."""
    root = root.rpartition(":")[2]
    if root == "TestRun" and attributes:  # CppUnit's root has the same name, and no attributes.
        from .trx import Trx

        return Trx()
    if root in ("test-run", "test-results"):
        from .nunit import NUnit

        return NUnit()
    if root == "assemblies":
        from .xunit import XUnit

        return XUnit()
    if root == "testng-results":
        from .testng import TestNG

        return TestNG()
    return None


def unpacked(stream: IO[bytes]) -> IO[bytes]:
    magic = stream.read(2)
    stream.seek(0)
    return cast("IO[bytes]", gzip.GzipFile(fileobj=stream, mode="rb")) if magic == b"\x1f\x8b" else stream


def is_json(name: str) -> bool:
    return name.lower().endswith(_JSON_ENDINGS)


def may_be_report(name: str) -> bool:
    # macOS packs a "._name" twin beside each file.
    return name.lower().endswith(_ENDINGS) and not name.rpartition("/")[2].startswith("._")


def as_text(start: bytes) -> str:
    return decoder_for(start).decode(start).lstrip()


def start_of(stream: IO[bytes]) -> str:
    return as_text(stream.read(START_BYTES))


def starts_as_ctrf(start: str) -> bool:
    def has(*patterns: str) -> bool:
        return all(re.search(pattern, start) for pattern in patterns)

    return start.startswith("{") and has(*_CTRF_BODY) and (has(_CTRF_NAME) or has(*_EARLY_CTRF))
