"""Finds the reports in a file, folder, gzip or zip."""

from __future__ import annotations

import gzip
import json
import lzma
import os
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import IO

from ..checkout import discover, find_root, folders_named
from ..origin import Origin
from ..refusal import Refused
from . import limits
from .junit import FindOrigin, read_junit
from .results import Report
from .scan import NotJUnit

ORIGINS = ".flakeward-origins"  # In an upload's zip: where each report's paths start, which only CI can see.
_ENDINGS = (".xml", ".xml.gz", ".zip")
_DAMAGED = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    TypeError,
)


class TooLarge(Refused):
    pass


class NoReports(Refused):
    """A folder or zip that holds no JUnit file."""


def read_paths(paths: Iterable[Path], command: Sequence[str] = ()) -> list[Report]:
    """Every report, or a refusal that names the first bad file: a job is stored whole or not at all."""
    reader, named = _Reader(), folders_named(command) if command else ()
    reports = []
    for path in paths:
        try:
            if path.is_dir():
                reports += _some(str(path), reader.read_folder(path, named))
            else:
                with path.open("rb") as stream:
                    reports += reader.read(str(path), stream, _on_disk(path, named))
        except OSError as error:
            raise Refused(f"{error.filename} cannot be read: {error.strerror}. Check the path.") from None
    return reports


def read_stream(name: str, stream: IO[bytes], most_bytes: int = 0) -> list[Report]:
    return _Reader(most_bytes).read(name, stream, lambda *_: Origin())


def _on_disk(file: Path, named: tuple[Path, ...]) -> FindOrigin:
    root, starts = _surroundings(os.getcwd(), file.parts[:-1])  # noqa: PTH109 - a string is quicker to look up.
    return lambda _, paths: discover(root, (*starts, *named), paths)


@lru_cache(maxsize=1024)
def _surroundings(working_folder: str, report_folder: tuple[str, ...]) -> tuple[Path | None, tuple[Path, Path]]:
    here = Path(working_folder)
    return find_root(here, os.environ), (here.joinpath(*report_folder).resolve(), here)


def packed_origins(reports: Iterable[Report]) -> str:
    return json.dumps([(report.digest.hex(), *report.origin[:2]) for report in reports])


def _as_text(path: object) -> str:
    return str(path).encode(errors="replace").decode()


def _as_packed(archive: zipfile.ZipFile) -> FindOrigin:
    with archive.open(ORIGINS) as member:
        packed = json.loads(member.read(limits.TAG_BYTES))
    origins: defaultdict[str, list[Origin]] = defaultdict(list)  # Two packages' reports can be equal, byte for byte.
    for digest, root, folder in packed:
        origins[digest].append(Origin(_as_text(root), _as_text(folder)))
    return lambda digest, _: (origins[digest.hex()] or [Origin()]).pop()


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
    """Reads one upload. The limits on bytes and tests apply to all of its files together."""

    def __init__(self, most_bytes: int = 0) -> None:
        self._bytes_left = most_bytes or limits.UNPACKED_BYTES
        self._tests = 0

    def read_folder(self, folder: Path, named: tuple[Path, ...]) -> Iterator[Report]:
        for path in report_files(folder):
            with path.open("rb") as stream:
                yield from self._read_member(str(path), stream, _on_disk(path, named), may_be_zip=True)

    def read(self, name: str, stream: IO[bytes], origin: FindOrigin, may_be_zip: bool = True) -> list[Report]:
        try:
            magic = stream.read(2)
            stream.seek(0)
            if magic == b"PK" and may_be_zip:
                return _some(name, self._read_zip(name, stream, origin))
            xml = gzip.GzipFile(fileobj=stream, mode="rb") if magic == b"\x1f\x8b" else stream
            return [self._read_xml(name, xml, origin)]
        except _DAMAGED as error:
            raise Refused(f"{name} cannot be unpacked ({error}). Pack it again, without a password.") from None

    def _read_zip(self, name: str, stream: IO[bytes], origin: FindOrigin) -> Iterator[Report]:
        with zipfile.ZipFile(stream) as archive:
            entries = archive.infolist()
            if len(entries) > limits.ZIP_ENTRIES:
                raise Refused(f"{name} has over {limits.ZIP_ENTRIES:,} entries. Pack only the reports.")
            origin = _as_packed(archive) if ORIGINS in archive.namelist() else origin
            for entry in sorted(entries, key=lambda entry: entry.filename):
                if not _may_be_report(entry.filename):
                    continue
                if entry.filename.lower().endswith(".zip"):
                    raise Refused(f"{name} holds another zip, {entry.filename}. Send that one by itself.")
                with archive.open(entry) as member:
                    yield from self._read_member(f"{entry.filename} in {name}", member, origin, may_be_zip=False)

    def _read_member(self, name: str, stream: IO[bytes], origin: FindOrigin, may_be_zip: bool) -> list[Report]:
        try:
            return self.read(name, stream, origin, may_be_zip)
        except (NotJUnit, NoReports):  # Result folders also hold coverage.xml and the like.
            return []

    def _read_xml(self, name: str, stream: IO[bytes] | gzip.GzipFile, origin: FindOrigin) -> Report:
        def read(size: int) -> bytes:
            chunk = stream.read(size)
            self._bytes_left -= len(chunk)
            if self._bytes_left < 0:
                limit = limits.UNPACKED_BYTES // limits.MEGABYTE
                raise TooLarge(f"takes the upload past {limit:,} MB of XML. Send it in smaller parts.")
            return chunk

        try:
            report = read_junit(read, origin)
            self._tests += report.counts.tests
            if self._tests > limits.TEST_CASES:
                raise Refused(f"takes the upload past {limits.TEST_CASES:,} tests. Send it in smaller parts.")
            return report
        except Refused as refusal:
            raise type(refusal)(f"{name} {refusal}") from None


def unread_results(paths: Iterable[Path]) -> list[str]:
    return []
