"""One request and its response, in memory: what every way into the archive produces."""

import hashlib
import json
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import Any

from backtrail.store.digests import labelled_digest

MAX_BODY_BYTES = 32 * 2**20
MAX_REQUEST_START = 16 * 1024
REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})


def make_id(*parts: object) -> str:
    """The id of a capture or visit, which depends only on these JSON values."""
    digest = hashlib.sha256(json.dumps(parts).encode()).digest()
    return uuid.UUID(bytes=digest[:16], version=4).hex


class Source(StrEnum):
    BROWSED = "browsed"
    IMPORTED = "imported"
    HISTORY = "history"
    FETCHED = "fetched"


class Headers(tuple[tuple[str, str], ...]):
    """Header fields in their order and spelling. Values are Latin-1, so bytes survive."""

    __slots__ = ()

    def get(self, name: str, default: str = "") -> str:
        name, length = name.lower(), len(name)
        for key, value in self:
            if len(key) == length and key.lower() == name:
                return value
        return default

    def without(self, *names: str) -> "Headers":
        unwanted = {name.lower() for name in names}
        return Headers(pair for pair in self if pair[0].lower() not in unwanted)

    def replacing(self, name: str, value: str) -> "Headers":
        return Headers((*self.without(name), (name, value)))

    @classmethod
    def parse(cls, lines: Iterable[str]) -> "Headers":
        fields = (line.partition(":") for line in lines)
        return cls((name.strip(), value.strip(" \t")) for name, colon, value in fields if colon)


@dataclass(frozen=True, slots=True)
class Reference:
    """What a revisit record says about where its payload is. Every part is optional."""

    digest: str = ""  # as labelled, such as "sha1:3I42…"
    record_id: str = ""
    url: str = ""
    time: datetime | None = None


@dataclass(frozen=True, slots=True)
class Event:
    """Marks an exchange that never crossed the wire: a line of history, a snapshot, a click.

    Of such an exchange only the address, time, source, type, body and Referer are kept.
    """

    kind: str  # lower-case letters and hyphens
    about: str = ""  # the visit that it belongs to; without one, it is a visit itself
    also_about: str = ""  # a second visit that it quotes, and so is forgotten with


@dataclass(frozen=True)
class Exchange:
    url: str
    time: datetime  # when the request was sent, in UTC
    status: int = 200  # 0 for a revisit record that has no HTTP head
    response_headers: Headers = field(default_factory=Headers)
    body: bytes = b""  # chunking removed, content encoding kept
    method: str = "GET"
    request_headers: Headers = field(default_factory=Headers)
    request_digest: str = ""  # from `digests.request_digester`; empty without a request body
    source: Source = Source.BROWSED
    ip: str = ""
    protocol: str = ""  # as in WARC-Protocol: "h2", "http/1.1"
    truncated: str = ""  # as in WARC-Truncated: "length", "disconnect", "time", "unspecified"
    revisit_of: Reference | None = None  # the body is elsewhere
    aliases: tuple[str, ...] = ()  # the record id and payload digest in the file it came from
    event: Event | None = None
    id: str = ""  # set by the archive, and kept through export and import
    visit: str = ""  # the id of the visit that it is part of, if the browser said so
    is_visit: bool = False  # it is that visit's own record, and takes its id
    frames: tuple[str, ...] = ()  # keyed digests of the frames that it was loaded within
    page_url: str = ""  # that visit's address, for the rules; never stored
    # The first `MAX_REQUEST_START` bytes of the request's body, for its passwords; never stored.
    request_start: bytes = field(default=b"", repr=False, compare=False)
    is_signed_in: bool = False  # as far as could be told before its credentials were taken out

    @cached_property
    def body_digest(self) -> str:
        return labelled_digest(self.body)

    def with_head(self, **changes: Any) -> "Exchange":
        """A copy with the same body, and its digest if that has been taken."""
        changed = object.__new__(Exchange)  # `replace` takes ten times as long
        vars(changed).update(vars(self), **changes)
        return changed

    @property
    def visits_named(self) -> set[str]:
        """The ids of the visits that it belongs to or quotes."""
        event = self.event or Event("")
        return {self.visit, event.about, event.also_about} - {""}

    @property
    def media_type(self) -> str:
        return self.response_headers.get("content-type").partition(";")[0].strip().lower()


def without_referrer(exchange: Exchange) -> Exchange:
    return replace(exchange, request_headers=exchange.request_headers.without("referer", "origin"))
