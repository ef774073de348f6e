"""The times that exports and saved pages write, in any of their epochs and units."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from backtrail.store.sql import SECOND, from_micros, to_micros

_NUMBER = re.compile(r"(\d{1,3}(?:[,.'\u2019\s]\d{3}){2,}|\d+)(?:[.,](\d{1,6})\d*)?")
_YEAR_FIRST = re.compile(r"^(\d{4})[/.](\d\d)[/.](\d\d)")
_JAVASCRIPT = re.compile(r"\w{3} (\w{3}) (\d\d) (\d{4}) ([\d:]{8}) GMT([+-]\d{4}).*")
_EARLIEST = 10**8 * SECOND  # in 1973, well before the web
_WINDOWS = -11_644_473_600 * SECOND  # 1601, from which Chromium counts
# Each epoch with its ticks to a second. A number is a likely time in only one of them.
_CLOCKS = [
    *((_WINDOWS, ticks) for ticks in (10**6, 10**7)),
    *((0, ticks) for ticks in (1, 10**3, 10**6, 10**9)),
]


def parse_time(text: str) -> datetime | None:
    """Parse a timestamp or date.

    None if it is impossible for a visit, or as ambiguous as 03/05/2024.
    """
    text = text.strip().lstrip("'")[:100]
    if number := _NUMBER.fullmatch(text):
        millionths = int(re.sub(r"\D", "", number[1]) + (number[2] or "").ljust(6, "0"))
        readings = (epoch + millionths // ticks for epoch, ticks in _CLOCKS)
        times = (unix_time(micros) for micros in readings if micros >= _EARLIEST)
        return next(filter(None, times), None)
    text = _JAVASCRIPT.sub(r"\2 \1 \3 \4 \5", _YEAR_FIRST.sub(r"\1-\2-\3", text))
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError, OSError):
            return unix_time(to_micros(parse(text).astimezone(UTC)))
    return None


def unix_time(micros: float) -> datetime | None:
    """Convert microseconds since 1970. None if that cannot be the time of a visit."""
    latest = to_micros(datetime.now(UTC) + timedelta(days=366))
    return from_micros(round(micros)) if 0 < micros < latest else None
