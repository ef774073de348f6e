"""Turns captures into WARC records that stand on their own, and that other tools can replay."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from zlib_ng import zlib_ng

from backtrail.errors import DamageError, DerivedDamageError, LimitError, NotArchivedError
from backtrail.export.cdx import CdxEntry, body_as_query
from backtrail.ingest.annotations import STAR_URN, Star, encode_star
from backtrail.store import warc
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_body
from backtrail.store.entries import Capture
from backtrail.store.exchange import Exchange, Reference

_MIN_SHARED_BYTES = 1024  # a smaller payload is cheaper to repeat than to point at
_COMMON_ENCODINGS = ("", "identity", "gzip", "br")


@dataclass(slots=True)
class Contents:
    """What goes into an export."""

    captures: Sequence[Capture]
    cleaned: Callable[[Capture, Exchange], Exchange] = lambda _, exchange: exchange
    request_bodies: Mapping[str, bytes] = field(default_factory=dict)  # by request digest
    stars: Iterable[Star] = ()
    damaged: list[str] = field(default_factory=list)  # what is left out, filled in as it is met
    owners: Mapping[str, str] = field(default_factory=dict)  # of what an absent visit loaded


@dataclass(frozen=True, slots=True)
class ExportRecord:
    """An encoded WARC record, or a response with its request, and its index entry."""

    members: list[bytes]  # of gzip. The entry points at the first.
    entry: CdxEntry | None = None
    page: Capture | None = None  # the visit that other tools can open here
    is_capture: bool = False


def records_of(archive: Archive, contents: Contents) -> Iterator[ExportRecord]:
    """An export's records, without those that are damaged or were forgotten meanwhile."""
    payloads = _PayloadDeduplicator()
    for capture in contents.captures:
        with suppress(NotArchivedError), _noting_damage(capture, contents.damaged):
            exchange = contents.cleaned(capture, archive.read(capture.id))
            if owner := contents.owners.get(capture.id):
                exchange = replace(exchange, visit=owner)
            if exchange.event:
                yield ExportRecord([warc.encode(exchange)], CdxEntry.of(capture), is_capture=True)
            else:
                body = contents.request_bodies.get(capture.request_digest, b"")
                yield _http_record(capture, payloads.shared(_with_common_encoding(exchange)), body)
            if capture.is_visit and capture.kind == "snapshot":
                yield _snapshot_as_page(archive, capture)
    yield from map(_star, contents.stars)


@contextmanager
def _noting_damage(capture: Capture, damaged: list[str]) -> Iterator[None]:
    try:
        yield
    except DerivedDamageError:
        raise
    except DamageError as error:
        damaged.append(f"Left out {capture.url}: {error}")


class _PayloadDeduplicator:
    """Turns repeated payloads into revisits, each of an earlier record of this export."""

    def __init__(self) -> None:
        self._written: dict[str, Reference] = {}

    def shared(self, exchange: Exchange) -> Exchange:
        # ReplayWeb.page finds an original as a GET, by its address and its second.
        if len(exchange.body) < _MIN_SHARED_BYTES or exchange.truncated or exchange.method != "GET":
            return exchange
        digest = exchange.body_digest
        own = Reference(digest, warc.record_id(exchange.id), exchange.url, exchange.time)
        original = self._written.setdefault(digest, own)
        if (original.url, _second(original.time)) == (own.url, _second(own.time)):
            return exchange
        return replace(exchange, body=b"", revisit_of=original)


def _with_common_encoding(exchange: Exchange) -> Exchange:
    """The exchange with gzip in place of an encoding that other tools lack, such as zstd."""
    headers = exchange.response_headers
    encoding = ",".join(value for name, value in headers if name.lower() == "content-encoding")
    if encoding in _COMMON_ENCODINGS or exchange.status == 206:
        return exchange
    try:
        decoded = decoded_body(exchange)
    except LimitError:
        return exchange
    if decoded == exchange.body:
        return exchange
    body = zlib_ng.compress(decoded, 6, warc.GZIP_WBITS)
    headers = headers.replacing("Content-Encoding", "gzip")
    headers = headers.replacing("Content-Length", str(len(body)))
    headers = headers.replacing("X-Orig-Content-Encoding", encoding)
    return replace(exchange, body=body, response_headers=headers)


def _http_record(capture: Capture, exchange: Exchange, request_body: bytes) -> ExportRecord:
    """The response and request records of an HTTP exchange, with their index entry."""
    entry, original = CdxEntry.of(capture), exchange.revisit_of
    entry.fields["digest"] = original.digest if original else exchange.body_digest
    if original:
        entry.fields["mime"] = "warc/revisit"
    if request_body:
        headers = exchange.request_headers.replacing("Content-Length", str(len(request_body)))
        exchange = replace(exchange, request_headers=headers)
        entry.fields["requestBody"] = body_as_query(headers.get("content-type"), request_body)
    members = warc.encode_pair(exchange, request_body)
    return ExportRecord(members, entry, capture if capture.is_visit else None, is_capture=True)


def _snapshot_as_page(archive: Archive, visit: Capture) -> ExportRecord:
    """A record for a page known only from snapshots: the last one, at the page's address."""
    snapshot = archive.read(archive.catalog.events(visit.id, "snapshot")[-1].id)
    url = visit.url.partition("#")[0]
    fields = _fields("resource", visit.id, url, visit.time) | {
        "Content-Type": snapshot.response_headers.get("content-type"),
        "WARC-Payload-Digest": snapshot.body_digest,
        warc.COPY_OF: warc.record_id(snapshot.id),
    }
    indexed = {"mime": snapshot.media_type, "status": "200", "digest": snapshot.body_digest}
    member = warc.encode_record(fields, snapshot.body)
    return ExportRecord([member], CdxEntry(url, visit.time, indexed), visit)


def _star(star: Star) -> ExportRecord:
    fields = _fields("metadata", star.visit_id, STAR_URN + star.url, star.starred) | {
        "WARC-Refers-To": warc.record_id(star.visit_id),
        "Content-Type": "application/json",
    }
    return ExportRecord([warc.encode_record(fields, encode_star(star))])


def _fields(kind: str, visit_id: str, url: str, time: datetime) -> dict[str, str]:
    return {
        "WARC-Type": kind,
        "WARC-Record-ID": warc.record_id(uuid.uuid5(uuid.UUID(visit_id), kind).hex),
        "WARC-Date": time.isoformat().replace("+00:00", "Z"),
        "WARC-Target-URI": url,
    }


def _second(time: datetime | None) -> datetime | None:
    return time and time.replace(microsecond=0)
