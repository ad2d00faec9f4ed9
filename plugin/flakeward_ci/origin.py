"""Turns a runner's path into one from the repository's root."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from .spelling import is_absolute, with_slashes

FOLDER_PROPERTY = "flakeward.folder"  # In a JUnit file, it gives `Origin.folder`.


class Origin(NamedTuple):
    """Where a report's paths start. An empty field is not known."""

    root: str = ""  # The repository's absolute path on the machine that ran the tests.
    folder: str = ""  # The runner's folder, from the root. The root itself is ".".

    def from_root(self, path: str) -> str:
        """The path from the repository's root, or "" if that cannot be told."""
        if is_absolute(path):
            inside = self.root and path.lower().startswith(f"{self.root.lower()}/")
            return path[len(self.root) + 1 :] if inside else ""
        joined = posixpath.normpath(with_slashes(f"{self.folder}/{path}")) if self.folder and path else ""
        return "" if joined.startswith("../") or is_absolute(joined) else joined
