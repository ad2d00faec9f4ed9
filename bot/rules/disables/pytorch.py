"""The shapes in which CI reads what is disabled."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

from bot.rules.disables.listing import Scope, union
from bot.rules.disables.quarantine import Quarantine
from bot.rules.jobs.job import iso
from flakeward_ci.identity import Test
from flakeward_ci.platforms import DEFAULTS, Platforms
from flakeward_ci.refusal import Refused

_DEVICE_AND_DTYPE = re.compile(r"(_(cpu|cuda|xpu|mps|hpu))?_(u?int\d+|b?float\d+|complex\d+|bool)$")


def export(
    form: str,
    quarantines: Sequence[Quarantine],
    being_fixed: Sequence[tuple[Quarantine, float | None]],
    platforms: Platforms,
    job_platforms: Collection[str] | None,
) -> dict[str, Any]:
    """`being_fixed` runs in the asking pull request, and comes with its flake rate."""
    applying = [h for h in quarantines if job_platforms is None or h.applies_to(job_platforms)]
    if form == "flakeward":
        return {
            "platforms": job_platforms and sorted(job_platforms),
            "platform_patterns": platforms.patterns,
            "tests": [_entry(quarantine) for quarantine in applying if quarantine.issue.kind == "tests"],
            "fixing": [_entry(quarantine) | {"rate": rate} for quarantine, rate in being_fixed],
            "jobs": [_entry(quarantine) for quarantine in quarantines if quarantine.issue.kind == "job"],
            "unstable_jobs": [_entry(quarantine) for quarantine in quarantines if quarantine.issue.kind == "unstable"],
        }
    if form not in PYTORCH_FORMS:
        raise Refused(f'"{form[:50]}" is not a format. Use flakeward, {", ".join(PYTORCH_FORMS)}.')
    return PYTORCH_FORMS[form](applying)


def _entry(quarantine: Quarantine) -> dict[str, Any]:
    return quarantine.entry.test._asdict() | {
        "platforms": quarantine.entry.platforms,
        "mode": quarantine.terms.mode,
        "expires": quarantine.terms.expires and iso(quarantine.terms.expires),
        "errors": quarantine.errors,
        "broken_on": quarantine.broken_on,
        "issue": quarantine.issue.number,
        "url": quarantine.issue.github.url,
    }


def pytorch_problem(test: Test, scope: Scope) -> str | None:
    """Why PyTorch's CI could not obey this entry."""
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


def _condensed(quarantines: Sequence[Quarantine]) -> dict[str, Any]:
    merged: dict[str, tuple[Quarantine, Scope]] = {}
    for quarantine in sorted(quarantines, key=lambda quarantine: quarantine.issue.number or 0):
        test, listed = quarantine.entry.test, quarantine.entry.platforms
        scope = tuple(platform for platform in listed if platform in DEFAULTS)
        # PyTorch's CI skips everywhere when it knows none of the listed platforms.
        if quarantine.issue.kind == "tests" and test.suite and (scope or not listed):
            merged[test.label] = quarantine, union(merged[test.label][1] if test.label in merged else None, scope)
    return {
        label: [str(h.issue.number or ""), h.issue.github.url, list(scope)]
        for label, (h, scope) in sorted(merged.items())
    }


def _jobs(quarantines: Sequence[Quarantine], kind: str) -> dict[str, Any]:
    found = {}
    for quarantine in quarantines:
        if quarantine.issue.kind == kind:
            parts = [part.strip() for part in quarantine.entry.test.name.split("/", 2)]
            issue = quarantine.issue
            found[quarantine.entry.test.name] = [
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
