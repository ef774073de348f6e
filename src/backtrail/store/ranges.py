"""Joins the parts of a file that a browser fetched in ranges, as PDF viewers do."""

import re
from collections.abc import Iterable
from dataclasses import replace

from backtrail.store.database import Database
from backtrail.store.exchange import MAX_BODY_BYTES, Exchange
from backtrail.store.sql import SECOND

_CONTENT_RANGE = re.compile(r"bytes[ =](\d{1,15})-\d+/(\d{1,15})")
_ONE_READING = 3600 * SECOND


def part_of(exchange: Exchange) -> tuple[int, int] | None:
    """Where the body starts and how long the whole is, if it is only a part."""
    headers = exchange.response_headers
    if exchange.status == 206 and (found := _CONTENT_RANGE.match(headers.get("content-range"))):
        return int(found[1]), int(found[2])
    length = headers.get("content-length")
    if exchange.status == 200 and exchange.truncated and re.fullmatch(r"[0-9]{1,15}", length):
        return 0, int(length)
    return None


def parts_completed_by(database: Database, capture_id: str) -> list[str]:
    """The parts that, now that this one is here, first cover a whole file; else nothing."""
    parts = database.rows(
        """SELECT part.id, part.range_start, part.size, part.range_total
           FROM captures AS new JOIN captures AS part USING (key, etag, range_total)
           WHERE new.id = :id AND new.range_total <= :limit AND part.original IS NOT NULL
             AND abs(part.time - new.time) < :reading AND NOT EXISTS (
                 SELECT 1 FROM captures WHERE key = new.key AND status = 200 AND NOT truncated
                 AND size = new.range_total AND abs(time - new.time) < :reading
             )
           ORDER BY part.range_start, part.size DESC""",
        {"id": capture_id, "limit": MAX_BODY_BYTES, "reading": _ONE_READING},
    )
    covered, needed = 0, []
    for part_id, start, size, total in parts:
        if start <= covered < start + size:
            covered = start + size
            needed.append(part_id)
            if covered >= total:
                return needed
    return []


def assemble(parts: Iterable[Exchange]) -> Exchange:
    """The whole response, from parts in order of their start."""
    first, *others = parts
    body = bytearray(first.body)
    for part in others:
        start, _ = part_of(part) or (0, 0)
        body[start:] = part.body
    headers = first.response_headers.without("content-range")
    return replace(
        first,
        id="",
        is_visit=False,
        aliases=(),
        status=200,
        truncated="",
        body=bytes(body),
        request_headers=first.request_headers.without("range", "if-range"),
        response_headers=headers.replacing("Content-Length", str(len(body))),
    )
