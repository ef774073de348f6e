"""Turns the records of a WARC or ARC file into exchanges."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from backtrail.capture.importers.items import Items, Skipped, Starred
from backtrail.capture.importers.messages import (
    Request,
    Response,
    checked_time,
    parse_date,
    parse_request,
    parse_response,
)
from backtrail.capture.importers.saved import MADE_UP_ORIGIN
from backtrail.ingest.annotations import STAR_URN, decode_star
from backtrail.page.urls import resolve
from backtrail.store import warc
from backtrail.store.exchange import MAX_BODY_BYTES, Exchange, Headers, Reference, Source
from backtrail.store.problem import TRUNCATED, Problem
from backtrail.store.warc_reader import Found

# A request may come before or after its response, and parallel crawlers put others in between.
_WINDOW_RECORDS = 256
_WINDOW_BYTES = 16 * 2**20
_MAX_WAITING_REQUESTS = 4096
_NO_REQUEST = Request("GET", Headers(), "")


@dataclass(frozen=True, slots=True)
class _Waiting:
    """A request or response record that waits to be paired with the other."""

    position: int
    url: str
    id: str
    partners: frozenset[str]

    def is_linked_to(self, other: "_Waiting") -> bool:
        return self.id in other.partners or other.id in self.partners


class _Window:
    """Holds the latest records back, to pair each response with its request."""

    def __init__(self, key: bytes) -> None:
        self._key = key
        self.responses: deque[tuple[_Waiting, Found]] = deque()
        self._bytes = self._position = 0
        self._requests: dict[_Waiting, Request] = {}

    @property
    def is_full(self) -> bool:
        count = len(self.responses)
        return count > _WINDOW_RECORDS or (count > 1 and self._bytes > _WINDOW_BYTES)

    def add(self, found: Found, url: str) -> None:
        fields = found.record.fields
        partners = frozenset(v for name, v in fields if name.lower() == "warc-concurrent-to")
        self._position += 1
        waiting = _Waiting(self._position, url, fields.get("WARC-Record-ID"), partners)
        if _type_of(found) == "request":
            self._requests[waiting] = parse_request(found.record.block, self._key)
            if len(self._requests) > _MAX_WAITING_REQUESTS:
                del self._requests[next(iter(self._requests))]
        else:
            self.responses.append((waiting, found))
            self._bytes += len(found.record.block)

    def pop(self) -> tuple[Found, str, Request]:
        """The oldest response, its address and its request."""
        response, found = self.responses.popleft()
        self._bytes -= len(found.record.block)
        if _event_address(found):  # it has no request, and must not take its page's
            return found, response.url, _NO_REQUEST
        candidates = [request for request in self._requests if request.url == response.url]
        linked = [request for request in candidates if request.is_linked_to(response)]
        # Some tools link to records that do not exist; then the nearest free request is the one.
        for request in linked or sorted(
            candidates, key=lambda r: abs(r.position - response.position)
        ):
            if linked or not any(request.is_linked_to(other) for other, _ in self.responses):
                return found, response.url, self._requests.pop(request)
        return found, response.url, _NO_REQUEST


def exchanges_of(records: Iterable[Found | Problem], name: str, key: bytes) -> Items:
    window = _Window(key)
    try:
        for found in records:
            if isinstance(found, Problem):
                yield found
            elif _type_of(found) == "warcinfo":
                warc.refuse_newer(found.record, "It")
            elif found.record.fields.get(warc.COPY_OF):
                continue
            elif found.record.fields.get("WARC-Target-URI").startswith(STAR_URN):
                yield from _drain(window, name)  # its visit must be there first
                yield _starred(found, name)
            elif _type_of(found) in ("request", "response", "revisit", "resource") and (
                url := _event_address(found) or _address(found.record.fields.get("WARC-Target-URI"))
            ):
                window.add(found, url)
                while window.is_full:
                    yield from _convert(*window.pop(), name)
            elif _type_of(found) != "request":
                yield Skipped("a crawler's log, look-up or other metadata")
    except Exception:  # whatever ends the reading, what was read before is good
        yield from _drain(window, name)
        raise
    yield from _drain(window, name)


def _starred(found: Found, name: str) -> Starred | Problem:
    try:
        star = decode_star(found.record.block)
    except ValueError:
        return Problem(name, "A star cannot be read and was left out.", found.offset)
    return Starred(star.url, star.visited.astimezone(UTC), star.annotation)


def _drain(window: _Window, name: str) -> Items:
    while window.responses:
        yield from _convert(*window.pop(), name)


def _convert(found: Found, url: str, request: Request, name: str) -> Items:
    try:
        is_own = found.is_whole and found.record.fields.get("Backtrail-Source")
        exchange = _own(found, request) if is_own else _foreign(found, url, request)
    except (ValueError, IndexError, OverflowError):
        yield Problem(name, "A record has no readable date or id and was left out.", found.offset)
        return
    if exchange is None:
        yield Skipped("a request without an answer")
        return
    if not found.is_whole or len(exchange.body) > MAX_BODY_BYTES:
        yield Problem(name, TRUNCATED, found.offset)
        exchange = replace(exchange, body=exchange.body[:MAX_BODY_BYTES], truncated="length")
    yield exchange


def _own(found: Found, request: Request) -> Exchange:
    if url := _event_address(found):
        time = parse_date(found.record.fields.get("WARC-Date"))
        return replace(warc.decode(found.record), url=url, time=time)
    exchange = warc.decode(found.record, warc.Record(Headers(), b""))
    return replace(
        exchange,
        method=request.method,
        request_headers=request.headers,
        time=parse_date(found.record.fields.get("WARC-Date")),
    )


def _foreign(found: Found, url: str, request: Request) -> Exchange | None:
    fields, is_revisit = found.record.fields, _type_of(found) == "revisit"
    response = _response(found)
    if not (is_revisit or response.status):
        return None
    aliases = (
        fields.get("WARC-Record-ID"),
        "" if is_revisit else fields.get("WARC-Payload-Digest"),
    )
    is_segment = fields.get("WARC-Segment-Number")
    return Exchange(
        url=url,
        time=_time(fields, response.headers),
        status=response.status,
        response_headers=response.headers,
        body=b"" if is_revisit else response.body,
        method=request.method,
        request_headers=request.headers,
        request_digest=request.digest,
        request_start=request.start,
        source=Source.IMPORTED,
        ip=fields.get("WARC-IP-Address"),
        protocol=response.protocol,
        # In a revisit, the field only says that the body is elsewhere.
        truncated=""
        if is_revisit
        else fields.get("WARC-Truncated", "length" if is_segment else ""),
        revisit_of=_reference(fields) if is_revisit else None,
        aliases=tuple("".join(alias.split()) for alias in aliases if alias),
    )


def _time(fields: Headers, response: Headers) -> datetime:
    """The record's date, or the response's if that is impossible, as all of ClueWeb09's are."""
    try:
        return parse_date(fields.get("WARC-Date"))
    except ValueError:
        return checked_time(parsedate_to_datetime(response.get("date")))


