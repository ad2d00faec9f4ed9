"""When a digest is due."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

DAY_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


def latest_period(at: time, days: tuple[str, ...], zone: str, now: float) -> str:
    """The local date of the last digest that should have gone out.

    A date comes once, however the clocks change, so remembering it sends each digest once.
    """
    timezone = ZoneInfo(zone)
    day = datetime.fromtimestamp(now, timezone).date()
    while DAY_NAMES[day.weekday()] not in days or datetime.combine(day, at, timezone).timestamp() > now:
        day -= timedelta(days=1)
    return day.isoformat()
