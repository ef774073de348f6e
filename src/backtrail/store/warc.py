"""Backtrail's own WARC 1.1 records.

An exchange is a response or revisit, then its request. An event is one resource record, addressed
`urn:<kind>:<url>` so that other tools do not replay it as the page.
"""

import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from http.client import responses
from importlib.metadata import version
from urllib.parse import urlsplit

from zlib_ng import zlib_ng

from backtrail.errors import NewerFormatError
from backtrail.store.digests import labelled_digest
from backtrail.store.exchange import Event, Exchange, Headers, Reference, Source

FORMAT = 1
GZIP_MAGIC, GZIP_WBITS = b"\x1f\x8b\x08", 31
COPY_OF = "Backtrail-Copy-Of"  # marks what an export repeats for other tools' sake
RECORD_END = b"\r\n\r\n"

_PROFILES = "http://netpreserve.org/warc/1.1/revisit/"
_ALREADY_COMPRESSED = re.compile(r"image/(?!svg|bmp|x-icon)|video/|audio/|font/woff|.*zip")
_LINE_BREAKS = re.compile(r"[\r\n]+")


@dataclass(frozen=True, slots=True)
class Record:
    fields: Headers
    block: bytes

    @property
    def type(self) -> str:
        return self.fields.get("WARC-Type")


def encode_warcinfo(more: Mapping[str, str] = {}) -> bytes:
    """The record that opens a file and gives its format."""
    about = f"software: Backtrail {version('backtrail')}\r\nformat: WARC File Format 1.1\r\n"
    about += "".join(f"{name}: {value}\r\n" for name, value in more.items())
    fields = {
        "WARC-Type": "warcinfo",
        "WARC-Record-ID": record_id(uuid.uuid4().hex),
        "WARC-Date": _date(datetime.now(UTC)),
        "Content-Type": "application/warc-fields",
        "Backtrail-Format": str(FORMAT),
    }
    return encode_record(fields, about.encode())


def refuse_newer(warcinfo: Record, name: str) -> None:
    """Raise if a file's `warcinfo` record gives a later format than this release reads."""
    found = warcinfo.fields.get("Backtrail-Format")
    if found.isdecimal() and int(found) > FORMAT:
        raise NewerFormatError.of(name, int(found))


def encode_pair(exchange: Exchange, request_body: bytes) -> list[bytes]:
    """The gzip members of a response and its request. Only exports have a request's body."""
    return [_encode_response(exchange), _encode_request(exchange, request_body)]


def encode(exchange: Exchange) -> bytes:
    """The gzip members for an exchange that has its id."""
    if exchange.event:
        return _encode_event(exchange, exchange.event)
    return _encode_response(exchange) + _encode_request(exchange)


def decode(response: Record, request: Record | None = None) -> Exchange:
    """Rebuild the exchange from the records that `encode` wrote."""
    if request is None:
        return _decode_event(response)
    fields = response.fields
    status_line, response_headers, body = _split_message(response.block)
    request_line, request_headers, _ = _split_message(request.block)
    return Exchange(
        id=_capture_id(fields.get("WARC-Record-ID")),
        url=fields.get("WARC-Target-URI"),
        time=datetime.fromisoformat(fields.get("WARC-Date")),
        status=int(status_line.split()[1]) if status_line else 0,
        response_headers=response_headers,
        body=body,
        method=request_line.partition(" ")[0],
        request_headers=request_headers,
        request_digest=fields.get("Backtrail-Request-Digest"),
        source=Source(fields.get("Backtrail-Source")),
        is_signed_in=fields.get("Backtrail-Signed-In") == "true",
        ip=fields.get("WARC-IP-Address"),
        protocol=fields.get("WARC-Protocol"),
        truncated=fields.get("WARC-Truncated"),
        revisit_of=_decode_reference(fields) if response.type == "revisit" else None,
        aliases=tuple(fields.get("Backtrail-Aliases").split()),
        visit=_visit_id(fields),
        is_visit=_is_visit(fields),
        frames=tuple(fields.get("Backtrail-Frames").split()),
    )


def record_id(capture_id: str) -> str:
    digits = capture_id
    return f"<urn:uuid:{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}>"


def identifying_lines(capture_id: str, url: str, time: datetime, kind: str) -> list[bytes]:
    """For each record that `encode` makes of an exchange, lines of its head that no other has."""
    own, target = record_id(capture_id), f"urn:{kind}:{url}" if kind else url
    place = f"WARC-Date: {_date(time)}\r\nWARC-Target-URI: {target}\r\n"
    first = f"\r\nWARC-Record-ID: {own}\r\n{place}".encode()
    return [first] if kind else [first, f"{place}WARC-Concurrent-To: {own}\r\n".encode()]


def _capture_id(field: str) -> str:
    return uuid.UUID(field.strip("<>")).hex


def _visit_id(fields: Headers) -> str:
    field = fields.get("Backtrail-Visit")
    return field and _capture_id(field)


def _is_visit(fields: Headers) -> bool:
    return fields.get("Backtrail-Visit") == fields.get("WARC-Record-ID")


def _encode_event(exchange: Exchange, event: Event) -> bytes:
    fields = {
        "WARC-Type": "resource",
        "WARC-Record-ID": record_id(exchange.id),
        "WARC-Date": _date(exchange.time),
        "WARC-Target-URI": f"urn:{event.kind}:{exchange.url}",
        "WARC-Concurrent-To": event.about and record_id(event.about),
        "Content-Type": exchange.response_headers.get("content-type"),
        "Backtrail-Source": exchange.source,
        "Backtrail-Signed-In": "true" if exchange.is_signed_in else "",
        "Backtrail-Visit": exchange.visit and record_id(exchange.visit),
        "Backtrail-Frames": " ".join(exchange.frames),
        "Backtrail-Also-About": event.also_about and record_id(event.also_about),
        "Backtrail-Referrer": exchange.request_headers.get("referer"),
    }
    return encode_record(fields, exchange.body)


