"""Finds the reports in a file, folder, gzip or zip."""

from __future__ import annotations

import json
import os
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import IO

from ..checkout import discover, find_root, folders_named
from ..origin import Origin
from ..refusal import Refused
from . import limits
from .formats import DAMAGED, is_json, is_report, may_be_report, read_document, start_of, starts_as_ctrf, unpacked
from .junit import FindOrigin, as_report
from .results import JUNIT, Report
from .scan import NotJUnit

ORIGINS = ".flakeward-origins"  # In an upload's zip: where each report's paths start, which only CI can see.
_Open = Callable[[], IO[bytes]]


class TooLarge(Refused):
    pass


class NoReports(Refused):
    """A folder or zip that holds no report."""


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
                    reports += _some(str(path), reader.read(str(path), stream, _on_disk(path, named)))
        except OSError as error:
            raise Refused(f"{error.filename} cannot be read: {error.strerror}. Check the path.") from None
    return counted_once(reports)


def read_stream(name: str, stream: IO[bytes], most_bytes: int = 0) -> list[Report]:
    return counted_once(_some(name, _Reader(most_bytes).read(name, stream, lambda *_: Origin())))


def counted_once(reports: list[Report]) -> list[Report]:
    """Takes out, in place, what the JUnit reports among these hold too. Call it on reports that were read apart."""
    if len({report.format == JUNIT for report in reports if not report.twins_dropped}) > 1:
        from .twins import drop_twins

        drop_twins(reports)
    return reports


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
    files = (path for path in folder.rglob("*") if may_be_report(path.name) and path.is_file())
    return sorted(file for file in files if not is_json(file.name) or _is_ctrf(partial(_open, file)))


def packed_members(paths: Iterable[Path]) -> Iterator[tuple[str, IO[bytes]]]:
    """The reports to pack for an upload, each under a name that the reader will pick up. Other files may be secret."""
    for file in (file for path in paths for file in (report_files(path) if path.is_dir() else [path])):
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                for entry in _report_entries(archive):
                    yield from _if_report(entry.filename, partial(archive.open, entry))
        else:  # The reader goes by the content, and never passes over a file with this name.
            yield from _if_report("report.xml", partial(_open, file))


def _open(file: Path) -> IO[bytes]:
    return file.open("rb")


def _if_report(name: str, open_file: _Open) -> Iterator[tuple[str, IO[bytes]]]:
    wanted = False
    with suppress(*DAMAGED), open_file() as stream:
        wanted = is_report(unpacked(stream).read)
    if wanted:
        with open_file() as stream:
            yield name, stream


def _report_entries(archive: zipfile.ZipFile) -> Iterator[zipfile.ZipInfo]:
    for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
        if may_be_report(entry.filename) and (not is_json(entry.filename) or _is_ctrf(partial(archive.open, entry))):
            yield entry


def _is_ctrf(open_file: _Open) -> bool:
    with suppress(*DAMAGED), open_file() as stream:
        return starts_as_ctrf(start_of(unpacked(stream)))
    return False


def _some(name: str, reports: Iterable[Report]) -> list[Report]:
    found = list(reports)
    if any(report.digest for report in found):  # One without a digest stands for a file that could not be read.
        return found
    if found:
        raise Refused(f"A report in {name} {found[0].gaps[0]}.")
    raise NoReports(f"{name} holds no test report. Point at the .xml, .trx or CTRF .json files that the runner wrote.")


class _Reader:
    """Reads one upload. The limits on bytes and tests apply to all of its files together."""

    def __init__(self, most_bytes: int = 0) -> None:
        self._bytes_left = most_bytes or limits.UNPACKED_BYTES
        self._tests = 0

    def read_folder(self, folder: Path, named: tuple[Path, ...]) -> Iterator[Report]:
        for path in report_files(folder):
            with path.open("rb") as stream:
                yield from self._read_member(str(path), "", stream, _on_disk(path, named))

    def read(self, name: str, stream: IO[bytes], origin: FindOrigin, may_be_zip: bool = True) -> list[Report]:
        try:
            magic = stream.read(2)
            stream.seek(0)
            if magic == b"PK" and may_be_zip:
                return list(self._read_zip(name, stream, origin))
            return [self._read_report(name, unpacked(stream), origin)]
        except DAMAGED as error:
            raise Refused(f"{name} cannot be unpacked ({error}). Pack it again, without a password.") from None

    def _read_zip(self, name: str, stream: IO[bytes], origin: FindOrigin) -> Iterator[Report]:
        with zipfile.ZipFile(stream) as archive:
            if len(archive.infolist()) > limits.ZIP_ENTRIES:
                raise Refused(f"{name} has over {limits.ZIP_ENTRIES:,} entries. Pack only the reports.")
            origin = _as_packed(archive) if ORIGINS in archive.namelist() else origin
            for entry in _report_entries(archive):
                if entry.filename.lower().endswith(".zip"):
                    raise Refused(f"{name} holds another zip, {entry.filename}. Send that one by itself.")
                with archive.open(entry) as member:
                    yield from self._read_member(entry.filename, name, member, origin)

    def _read_member(self, file: str, archive: str, stream: IO[bytes], origin: FindOrigin) -> list[Report]:
        name = f"{file} in {archive}" if archive else file
        try:
            return self.read(name, stream, origin, may_be_zip=not archive)
        except NotJUnit:  # Result folders also hold coverage.xml and the like.
            return []
        except Refused as refusal:
            if not is_json(file) or isinstance(refusal, TooLarge):
                raise
            # CTRF is mostly written beside JUnit, which a fault in it must not keep from being stored.
            return [Report(gaps=[f"cannot be read: {str(refusal).rstrip('.')}"], format="CTRF")]

    def _read_report(self, name: str, stream: IO[bytes], origin: FindOrigin) -> Report:
        def read(size: int) -> bytes:
            chunk = stream.read(size)
            self._bytes_left -= len(chunk)
            if self._bytes_left < 0:
                limit = limits.UNPACKED_BYTES // limits.MEGABYTE
                raise TooLarge(f"takes the upload past {limit:,} MB of reports. Send it in smaller parts.")
            return chunk

        try:
            report = as_report(read_document(read), origin)
            self._tests += report.counts.tests
            if self._tests > limits.TEST_CASES:
                raise Refused(f"takes the upload past {limits.TEST_CASES:,} tests. Send it in smaller parts.")
            return report
        except Refused as refusal:
            raise type(refusal)(f"{name} {refusal}") from None
