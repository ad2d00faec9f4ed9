"""The lists that PyTorch's CI reads, and what it cannot obey."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from bot.rules.disables.listing import Scope, union
from bot.rules.disables.quarantine import Quarantine
from flakeward_ci.identity import Selector
from flakeward_ci.platforms import DEFAULTS

_DEVICE_AND_DTYPE = re.compile(r"(_(cpu|cuda|xpu|mps|hpu))?_(u?int\d+|b?float\d+|complex\d+|bool)$")


def pytorch_problem(test: Selector, scope: Scope) -> str | None:
    """Returns why PyTorch's CI could not obey this entry, or None if it could."""
    if not test.name:  # A class or a file is listed test by test.
        test = Selector("test", test.suite or "file")
    if not test.suite:
        return "PyTorch's format needs the test's suite: write it as test_x (__main__.Suite)"
    if len(test.label.split()) != 2:
        return "PyTorch's CI splits its list at spaces, so it cannot skip a test with a space in its name"
    if unknown := [platform for platform in scope if platform not in DEFAULTS]:
        return f"PyTorch's CI does not know the platform {unknown[0]}"
    return None


def pytorch_names(name: str) -> list[str]:
    """The names under which PyTorch's CI finds a test on its list: whole, or without device and dtype."""
    return list(dict.fromkeys([name, _DEVICE_AND_DTYPE.sub("", name)]))


def _named_tests(quarantine: Quarantine) -> list[Selector]:
    selector = quarantine.entry.selector
    tests = [selector] if selector.name else quarantine.selection.respellings
    return [test for test in tests if test.suite] if quarantine.issue.kind == "tests" else []


def _condensed(quarantines: Sequence[Quarantine]) -> dict[str, Any]:
    merged: dict[str, tuple[Quarantine, Scope]] = {}
    for quarantine in sorted(quarantines, key=lambda quarantine: quarantine.issue.number or 0):
        listed = quarantine.entry.platforms
        scope = tuple(platform for platform in listed if platform in DEFAULTS)
        # PyTorch's CI skips everywhere when it knows none of the listed platforms.
        for test in _named_tests(quarantine) if scope or not listed else ():
            merged[test.label] = quarantine, union(merged[test.label][1] if test.label in merged else None, scope)
    return {
        label: [str(q.issue.number or ""), q.issue.github.url, list(scope)]
        for label, (q, scope) in sorted(merged.items())
    }


def _jobs(quarantines: Sequence[Quarantine], kind: str) -> dict[str, Any]:
    found = {}
    for quarantine in quarantines:
        if quarantine.issue.kind == kind:
            parts = [part.strip() for part in quarantine.entry.selector.name.split("/", 2)]
            issue = quarantine.issue
            found[quarantine.entry.selector.name] = [
                issue.github.author,
                str(issue.number or ""),
                issue.github.url,
                *[*parts, "", ""][:3],
            ]
    return found


PYTORCH_FORMS: dict[str, Callable[[Sequence[Quarantine]], dict[str, Any]]] = {
    "pytorch": _condensed,
    "pytorch-file": lambda quarantines: {label: entry[1:] for label, entry in _condensed(quarantines).items()},
    "pytorch-jobs": lambda quarantines: _jobs(quarantines, "job"),
    "pytorch-unstable": lambda quarantines: _jobs(quarantines, "unstable"),
}
