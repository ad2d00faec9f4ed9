"""Lengths of time, in seconds."""

import re

from flakeward_ci.refusal import Refused

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
SNOOZE = 7 * DAY
LONGEST_DISABLE = 366 * DAY

_UNITS = {"m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY, "mo": 30 * DAY}
_DURATION = re.compile(
    r"(\d{1,6}(?:\.\d+)?|an? |one ) ?(mo(?:nths?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:(?:ee)?ks?)?)"
)


def read_duration(text: str) -> float | None:
    """Returns `3d`, `12 hours` or `a week` in seconds, or None for no end, as in "for ever" or an empty text."""
    text = text.strip(" .").lower()
    if text in ("", "ever", "good", "now"):
        return None
    match = _DURATION.fullmatch(text)
    if not match:
        raise Refused(f'"{text[:50]}" is not a length of time. Write it as 12h, 3d or 2w.')
    count = float(match[1]) if match[1][0].isdigit() else 1
    seconds = count * _UNITS["mo" if match[2].startswith("mo") else match[2][0]]
    if not MINUTE <= seconds <= LONGEST_DISABLE:
        raise Refused("A disable can last from a minute to a year. Leave out “for …” to set no end.")
    return seconds
