"""The error for input that cannot be used."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches


class Refused(Exception):
    """Input that cannot be used. The message names the cause and the next step, and is shown to the user unchanged."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Returns a sentence, with a leading space, that offers the nearest choice; or "" if no choice is near."""
    nearest = get_close_matches(word.lower()[:100], list(choices), n=1, cutoff=0.55)
    return f' Did you mean "{nearest[0]}"?' if nearest else ""
