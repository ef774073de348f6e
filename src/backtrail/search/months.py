"""Local months, by which results are counted. Times are microseconds since 1970."""

from contextlib import suppress
from datetime import UTC, datetime

from backtrail.store.sql import from_micros, to_micros


def month_of(time: int) -> str | None:
    """A time's month, such as "2026-03". None at the very ends of the system's calendar."""
    with suppress(ValueError, OverflowError, OSError):
        return from_micros(time).astimezone().isoformat()[:7]
    return None


def month_range(month: str) -> tuple[int, int]:
    """A month's first and last microsecond."""
    year, number = map(int, month.split("-"))
    firsts = ((year, number), (year + number // 12, number % 12 + 1))
    start, end = (to_micros(datetime(*first, 1).astimezone()) for first in firsts)
    return start, end - 1


def zone_offsets() -> str:
    """The time zone's offsets in each month, by which a change of zone is noticed."""
    days = (datetime(2026, month, 1, tzinfo=UTC) for month in range(1, 13))
    return " ".join(f"{day.astimezone():%z}" for day in days)
