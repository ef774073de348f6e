"""Values as SQL takes them. Times are microseconds since 1970."""

import json
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

# For lists of any length. Its parameter is `listed(values)`.
IN_LIST = "IN (SELECT value FROM json_each(?))"
# Keeps a sorted subquery apart, so that only as many of its rows are joined as are asked for.
SORTED_FIRST = "LIMIT -1"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_MICROSECOND = timedelta(microseconds=1)

SECOND = 1_000_000

EARLIEST, LATEST = -(2**62), 2**62


def listed(values: Iterable[str | int]) -> str:
    """Values as a JSON array, which is the parameter of `IN_LIST`."""
    return json.dumps(list(values))


def to_micros(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def time_range(since: datetime | None, until: datetime | None) -> tuple[int, int]:
    """Bounds for BETWEEN. Either end may be open."""
    return to_micros(since) if since else EARLIEST, to_micros(until) if until else LATEST


def prefix_range(prefix: str) -> tuple[str, str]:
    """Bounds for BETWEEN that select the keys starting with `prefix`, by index."""
    return prefix, prefix + "\U0010ffff"


def reversed_host(host: str) -> str:
    """A host's name reversed, so that its subdomains sort under it as a prefix."""
    return f".{host}"[::-1]


def key_ranges(page: str) -> list[tuple[str, str]]:
    """Bounds for BETWEEN that select the keys of a page key's path, by any scheme and query."""
    path = re.split("[?#]", page)[0]
    starts = (f"{scheme}://{path}" for scheme in ("http", "https"))
    return [bounds for start in starts for bounds in ((start, start), prefix_range(f"{start}?"))]
