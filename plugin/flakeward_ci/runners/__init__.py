"""The test runners that the gate can steer. `base.Runner` is what each of them offers."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # The bot needs only the names, and starts sooner without the rest.
    from ..identity import Test
    from .base import Runner
    from .workspace import Workspace

_COMMANDS = ("go", "maven", "gradle", "node")
NAMES = ("go", "maven", "gradle", "jest", "vitest", "mocha", "playwright")
OTHER = "other"  # What an upload calls any other runner. With `--exit-code`, it names none.


def recognise(workspace: Workspace, template: str = "") -> Runner:
    """Returns the runner for the workspace's command. With a retry template, the command is not looked at."""
    for name in () if template else _COMMANDS:
        runner: Runner | None = import_module(f".{name}", __name__).recognise(workspace)
        if runner:
            return runner
    from .other import Other

    return Other(workspace, template)


def reproduce(runner: str, test: Test) -> str:
    """A shell command that runs the test, or "" if the runner is not known."""
    return import_module(f".{runner}", __name__).reproduce(test) if runner in NAMES else ""
