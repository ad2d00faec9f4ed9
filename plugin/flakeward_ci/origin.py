"""Turns a runner's path into one from the repository's root."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from .identity import Test
from .spelling import is_absolute, path_of, with_slashes

FOLDER_PROPERTY = "flakeward.folder"  # The JUnit property that holds `Origin.folder`.


class Origin(NamedTuple):
    """Where a report's paths start. An empty field is not known."""

    root: str = ""  # The repository's absolute path on the machine that ran the tests.
    # The runner's folder, from the root, which itself is ".". It is absolute where the root is not known.
    folder: str = ""
    candidates: tuple[str, ...] = ()  # If the folder is not known, the several that it could be.

    def as_absolute(self, path: str) -> str:
        """Without a root, the end of an absolute path can still show which package a test is in."""
        return posixpath.normpath(f"{self.folder}/{path}") if path and is_absolute(self.folder) else ""

    def root_test(self, test: Test) -> Test:
        """The test of a runner that ran here, with all that is known of its path."""
        if rooted := self.from_root(path_of(test.suite, test.file)):
            return test._replace(file=rooted, local="" if rooted == test.file else test.file)
        return test._replace(local=self.as_absolute(test.file))

    def from_root(self, path: str) -> str:
        """The path from the repository's root, or "" if that cannot be told."""
        if is_absolute(path):
            inside = self.root and path.lower().startswith(f"{self.root.lower()}/")
            return path[len(self.root) + 1 :] if inside else ""
        joined = posixpath.normpath(with_slashes(f"{self.folder}/{path}")) if self.folder and path else ""
        return "" if joined.startswith("../") or is_absolute(joined) else joined
