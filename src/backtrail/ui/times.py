"""Times as people type them, and as commands print them."""

import calendar
import re
from datetime import UTC, datetime, timedelta, tzinfo

from backtrail.errors import UsageError

Period = tuple[datetime, datetime]  # its first moment, and the first one after it

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_UNITS = "seconds minutes hours days weeks months years"
_ABBREVIATIONS = {"m": "minutes", "hr": "hours", "hrs": "hours", "mins": "minutes"}
_RELATIVE = re.compile(r"(?:(?:last|past) )?(?:(\d{1,6}) ?|([a-z]+) )?([a-z]+)( ago)?")
_TICK = timedelta(microseconds=1)


def parse_time(text: str, *, end: bool = False, now: datetime | None = None) -> datetime:
    """The UTC time that `text` names. With `end`, a day, month or year means its last moment.

    Text without a zone is in the zone of `now`, which is the local one by default.
    """
    zone = now.tzinfo if now else None
    wall_clock = (now or datetime.now().astimezone()).replace(tzinfo=None)
    words = " ".join(text.strip().strip("\"'“”").lower().replace(",", " ").split())
    try:
        spaced = re.sub(r"[-_ ]+", " ", words)
        period = _numeric_period(words) or _named_period(spaced, wall_clock)
        if period:
            return _in_utc(period[1], zone) - _TICK if end else _in_utc(period[0], zone)
        return _in_utc(_relative_time(spaced, wall_clock) or _exact_time(words), zone)
    except (ValueError, OverflowError, OSError):
        raise UsageError(
            f"Cannot read {text!r} as a time. Try 2026-03-14, 2026-03-14T15:30 or 'last week'."
        ) from None


def _in_utc(time: datetime, zone: tzinfo | None) -> datetime:
    return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC)


def _exact_time(words: str) -> datetime:
    if re.fullmatch(r"\d{14}", words):  # as in replay addresses
        return datetime.strptime(f"{words}Z", "%Y%m%d%H%M%S%z")
    # An address turns the plus sign of a zone into a space.
    words = re.sub(r"(?<=:\d\d) (?=\d\d:\d\d$)", "+", re.sub(r" ?(utc|gmt)$", "z", words))
    return datetime.fromisoformat(words.upper())


def _numeric_period(words: str) -> Period | None:
    match = re.fullmatch(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?", words) or re.fullmatch(
        r"(\d{4})(\d\d)(\d\d)", words
    )
    return _period(*(int(part) for part in match.groups() if part)) if match else None


def _named_period(words: str, now: datetime) -> Period | None:
    days_back = {"today": 0, "yesterday": 1}.get(words)
    if (weekday := _position(words.removeprefix("last "), _WEEKDAYS, shortest=3)) is not None:
        days_back = (now.weekday() - weekday) % 7 or (7 if words.startswith("last ") else 0)
    if days_back is not None:
        day = now - timedelta(days=days_back)
        return _period(day.year, day.month, day.day)
    if words == "this week":
        monday = _period(now.year, now.month, now.day)[0] - timedelta(days=now.weekday())
        return monday, monday + timedelta(weeks=1)
    if words in ("this month", "this year"):
        return _period(now.year, now.month if words == "this month" else None)
    return _period_with_month_name(words.removeprefix("last "), now)


def _period_with_month_name(words: str, now: datetime) -> Period | None:
    day = r"(\d\d?)(?:st|nd|rd|th|\.)?"
    match = re.fullmatch(rf"(?:{day} )?([a-z]+)\.?(?: {day})?(?: (\d{{4}}))?", words)
    if not match or (month := _position(match[2], _MONTHS, shortest=3)) is None:
        return None
    day_number = int(given) if (given := match[1] or match[3]) else None
    is_ahead = (month + 1, day_number or 1) > (now.month, now.day)
    return _period(int(match[4] or now.year - is_ahead), month + 1, day_number)


def _period(year: int, month: int | None = None, day: int | None = None) -> Period:
    start = datetime(year, 1 if month is None else month, 1 if day is None else day)  # noqa: DTZ001
    if day:
        return start, start + timedelta(days=1)
    return start, _add_months(start, 1 if month else 12)


def _relative_time(words: str, now: datetime) -> datetime | None:
    if words == "now":
        return now
    if not (match := _RELATIVE.fullmatch(words)):
        return None
    unit = _position(_ABBREVIATIONS.get(match[3], match[3]), _UNITS, shortest=1 if match[1] else 3)
    count = int(match[1] or 1)
    if match[2] not in (None, "a", "an"):
        count = _NUMBERS.split().index(match[2])
    if unit is None:
        return None
    name = _UNITS.split()[unit]
    if name in ("months", "years"):
        return _add_months(now, -count * (12 if name == "years" else 1))
    return now - timedelta(**{name: count})


def _add_months(time: datetime, months: int) -> datetime:
    year, month = divmod(time.year * 12 + time.month - 1 + months, 12)
    last_day = calendar.monthrange(year, month + 1)[1]
    return time.replace(year=year, month=month + 1, day=min(time.day, last_day))


def _position(word: str, names: str, shortest: int) -> int | None:
    """Which of `names` begins with `word`."""
    found = (i for i, name in enumerate(names.split()) if name.startswith(word))
    return next(found, None) if len(word) >= shortest else None


def iso(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
