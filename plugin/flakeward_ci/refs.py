"""What GitHub's events and refs say about the code that a job ran."""

from __future__ import annotations

import re


def branch_for(event: str, branch: str) -> str:
    """Prefixes the branch with the event, so that it cannot pass for trunk, unless that is a push or a schedule."""
    return branch if event in ("push", "schedule") else f"{event}:{branch}"


def pull_request_in(ref: str) -> str:
    found = re.match(r"refs/pull/(\d+)/|(?:refs/heads/)?gh-readonly-queue/.*/pr-(\d+)-", ref)
    return (found[1] or found[2]) if found else ""


def branch_in(ref: str) -> str:
    """Returns the ref's branch name. A tag keeps its prefix, so that a tag named main is not taken for trunk."""
    return ref.removeprefix("refs/heads/")
