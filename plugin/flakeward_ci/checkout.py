"""Finds where in the repository a runner ran, so that a path can be given from the repository's root."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from .origin import Origin

_WORKSPACES = ("GITHUB_WORKSPACE", "CI_PROJECT_DIR", "BUILDKITE_BUILD_CHECKOUT_PATH")


def find_root(start: Path, environ: Mapping[str, str]) -> Path | None:
    """The repository that holds this folder."""
    folders = [start, *start.parents]
    named = environ.get("FLAKEWARD_ROOT", "").strip()
    clones = (folder for folder in folders if os.path.exists(folder / ".git"))  # noqa: PTH110 - it never raises.
    workspaces = (Path(environ[name]).resolve() for name in _WORKSPACES if environ.get(name))
    candidates = [Path(named).resolve()] if named else [*clones, *workspaces]
    return next((root for root in candidates if root in folders), None)


def origin_in(folder: Path, root: Path | None) -> Origin:
    return Origin(root.as_posix(), folder.relative_to(root).as_posix()) if root else Origin()


@lru_cache(maxsize=1024)
def discover(root: Path, working_folder: Path, report_folder: Path, paths: tuple[str, ...]) -> Origin:
    """A report does not say where its relative paths start, so this looks for the folder that holds those files."""

    def files_in(folder: Path) -> int:
        return sum(os.path.isfile(folder / path) for path in paths)  # noqa: PTH113 - Path raises on an odd name.

    above = (folder for start in (report_folder.resolve(), working_folder) for folder in (start, *start.parents))
    found = {folder: count for folder in above if folder.is_relative_to(root) and (count := files_in(folder))}
    if found:
        return origin_in(max(found, key=lambda folder: (found[folder], len(folder.parts))), root)
    # The command may have changed into a package's folder. That is certain only if no other holds such files.
    below = [folder for folder in _folders_below(working_folder) if files_in(folder) == len(paths)] if paths else []
    return origin_in(below[0], root) if len(below) == 1 else Origin(root.as_posix())


@lru_cache(maxsize=1)
def _folders_below(start: Path) -> list[Path]:
    children = [path for path in start.glob("[!.]*/") if path.name != "node_modules"]
    return [path for child in children for path in (child, *child.glob("[!.]*/"))]
