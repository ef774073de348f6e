"""Parses and formats sizes, counts and lengths of time."""

import re
from datetime import timedelta

from backtrail.errors import UsageError

_UNITS = ("B", "kB", "MB", "GB", "TB")
_AMOUNT = r"(\d{1,6}(?:[.,]\d{1,2})?) *([a-z]+)[ ,]*(?:and )?"
_SECONDS = {
    name: seconds
    for names, seconds in (
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86400),
        ("w week weeks", 604800),
    )
    for name in names.split()
}
NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_SPELLINGS = (
    (r"^(a )?half (an? )?", "0.5 "),
    (r"^(a )?quarter (of )?(an? )?", "0.25 "),
    (r"^an? ", "1 "),
    *((rf"\b{word}\b", str(number)) for number, word in enumerate(NUMBER_WORDS.split())),
    (r"^(\d+) ([a-z]+ )?and a half ?", r"\1.5 \2"),
    (r"^(\d+) ?[:h] ?(\d\d)$", r"\1h\2m"),
    (r"^[\d.,]+$", r"\g<0>m"),
)
_LONGEST = timedelta(days=3650)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_size(size: float) -> str:
    power = 0
    while round(size / 1000**power, 1) >= 1000 and power < len(_UNITS) - 1:
        power += 1
    return f"{size / 1000**power:.{1 if power else 0}f} {_UNITS[power]}"


def parse_size(text: str) -> int:
    """Read `50GB`, `1.5 TB` or `512 MiB`."""
    found = re.fullmatch(r"(\d{1,9}(?:[.,]\d{1,2})?) *([kmgt])(i?)b?", text.strip().lower())
    if not found or not float(amount := found[1].replace(",", ".")):
        raise UsageError(f"{text!r} is not a size. Try 500MB or 50GB.")
    size = int(float(amount) * (1024 if found[3] else 1000) ** ("kmgt".index(found[2]) + 1))
    return min(size, 2**62)


def parse_duration(text: str) -> timedelta:
    """Read `90m`, `1h30`, `1:30`, `1.5 hours`, `half an hour` and the like. `30` is in minutes."""
    typed = " ".join(text.lower().split()).removeprefix("for ").removesuffix(".")
    for spelling, plain in _SPELLINGS:
        typed = re.sub(spelling, plain, typed)
    amounts = re.findall(_AMOUNT, typed) if re.fullmatch(f"(?:{_AMOUNT})+", typed) else []
    if amounts and all(unit in _SECONDS for _, unit in amounts):
        seconds = sum(float(number.replace(",", ".")) * _SECONDS[unit] for number, unit in amounts)
        if 0 < seconds <= _LONGEST.total_seconds():
            return timedelta(seconds=seconds)
    raise UsageError(f"{text!r} is not a length of time. Try 30m, 2h or 1d.")
