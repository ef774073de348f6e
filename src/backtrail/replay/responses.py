"""Prepares recorded responses to be sent again: decoding, safe headers and ranges."""

import re
from dataclasses import replace
from datetime import timedelta

from starlette.responses import Response

from backtrail.errors import NotArchivedError
from backtrail.ingest.secrets.script_flags import noted_flags
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_body
from backtrail.store.entries import Capture, Visit
from backtrail.store.exchange import Exchange, Headers
from backtrail.store.ranges import part_of

_WIRE_HEADERS = ("content-encoding", "content-length", "content-range", "transfer-encoding")
# Many standard headers instruct the browser, so only these and a site's own are passed on.
_HARMLESS_HEADER = re.compile(
    r"content-(type|language)|date|last-modified|access-control-expose-headers"
    r"|x-(?!frame-|xss-|dns-|content-security-|webkit-|ua-)[a-z0-9-]+"
)
_SENDABLE = re.compile(r"[\t -~\x80-\xff]{1,8000}")
_SAME_LOAD = timedelta(minutes=10)
_RANGE = re.compile(r"bytes=(\d{0,15})-(\d{0,15})")


def recorded_response(archive: Archive, capture: Capture) -> Exchange:
    """A capture's exchange, with its body decoded.

    A file's first range is given as the whole file, marked as truncated.
    """
    exchange = archive.read(capture.id)
    if exchange.status == 206:
        start, _ = part_of(exchange) or (0, 0)
        if start:
            raise NotArchivedError("Only a part of this file is archived.")
        exchange = replace(exchange, status=200, truncated="unspecified")
    length = exchange.response_headers.get("content-length")
    if exchange.body.endswith(b"\r\n") and length == str(len(exchange.body) - 2):
        exchange = replace(exchange, body=exchange.body[:-2])  # some tools count the record's end
    headers = exchange.response_headers.without(*_WIRE_HEADERS)
    return replace(exchange, body=decoded_body(exchange), response_headers=headers)


def stand_in_cookies(exchange: Exchange, visit: Visit) -> Headers:
    """`Set-Cookie` headers for the cookies that the page's scripts found in this visit."""
    flags = noted_flags(exchange) if abs(exchange.time - visit.time) < _SAME_LOAD else ()
    return Headers(("Set-Cookie", f"{flag}; Path=/") for flag in flags)


def harmless_headers(recorded: Headers) -> dict[str, str]:
    fields = ((name.lower(), value.strip()) for name, value in recorded)
    return {
        name: value
        for name, value in fields
        if _HARMLESS_HEADER.fullmatch(name) and _SENDABLE.fullmatch(value)
    }


def stored_range(archive: Archive, capture: Capture, wanted: str) -> tuple[Exchange, str] | None:
    """Answer a Range header from a file stored in parts: one part, and its Content-Range."""
    bounds = _RANGE.fullmatch(wanted)
    if capture.status != 206 or not (bounds and bounds[1]):
        return None
    start = int(bounds[1])
    if (part_id := archive.catalog.part_holding(capture.id, start)) is None:
        return None
    part = archive.read(part_id)
    offset, total = part_of(part) or (0, 0)
    body = part.body[start - offset : max(int(bounds[2] or total), start) + 1 - offset]
    return replace(part, body=body), f"bytes {start}-{start + len(body) - 1}/{total}"


def range_response(body: bytes, status: int, headers: dict[str, str], wanted: str) -> Response:
    """The response with as much of `body` as the Range header `wanted` asks for."""
    if status != 200:
        return Response(b"" if status in (204, 205) else body, status, headers)
    headers = headers | {"Accept-Ranges": "bytes"}
    bounds = _RANGE.fullmatch(wanted)
    if not bounds or not any(bounds.groups()):
        return Response(body, 200, headers)
    first, last = bounds.groups()
    start = int(first) if first else max(len(body) - int(last), 0)
    end = min(int(last) + 1, len(body)) if first and last else len(body)
    if start >= end:
        return Response(b"", 416, headers | {"Content-Range": f"bytes */{len(body)}"})
    headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(body)}"
    return Response(body[start:end], 206, headers)
