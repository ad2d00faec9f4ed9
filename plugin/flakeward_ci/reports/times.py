"""Reads durations and timestamps. They only rank and order things, so an odd one is 0 and never loses the report."""

from __future__ import annotations

import re
from datetime import datetime, timezone
from math import isfinite

_ISO = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)[T ](\d\d):(\d\d):(\d\d)([.,]\d+)? ?(?:Z|UTC|GMT)?(?:([-+])(\d\d):?(\d\d)?)?", re.IGNORECASE
)
_LATEST_SECOND = 10**11  # A larger number counts milliseconds.


def number(text: str) -> float:
    """A positive number in any locale. A lone comma is a decimal one, since "1,200" is how 1.2 s is often written."""
    if "," in text:
        decimal_comma = text.count(",") == 1 and text.rfind(",") > text.rfind(".")
        text = "".join(text.split())
        text = text.replace(".", "").replace(",", ".") if decimal_comma else text.replace(",", "")
    try:
        value = float(text)
    except ValueError:
        return 0
    return value if isfinite(value) and value > 0 else 0


def moment(text: str) -> float:
    """Seconds since 1970, from ISO 8601, from a date as in an email, or from a number. No zone means UTC."""
    try:
        if iso := _ISO.fullmatch(text.strip()):
            year, month, day, hour, minute, second = map(int, iso.groups()[:6])
            whole = datetime(year, month, day, hour, minute, second, tzinfo=timezone.utc).timestamp()
            offset = 3600 * int(iso[9] or 0) + 60 * int(iso[10] or 0)
            return max(whole + number(iso[7] or "") + (offset if iso[8] == "-" else -offset), 0)
        if ":" not in text:
            return value / 1000 if (value := number(text)) > _LATEST_SECOND else value
        from email.utils import mktime_tz, parsedate_tz

        parts = parsedate_tz(text[:100])
        return max(mktime_tz(parts), 0) if parts else 0
    except (ValueError, OverflowError, IndexError, UnboundLocalError):  # Python 3.9's parsedate raises the last two.
        return 0
