"""A file that holds every entry written so far, even if the process is killed."""

from __future__ import annotations

import mmap
from contextlib import suppress
from pathlib import Path

_FIRST_SIZE = 2**16


class Journal:
    """It is mapped into memory, because two system calls for every test would triple the plugin's cost."""

    def __init__(self, path: Path) -> None:
        self._path, self._map = path, mmap.mmap(-1, 1)

    def write(self, entry: str) -> None:
        data = f"{entry}\0".encode(errors="replace")
        try:
            self._map.write(data)
        except ValueError:
            with suppress(OSError):  # A test may have filled the disk.
                self._grow(len(data))
                self._map.write(data)

    def _grow(self, least: int) -> None:
        with self._path.open("r+b") as file:
            # Real zeros, since a write to a hole in a mapped file kills the process if the disk is full.
            file.seek(0, 2)
            file.write(bytes(max(len(self._map), least, _FIRST_SIZE)))
            file.flush()
            larger = mmap.mmap(file.fileno(), 0)
        larger.seek(self._map.tell())
        self._map.close()
        self._map = larger

    def close(self) -> None:
        self._map.close()


def entries_in(path: Path) -> list[str]:
    return path.read_bytes().decode(errors="replace").rstrip("\0").split("\0") if path.stat().st_size else []
