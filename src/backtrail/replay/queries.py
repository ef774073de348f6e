"""Compares a requested query string with a recorded one, ignoring cache busters and the like."""

import re
from datetime import datetime
from urllib.parse import parse_qsl

_INCIDENTAL_NAME = re.compile(
    r"_+|_?(t|ts|time|timestamp|now|cb|r|rnd|rand|random|nonce|ver|version|rev|callback|jsonp)"
    r"|.*(cache|bust).*"
    r"|w|h|width|height|dpr|quality|resize|fit|tz|time_?zone",  # the window's size and place
    re.IGNORECASE,
)
_CLOCK_OR_FRACTION = re.compile(r"[12]\d{9}(\d{3})?(\.\d+)?|0\.\d{6,}")
_CLOCK = re.compile(r"(?<!\d)(\d{10})(?:\d{3})?(?!\d)")  # in seconds or milliseconds
_CLOCK_SLACK_SECONDS = 600
_TOKEN = re.compile(r"(?=.*\d)[\w.-]{6,}", re.ASCII)
_NAMES_A_THING = re.compile(
    r"(.*[_-])?(?i:ids?|q|query|search|page|cursor|offset|url|src|file|name|key|sku|date)|.*Ids?"
)


def query_distance(wanted: str, recorded: str, time: datetime, *, same_load: bool) -> int | None:
    """How many parameters of two addresses differ, or None if one that matters does.

    `time` is the visit's. A random-looking value may be a cache buster or may name another thing,
    so it is passed over only if `recorded` was fetched by the very page load that now asks.
    """
    different = _parameters(wanted, time) ^ _parameters(recorded, time)
    if all(_is_incidental(name, value, same_load) for name, value in different):
        return len({name for name, _ in different})
    return None


def _parameters(url: str, time: datetime) -> set[tuple[str, str]]:
    query = url.partition("#")[0].partition("?")[2]
    return {
        (name, value if _NAMES_A_THING.fullmatch(name) else _with_times_equalised(value, time))
        for name, value in parse_qsl(query, keep_blank_values=True, errors="surrogateescape")
    }


def _with_times_equalised(value: str, time: datetime) -> str:
    """Replace timestamps near `time` with one value, even inside JSON or a longer name."""
    now = int(time.timestamp())
    return _CLOCK.sub(
        lambda clock: str(now) if abs(int(clock[1]) - now) < _CLOCK_SLACK_SECONDS else clock[0],
        value,
    )


def _is_incidental(name: str, value: str, same_load: bool) -> bool:
    if _INCIDENTAL_NAME.fullmatch(name) or value in ("http", "https"):
        return True
    if _NAMES_A_THING.fullmatch(name):
        return False
    value = value or name  # as in "?1700000000"
    return bool(_CLOCK_OR_FRACTION.fullmatch(value) or (same_load and _TOKEN.fullmatch(value)))
