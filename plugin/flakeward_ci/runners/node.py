"""Steers Jest, Vitest, Mocha and Playwright, also behind npx or a package's script.

Node loads `glue/preload.cjs` into each of the command's processes. If that process is a runner, the glue asks the gate
how to start, and later what to do with each test. The module named after the runner knows its options and its names.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path

from .base import Request, Runner
from .node_steering import GLUE, Memory, Steering
from .workspace import Run, Workspace

_STARTS_NODE = re.compile(
    r"(?<![\w.-])(?:npm|npx|pnp[mx]|yarn|corepack|node|jest|vitest|_?mocha|playwright|nyc|c8|turbo|nx|lerna|make)"
    r"(?:\.(?:cmd|exe|m?js))?(?![\w./-])"
)


def recognise(workspace: Workspace) -> Runner | None:
    return Node(workspace) if _STARTS_NODE.search(" ".join(workspace.command)) else None


class Node(Runner):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._memory = Memory()
        self._has_run = False
        self._mailbox = workspace.scratch / "mailbox"
        self._mailbox.mkdir()
        self._environ = {"FLAKEWARD_MAILBOX": str(self._mailbox), **_loading_the_glue(workspace)}

    @property
    def can_run_alone(self) -> bool:
        return bool(self.name) and not self._memory.is_cached

    @property
    def may_run_alone(self) -> bool:
        return self.can_run_alone or not self._has_run

    def run(self, request: Request) -> Run:
        steering = Steering(request, self.workspace.scratch, self._memory)
        with _keeping_coverage(self.workspace.scratch) if request.only else nullcontext():
            run = self.workspace.run(self.workspace.command, self._environ, lambda: self._answer(steering))
        self.name, self._has_run = self.name or steering.runner, True
        if steering.skipped_a_namesake and not self.workspace.stopped:
            return self.run(request)
        return run._replace(
            overlooked=len(steering.overlooked),
            skipped=steering.skipped(run),
            unfinished=list(steering.running),
            objection=steering.objection,
        )

    def _answer(self, steering: Steering) -> None:
        for letter in self._mailbox.glob("*.ask"):
            answer = steering.answer(json.loads(letter.read_bytes()))
            letter.write_text(json.dumps(answer))
            letter.replace(letter.with_suffix(".answer"))


def _loading_the_glue(workspace: Workspace) -> Mapping[str, str]:
    option = f"--require {json.dumps((GLUE / 'preload.cjs').as_posix(), ensure_ascii=False)}"
    environ = {"NODE_OPTIONS": f"{os.environ.get('NODE_OPTIONS', '')} {option}".strip()}
    manifests = (Path("package.json"), *Path().glob("[!n]*/*/package.json"))
    scripts = [*workspace.command, *(file.read_text(errors="replace") for file in manifests if file.is_file())]
    # A script such as `NODE_OPTIONS=--experimental-vm-modules jest` drops the option. A `node` of ours puts it back.
    if any("NODE_OPTIONS" in script for script in scripts) and os.name == "posix" and (node := shutil.which("node")):
        (shim := workspace.scratch / "bin" / "node").parent.mkdir()
        shim.write_text(
            f'#!/bin/sh\nNODE_OPTIONS="$NODE_OPTIONS "{shlex.quote(option)} exec {shlex.quote(node)} "$@"\n'
        )
        shim.chmod(0o755)
        environ["PATH"] = f"{shim.parent}{os.pathsep}{os.environ['PATH']}"
    return environ


@contextmanager
def _keeping_coverage(scratch: Path) -> Iterator[None]:
    """A wrapper such as c8 would replace the job's coverage with that of one test."""
    own, kept = Path("coverage"), scratch / "coverage"
    if own.is_dir():
        shutil.copytree(own, kept, symlinks=True)
    yield
    if kept.exists():
        shutil.copytree(kept, own, dirs_exist_ok=True)
        shutil.rmtree(kept)
