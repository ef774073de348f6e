"""Parses times as people type them, and formats them as commands print them."""

import calendar
import re
from datetime import UTC, datetime, timedelta, tzinfo

from backtrail.errors import UsageError, about_field
from backtrail.ui.amounts import NUMBER_WORDS

Period = tuple[datetime, datetime]  # its first moment, and the first one after it

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_UNITS = "seconds minutes hours days weeks months years"
_ABBREVIATIONS = {"m": "minutes", "hr": "hours", "hrs": "hours", "mins": "minutes"}
_RELATIVE = re.compile(r"(?:(?:last|past) )?(?:(\d{1,6}) ?|([a-z]+) )?([a-z]+)( ago)?")
_CLOCK = re.compile(
    r"(?:(?P<day>.+?) )??(?:at )?(?P<hour>\d\d?)(?=:| ?[ap]\.?m)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d))?)?(?: ?(?P<half>[ap]\.?m\.?))?"
    r"(?: (?P<later_day>[a-z].*))?"
)
_LAST = re.compile(r"last (week|month|year)")
_TICK = timedelta(microseconds=1)


def parse_time(text: str, *, end: bool = False, now: datetime | None = None) -> datetime:
    """The UTC time that `text` names. With `end`, a minute, day or month means its last moment.

    Text without a zone is in the zone of `now`, which is the local one by default.
    """
    zone = now.tzinfo if now else None
    wall_clock = (now or datetime.now().astimezone()).replace(tzinfo=None)
    words = _tidied(text)
    try:
        if end and (last := _LAST.fullmatch(_spaced(words))):
            return _in_utc(_period_around(last[1], wall_clock)[0], zone) - _TICK
        period = _day_or_longer(words, wall_clock) or _time_of_day(words, wall_clock)
        if not period and (moment := _relative_time(_spaced(words), wall_clock)):
            return _in_utc(moment, zone)
        start, after = period or _exact_period(words)
        return _in_utc(after, zone) - _TICK if end else _in_utc(start, zone)
    except (ValueError, OverflowError, OSError):
        raise UsageError(
            f"Cannot read {text!r} as a time. Try 2026-03-14, 'yesterday 15:30' or 'last week'."
        ) from None


def parse_period(
    since: str | None, until: str | None, *, now: datetime | None = None
) -> tuple[datetime | None, datetime | None]:
    """Parse both ends of a period together, so that `1:00` can follow `yesterday 23:00`."""
    with about_field("from"):
        start = None if since is None else parse_time(since, now=now)
    with about_field("to"):
        end = None if until is None else parse_time(until, end=True, now=now)
    if since is None or until is None or start is None or end is None:
        return start, end
    zone, first, second = now.tzinfo if now else None, _tidied(since), _tidied(until)
    clock = _CLOCK.fullmatch(second)
    if clock and not (clock["day"] or clock["later_day"]):
        # From yesterday 23:00 to 1:00: the first such time after the start.
        day = start.astimezone(zone)
        ends = (
            parse_time(f"{day + timedelta(n):%Y-%m-%d} {second}", end=True, now=now) for n in (0, 1)
        )
        has_day = not (begin := _CLOCK.fullmatch(first)) or begin["day"] or begin["later_day"]
        end = next(each for each in ends if each >= start or not has_day)
    elif (last := _LAST.fullmatch(_spaced(first))) and _LAST.fullmatch(_spaced(second)):
        start = _in_utc(
            _period_around(last[1], start.astimezone(zone).replace(tzinfo=None))[0], zone
        )
    elif start >= end - timedelta(seconds=1) and first == second and "day" in first:
        day_start, day_end = _period_around("day", start.astimezone(zone).replace(tzinfo=None))
        start, end = _in_utc(day_start, zone), _in_utc(day_end, zone) - _TICK
    return start, end


def _tidied(text: str) -> str:
    return " ".join(text.strip().strip("\"'“”").lower().replace(",", " ").split())


def _spaced(words: str) -> str:
    return re.sub(r"[-_ ]+", " ", words)


def _day_or_longer(words: str, now: datetime) -> Period | None:
    return _numeric_period(words) or _named_period(_spaced(words), now)


def _time_of_day(words: str, now: datetime) -> Period | None:
    """Parse `15:30`, `yesterday 3 pm` or `9:15 on monday`."""
    clock = _CLOCK.fullmatch(words)
    if not clock:
        return None
    named = clock["day"] or (clock["later_day"] or "today").removeprefix("on ")
    day = _day_or_longer(named, now)
    if day is None and "day" in named and (moment := _relative_time(named, now)):
        day = _period_around("day", moment)
    if day is None or day[1] - day[0] != timedelta(1) or (clock["day"] and clock["later_day"]):
        return None
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if clock["half"] and hour <= 12:
        hour = hour % 12 + (12 if clock["half"].startswith("p") else 0)
    start = day[0].replace(hour=hour, minute=minute, second=second)
    return start, start + timedelta(seconds=1 if clock["second"] else 60)


def _exact_period(words: str) -> Period:
    """Parse an ISO or 14-digit time as its minute or second, or as a moment if finer."""
    start = _exact_time(words)
    has_seconds = re.search(r"[t ]\d\d:\d\d:\d\d|\d{6}z?$", words)
    length = _TICK if re.search(r"\d\.\d", words) else timedelta(seconds=1 if has_seconds else 60)
    return start, start + length


def _period_around(unit: str, now: datetime) -> Period:
    """The day, week, month or year that `now` lies in."""
    today = _period(now.year, now.month, now.day)
    if unit == "week":
        monday = today[0] - timedelta(days=now.weekday())
        return monday, monday + timedelta(weeks=1)
    return today if unit == "day" else _period(now.year, now.month if unit == "month" else None)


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
    if words in ("this week", "this month", "this year"):
        return _period_around(words.removeprefix("this "), now)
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
        count = NUMBER_WORDS.split().index(match[2])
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
    """The index of the first of `names` that begins with `word`."""
    found = (i for i, name in enumerate(names.split()) if name.startswith(word))
    return next(found, None) if len(word) >= shortest else None


def iso(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
