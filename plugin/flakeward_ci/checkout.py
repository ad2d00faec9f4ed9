"""Finds where in the repository a runner ran, so that a path can be given from the repository's root."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from .origin import Origin
from .spelling import is_absolute

_WORKSPACES = ("GITHUB_WORKSPACE", "CI_PROJECT_DIR", "BUILDKITE_BUILD_CHECKOUT_PATH")


def find_root(start: Path, environ: Mapping[str, str]) -> Path | None:
    """Returns the root of the repository that holds this folder, or None if none is found."""
    folders = [start, *start.parents]
    named = environ.get("FLAKEWARD_ROOT", "").strip()
    clones = (folder for folder in folders if os.path.exists(folder / ".git"))  # noqa: PTH110 - it never raises.
    workspaces = (Path(environ[name]).resolve() for name in _WORKSPACES if environ.get(name))
    candidates = [Path(named).resolve()] if named else [*clones, *workspaces]
    return next((root for root in candidates if root in folders), None)


def origin_in(folder: Path, root: Path | None) -> Origin:
    return Origin(root.as_posix(), folder.relative_to(root).as_posix()) if root else Origin("", folder.as_posix())


def folders_named(command: Sequence[str]) -> tuple[Path, ...]:
    """The paths in a command such as `pytest packages/a` or `sh -c "cd packages/a && …"`."""
    words = dict.fromkeys(re.split(r"""[\s=;&|()'"]+|::\S*""", " ".join(command)))
    return tuple(Path(word).resolve() for word in words if os.path.exists(word))  # noqa: PTH110 - it never raises.


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - `Path.is_file` raises on a name that is too long.


@lru_cache(maxsize=1024)
def discover(root: Path | None, starts: tuple[Path, ...], paths: tuple[str, ...]) -> Origin:
    """A report does not say where its paths start, so this looks for the files that they name.

    `starts` are the report's folder, the working folder, and the paths in the test command.
    """
    relative = [path for path in paths if not is_absolute(path)]
    folders = _runner_folders(root, starts, relative) if relative else []
    if not root:
        return origin_in(folders[0], None) if len(folders) == 1 else Origin()
    found = [origin_in(folder, root).folder for folder in folders]
    origin = Origin(_root_as_seen(root, [path for path in paths if is_absolute(path)]))
    return origin._replace(folder=found[0]) if len(found) == 1 else origin._replace(candidates=tuple(found))


def _root_as_seen(root: Path, absolute: Sequence[str]) -> str:
    """Tests that ran in a container give paths under another root, which end as the files here do."""
    for parts in (path.split("/") for path in absolute if not Origin(root.as_posix()).from_root(path)):
        for at in range(2, len(parts)):
            if _is_file(root.joinpath(*parts[at:])):
                return "/".join(parts[:at])
    return root.as_posix()


def _runner_folders(root: Path | None, starts: Sequence[Path], paths: Sequence[str]) -> list[Path]:
    """The folders that hold most of the files. Of those, the deepest: a package's, and not the root's namesakes."""

    def fit(folder: Path) -> tuple[int, int]:
        return sum(_is_file(folder / path) for path in paths), len(folder.parts)

    above = (folder for start in starts for folder in (start, *start.parents))
    fits = {folder: fit(folder) for folder in above if not root or folder.is_relative_to(root)}
    best = max(fits.values(), default=(0, 0))
    if best[0]:
        folders = [folder for folder in fits if fits[folder] == best]
        return [folder for folder in folders if starts[0].is_relative_to(folder)] or folders
    # The command may have changed into a package's folder by itself.
    return [folder for folder in _folders_below(starts[1]) if fit(folder)[0] == len(paths)] if root else []


@lru_cache(maxsize=1)
def _folders_below(start: Path) -> list[Path]:
    children = [path for path in start.glob("[!.]*/") if path.name != "node_modules"]
    return sorted(path for child in children for path in (child, *child.glob("[!.]*/")))
