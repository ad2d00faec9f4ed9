"""`Fixes #N`: a pull request that claims to fix a disabled test runs it."""

from __future__ import annotations

import re

_CLAIM = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +"
    r"(?:([\w.-]+/[\w.-]+)?#|https?://[^\s/]+/([\w.-]+/[\w.-]+)/issues/)(\d{1,9})\b",
    re.IGNORECASE,
)


def fixed_issues(text: str, repo: str) -> set[int]:
    # Templates hold examples in comments, which GitHub ignores too.
    visible = re.sub(r"<!--.*?(-->|\Z)", "", text, flags=re.DOTALL)
    return {
        int(number)
        for short, long, number in _CLAIM.findall(visible)
        if (short or long or repo).lower() == repo.lower()
    }


def what_passes_prove(passes: int, rate: float | None) -> str:
    counted = f"{passes:,} pass{'' if passes == 1 else 'es'}"
    if not rate:
        return f"{counted}; its flake rate is not known, so that proves little"
    chance = (1 - rate) ** passes
    often = f"{chance:.0%}" if chance >= 0.01 else "under 1%"
    share = f"{rate:.0%}" if rate >= 0.01 else f"{rate:.1%}"
    return f"{counted}; an unfixed {share} flake passes that often {often} of the time"
