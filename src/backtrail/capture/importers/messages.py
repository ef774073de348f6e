"""Parses the HTTP messages and dates in crawlers' files, and tolerates their usual faults."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from backtrail.store.digests import digest_of_request
from backtrail.store.exchange import MAX_REQUEST_START, Headers

# Tools write the calendar's first or last day for no date, and sums with those overflow.
_YEARS = range(1969, 3000)
_MAX_HEAD_BYTES = 2**19
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_STATUS_LINE = re.compile(rb"\s{0,8}(?i:HTTP)/?([\d.]*) +(\d{1,3})\b")
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,8})[ \t]*(?:;[^\r\n]{0,200})?\r?\n")
_LINE_END = re.compile(rb"\r?\n|\r?\Z")


class Response(NamedTuple):
    status: int
    protocol: str
    headers: Headers
    body: bytes


class Request(NamedTuple):
    method: str
    headers: Headers
    digest: str
    start: bytes = b""  # of its body


def parse_response(block: bytes) -> Response | None:
    """Parse an HTTP response. None if `block` does not start with a status line."""
    if not (line := _STATUS_LINE.match(block)):
        return None
    headers, body = _split(block)
    for _ in range(8):  # interim responses, such as 100 Continue
        if not (line[2].startswith(b"10") and (final := _STATUS_LINE.match(body))):
            break
        line, (headers, body) = final, _split(body)
    return Response(int(line[2]), protocol_name(line[1].decode()), *_as_sent(headers, body))


def parse_request(block: bytes, key: bytes) -> Request:
    method = re.match(rb"\s*([\w-]{1,40}) ", block)
    headers, body = _split(block)
    _, body = _as_sent(headers, body)
    digest, start = digest_of_request(key, body), body[:MAX_REQUEST_START]
    return Request(method[1].decode() if method else "GET", headers, digest, start)


def protocol_name(version: str) -> str:
    """The WARC-Protocol name for a version such as `1.1`, `HTTP/2.0` or `h3`."""
    number = version.lower().removeprefix("http/").removeprefix("h")
    if number in ("0.9", "1.0", "1.1"):
        return f"http/{number}"
    return f"h{number[0]}" if number.startswith(("2", "3")) else ""


def parse_date(text: str) -> datetime:
    """Parse a date in ISO 8601 or as 14 digits. Raises ValueError."""
    iso = re.sub(r"^(\d{8})(\d{6})$", r"\1T\2", text.strip())
    return checked_time(datetime.fromisoformat(iso))


def checked_time(time: datetime) -> datetime:
    """A time in UTC, which is assumed without a zone.

    Raises ValueError for a year such as 1 or 9999.
    """
    if time.year not in _YEARS:
        raise ValueError(time)
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _split(block: bytes) -> tuple[Headers, bytes]:
    block = block.lstrip()
    end = _END_OF_HEAD.search(block, 0, _MAX_HEAD_BYTES)
    head, body = (block[: end.start()], block[end.end() :]) if end else (block, b"")
    unfolded = re.sub(r"\r?\n[ \t]+", " ", head[:_MAX_HEAD_BYTES].decode("latin-1"))
    fields = Headers.parse(line.rstrip("\r") for line in unfolded.split("\n")[1:])
    return fields.without(""), body  # HTTP/2's pseudo-headers parse as nameless


def _as_sent(headers: Headers, body: bytes) -> tuple[Headers, bytes]:
    """Undo the transfer encoding. A compression named there becomes a content encoding."""
    codings = re.findall(r"[\w-]+", headers.get("transfer-encoding").lower())
    if "chunked" in codings:
        body = _unchunked(body)
    compressions = [("Content-Encoding", c) for c in codings if c not in ("chunked", "identity")]
    return Headers((*headers.without("transfer-encoding"), *compressions)), body


def _unchunked(body: bytes) -> bytes:
    """Join a chunked body, even a cut-off one. One that is not really chunked stays as it is."""
    joined, at, chunks = bytearray(), 0, 0
    while size_line := _CHUNK_SIZE.match(body, at):
        start, size = size_line.end(), int(size_line[1], 16)
        if size == 0:
            return bytes(joined) if chunks or not body[start:].strip() else body
        joined += body[start : start + size]
        if start + size > len(body):  # cut off, unless a text merely starts with a number
            return bytes(joined) if chunks or size_line[0].endswith(b"\r\n") else body
        if not (line_end := _LINE_END.match(body, start + size)):
            return bytes(joined) + body[start + size :] if chunks else body
        at, chunks = line_end.end(), chunks + 1
    return bytes(joined) if chunks else body
