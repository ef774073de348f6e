"""The version of an event's body in JSON, which is its first key. Without one it has version 1."""

import re
from dataclasses import replace

from backtrail.errors import NewerFormatError
from backtrail.store.exchange import Exchange

VERSION = 1

_START = re.compile(rb'\s*\{\s*(?:"version"\s*:\s*(?P<version>\d{1,9})|(?P<end>\}))?')


def versioned(exchange: Exchange) -> Exchange:
    """The exchange with a version put first in its body, if it is a JSON event without one."""
    start = _start_of(exchange)
    if start is None or start["version"]:
        return exchange
    rest = b"}" if start["end"] else b", " + exchange.body[start.end() :]
    return replace(exchange, body=b'{"version": %d%b' % (VERSION, rest))


def refuse_newer(exchange: Exchange) -> None:
    """Raise for an event that a later release wrote, as imports and sync can bring."""
    if (start := _start_of(exchange)) and (found := int(start["version"] or 1)) > VERSION:
        raise NewerFormatError.of(f"An event about {exchange.url}", found)


def _start_of(exchange: Exchange) -> re.Match[bytes] | None:
    is_json = exchange.event and exchange.media_type == "application/json"
    return _START.match(exchange.body) if is_json else None
