"""Sizes and counts as people write them."""

import re

from backtrail.errors import UsageError

_UNITS = ("B", "kB", "MB", "GB", "TB")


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
