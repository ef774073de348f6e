"""Local months, by which results are counted. Times are microseconds since 1970."""

from contextlib import suppress
from datetime import UTC, datetime

from backtrail.store.sql import from_micros, to_micros


def month_of(time: int) -> str | None:
    """Such as "2026-03". None at the very ends of the system's calendar."""
    with suppress(ValueError, OverflowError, OSError):
        return from_micros(time).astimezone().isoformat()[:7]
    return None


def month_range(month: str) -> tuple[int, int]:
    """Its first and last microsecond."""
    year, number = map(int, month.split("-"))
    firsts = ((year, number), (year + number // 12, number % 12 + 1))
    start, end = (to_micros(datetime(*first, 1).astimezone()) for first in firsts)
    return start, end - 1


def zone_offsets() -> str:
    """Changes when the machine is set to a time zone in which months begin at other moments."""
    days = (datetime(2026, month, 1, tzinfo=UTC) for month in range(1, 13))
    return " ".join(f"{day.astimezone():%z}" for day in days)
