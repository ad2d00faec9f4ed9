"""Finds the reports in a file, folder, gzip or zip."""

from __future__ import annotations

import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from ..refusal import Refused
from . import limits
from .junit import read_junit
from .results import Report
from .scan import NotJUnit

_ENDINGS = (".xml", ".xml.gz", ".zip")
_DAMAGED = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, OSError, EOFError, RuntimeError, ValueError)


class TooLarge(Refused):
    pass


class NoReports(Refused):
    """A folder or zip that holds no JUnit file."""


def read_paths(paths: Iterable[Path]) -> list[Report]:
    """Every report, or a refusal that names the first bad file: a job is stored whole or not at all."""
    reader = _Reader()
    reports = []
    for path in paths:
        try:
            if path.is_dir():
                reports += _some(str(path), reader.read_folder(path))
            else:
                with path.open("rb") as stream:
                    reports += reader.read(str(path), stream)
        except OSError as error:
            raise Refused(f"{error.filename} cannot be read: {error.strerror}. Check the path.") from None
    return reports


def read_stream(name: str, stream: IO[bytes], most_bytes: int = 0) -> list[Report]:
    return _Reader(most_bytes).read(name, stream)


def report_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if _may_be_report(path.name) and path.is_file())


def packed_members(paths: Iterable[Path]) -> Iterator[tuple[str, IO[bytes]]]:
    """The files to pack for an upload, each under a name that the reader will pick up."""
    for file in (file for path in paths for file in (report_files(path) if path.is_dir() else [path])):
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                for name in filter(_may_be_report, archive.namelist()):
                    with archive.open(name) as member:
                        yield name, member
        else:
            with file.open("rb") as stream:
                yield "report.xml", stream


def _may_be_report(name: str) -> bool:
    # macOS packs a "._name" twin beside each file.
    return name.lower().endswith(_ENDINGS) and not name.rpartition("/")[2].startswith("._")


def _some(name: str, reports: Iterable[Report]) -> list[Report]:
    if found := list(reports):
        return found
    raise NoReports(f"{name} holds no JUnit report. Point at the .xml files that the test runner wrote.")


class _Reader:
    """Reads one upload, within one budget."""

    def __init__(self, most_bytes: int = 0) -> None:
        self._bytes_left = most_bytes or limits.UNPACKED_BYTES
        self._tests = 0

    def read_folder(self, folder: Path) -> Iterator[Report]:
        for path in report_files(folder):
            with path.open("rb") as stream:
                yield from self._read_member(str(path), stream, may_be_zip=True)

    def read(self, name: str, stream: IO[bytes], may_be_zip: bool = True) -> list[Report]:
        try:
            magic = stream.read(2)
            stream.seek(0)
            if magic == b"PK" and may_be_zip:
                return _some(name, self._read_zip(name, stream))
            return [self._read_xml(name, gzip.GzipFile(fileobj=stream, mode="rb") if magic == b"\x1f\x8b" else stream)]
        except _DAMAGED as error:
            raise Refused(f"{name} cannot be unpacked ({error}). Pack it again, without a password.") from None

    def _read_zip(self, name: str, stream: IO[bytes]) -> Iterator[Report]:
        with zipfile.ZipFile(stream) as archive:
            entries = archive.infolist()
            if len(entries) > limits.ZIP_ENTRIES:
                raise Refused(f"{name} has over {limits.ZIP_ENTRIES:,} entries. Pack only the reports.")
            for entry in sorted(entries, key=lambda entry: entry.filename):
                if not _may_be_report(entry.filename):
                    continue
                if entry.filename.lower().endswith(".zip"):
                    raise Refused(f"{name} holds another zip, {entry.filename}. Send that one by itself.")
                with archive.open(entry) as member:
                    yield from self._read_member(f"{entry.filename} in {name}", member, may_be_zip=False)

    def _read_member(self, name: str, stream: IO[bytes], may_be_zip: bool) -> list[Report]:
        try:
            return self.read(name, stream, may_be_zip)
        except (NotJUnit, NoReports):  # Result folders also hold coverage.xml and the like.
            return []

    def _read_xml(self, name: str, stream: IO[bytes] | gzip.GzipFile) -> Report:
        def read(size: int) -> bytes:
            chunk = stream.read(size)
            self._bytes_left -= len(chunk)
            if self._bytes_left < 0:
                limit = limits.UNPACKED_BYTES // limits.MEGABYTE
                raise TooLarge(f"takes the upload past {limit:,} MB of XML. Send it in smaller parts.")
            return chunk

        try:
            report = read_junit(read)
            self._tests += report.counts.tests
            if self._tests > limits.TEST_CASES:
                raise Refused(f"takes the upload past {limits.TEST_CASES:,} tests. Send it in smaller parts.")
            return report
        except Refused as refusal:
            raise type(refusal)(f"{name} {refusal}") from None