def _decode_event(record: Record) -> Exchange:
    fields = record.fields
    _, kind, url = fields.get("WARC-Target-URI").split(":", 2)
    about, also_about = fields.get("WARC-Concurrent-To"), fields.get("Backtrail-Also-About")
    referrer = fields.get("Backtrail-Referrer")
    return Exchange(
        id=_capture_id(fields.get("WARC-Record-ID")),
        url=url,
        time=datetime.fromisoformat(fields.get("WARC-Date")),
        response_headers=Headers([("Content-Type", fields.get("Content-Type"))]),
        request_headers=Headers([("Referer", referrer)] if referrer else []),
        body=record.block,
        source=Source(fields.get("Backtrail-Source")),
        is_signed_in=fields.get("Backtrail-Signed-In") == "true",
        event=Event(kind, about and _capture_id(about), also_about and _capture_id(also_about)),
        visit=_visit_id(fields),
        is_visit=_is_visit(fields),
        frames=tuple(fields.get("Backtrail-Frames").split()),
    )


def _encode_response(exchange: Exchange) -> bytes:
    fields = {
        "WARC-Type": "revisit" if exchange.revisit_of else "response",
        "WARC-Record-ID": record_id(exchange.id),
        "WARC-Date": _date(exchange.time),
        "WARC-Target-URI": exchange.url,
        "WARC-IP-Address": exchange.ip,
        "WARC-Protocol": exchange.protocol,
        "WARC-Truncated": exchange.truncated,
        "Content-Type": "application/http; msgtype=response" if exchange.status else "",
        "Backtrail-Source": exchange.source,
        "Backtrail-Signed-In": "true" if exchange.is_signed_in else "",
        "Backtrail-Visit": exchange.visit and record_id(exchange.visit),
        "Backtrail-Frames": " ".join(exchange.frames),
        "Backtrail-Request-Digest": exchange.request_digest,
        "Backtrail-Aliases": " ".join(exchange.aliases),
    }
    if original := exchange.revisit_of:
        unmodified = exchange.status == 304 or not original.digest
        profile = "server-not-modified" if unmodified else "identical-payload-digest"
        fields |= {
            "WARC-Profile": _PROFILES + profile,
            "WARC-Payload-Digest": original.digest,
            "WARC-Refers-To": original.record_id,
            "WARC-Refers-To-Target-URI": original.url,
            "WARC-Refers-To-Date": _date(original.time) if original.time else "",
        }
    else:
        fields["WARC-Payload-Digest"] = exchange.body_digest
    # Always HTTP/1.1, which every reader parses; WARC-Protocol has the truth.
    status_line = f"HTTP/1.1 {exchange.status} {responses.get(exchange.status, 'Unknown')}"
    head = _message_head(status_line, exchange.response_headers) if exchange.status else b""
    is_compressed = len(exchange.body) > 4096 and (
        exchange.response_headers.get("content-encoding")
        or _ALREADY_COMPRESSED.match(exchange.media_type)
    )
    return encode_record(fields, head + exchange.body, level=0 if is_compressed else 3)


def _encode_request(exchange: Exchange, body: bytes = b"") -> bytes:
    fields = {
        "WARC-Type": "request",
        "WARC-Record-ID": record_id(uuid.uuid5(uuid.UUID(exchange.id), "request").hex),
        "WARC-Date": _date(exchange.time),
        "WARC-Target-URI": exchange.url,
        "WARC-Concurrent-To": record_id(exchange.id),
        "Content-Type": "application/http; msgtype=request",
    }
    parts = urlsplit(exchange.url)
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    head = _message_head(f"{exchange.method} {target} HTTP/1.1", exchange.request_headers)
    return encode_record(fields, head + body)


def _decode_reference(fields: Headers) -> Reference:
    date = fields.get("WARC-Refers-To-Date")
    return Reference(
        digest=fields.get("WARC-Payload-Digest"),
        record_id=fields.get("WARC-Refers-To"),
        url=fields.get("WARC-Refers-To-Target-URI"),
        time=datetime.fromisoformat(date) if date else None,
    )


def encode_record(fields: dict[str, str], block: bytes, level: int = 3) -> bytes:
    """The gzip member for one record. Empty fields are left out."""
    fields |= {"WARC-Block-Digest": labelled_digest(block), "Content-Length": str(len(block))}
    head = _lines(["WARC/1.1", *(f"{name}: {value}" for name, value in fields.items() if value)])
    record = b"".join((head.encode(errors="replace"), block, RECORD_END))
    return zlib_ng.compress(record, level, GZIP_WBITS)


def _message_head(first_line: str, headers: Headers) -> bytes:
    head = _lines([first_line, *(f"{name}: {value}" for name, value in headers)])
    return head.encode("latin-1", errors="replace")


def _lines(lines: list[str]) -> str:
    # A line break inside a value would let a page write fields of its own.
    if "\r" in (joined := "".join(lines)) or "\n" in joined:
        lines = [_LINE_BREAKS.sub(" ", line) for line in lines]
    return "\r\n".join(lines) + "\r\n\r\n"


def _split_message(block: bytes) -> tuple[str, Headers, bytes]:
    head, _, body = block.partition(b"\r\n\r\n")
    first_line, *lines = head.decode("latin-1").split("\r\n")
    return first_line, Headers.parse(lines), body


def _date(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")
