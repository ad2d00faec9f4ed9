"""What a check of the set-up found."""

from typing import NamedTuple


class Finding(NamedTuple):
    text: str
    remedy: str = ""  # Empty if the check found no problem.