def _response(found: Found) -> Response:
    """The record's HTTP response, with status 0 if it holds none."""
    kind, block = _type_of(found), found.record.block
    if kind != "resource" and (response := parse_response(block)):
        return response
    if kind == "revisit" or (kind == "response" and not block.strip()):
        return Response(0, "", Headers(), b"")
    content_type = found.record.fields.get("Content-Type")
    if not content_type or content_type.startswith("application/http"):
        content_type = "text/html" if block.lstrip().startswith(b"<") else "text/plain"
    return Response(200, "", Headers([("Content-Type", content_type)]), block)


def _reference(fields: Headers) -> Reference:
    try:
        time = parse_date(fields.get("WARC-Refers-To-Date"))
    except ValueError:
        time = None
    return Reference(
        digest=fields.get("WARC-Payload-Digest"),
        record_id=fields.get("WARC-Refers-To"),
        url=_address(fields.get("WARC-Refers-To-Target-URI")) or "",
        time=time,
    )


def _type_of(found: Found) -> str:
    return found.record.type.lower()


def _event_address(found: Found) -> str | None:
    """The page that one of our own events is about; None for any other record."""
    fields = found.record.fields
    is_own = found.is_whole and _type_of(found) == "resource" and fields.get("Backtrail-Source")
    target = is_own and re.fullmatch(r"urn:[a-z-]+:(.+)", fields.get("WARC-Target-URI"))
    return resolve(target[1]) if target else None


def _address(field: str) -> str | None:
    """A URI field as a web address; None for dns:, urn: and the like.

    WARC 1.0's grammar had brackets around an address.
    """
    address = field[1:-1] if field.startswith("<") and field.endswith(">") else field
    return resolve(re.sub(r"^file:/*", f"{MADE_UP_ORIGIN}/", address))
