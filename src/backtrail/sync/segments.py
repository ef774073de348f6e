"""A segment: a WARC file of records that were sent together."""

from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from backtrail.store import warc
from backtrail.store.exchange import Exchange, Headers
from backtrail.store.sql import to_micros
from backtrail.store.warc_reader import read_spans
from backtrail.sync.vault import Vault

SEGMENT_BYTES = 16 * 2**20
_FIELD = "backtrail-segment"


@dataclass(frozen=True, slots=True)
class SegmentInfo:
    """The value of a segment's entry. The entry's id is the name of the segment's file."""

    device: str  # that wrote it
    size: int
    newest: int  # the time of its latest record


@dataclass(frozen=True, slots=True)
class Member:
    """One record in a segment."""

    exchange: Exchange  # as stored, so perhaps a revisit
    encoded: bytes
    despite: frozenset[str] = frozenset()  # forgets that cover it, and that its sender knew of

    @classmethod
    def of(cls, exchange: Exchange, despite: Iterable[str]) -> "Member":
        return cls(exchange, warc.encode(exchange), frozenset(despite))

    @property
    def payload(self) -> str:
        """The digest of its payload; empty unless it is a revisit or one can refer to it."""
        exchange = self.exchange
        if exchange.revisit_of:
            return exchange.revisit_of.digest
        is_whole = exchange.body and not (exchange.truncated or exchange.event)
        return exchange.body_digest if is_whole else ""


@dataclass(frozen=True, slots=True)
class Segment:
    name: str
    members: list[Member]

    def info(self, device: str) -> SegmentInfo:
        size = sum(len(each.encoded) for each in self.members)
        return SegmentInfo(
            device, size, max(to_micros(each.exchange.time) for each in self.members)
        )

    def encode(self) -> bytes:
        despite = {each.exchange.id: each.despite for each in self.members if each.despite}
        about = {_FIELD: msgspec.json.encode(_Header(self.name, despite)).decode()}
        return b"".join([warc.encode_warcinfo(about), *(each.encoded for each in self.members)])

    @classmethod
    def decode(cls, data: bytes) -> "Segment | None":
        """Parse a segment. None if the data is no WARC file, such as a misnamed state file."""
        spans = read_spans(data)
        if (first := next(spans, None)) is None:
            return None
        warc.refuse_newer(first.records[0], "The target")
        fields = Headers.parse(first.records[0].block.decode().split("\r\n"))
        about = msgspec.json.decode(fields.get(_FIELD), type=_Header)
        members = []
        for span in spans:
            exchange = warc.decode(*span.records)
            despite = about.despite.get(exchange.id, frozenset())
            members.append(Member(exchange, data[span.offset : span.end], despite))
        return cls(about.name, members)


@dataclass(frozen=True, slots=True)
class _Header:
    """What a segment's warcinfo record holds. The name reveals a file swapped for another."""

    name: str
    despite: dict[str, frozenset[str]]


def read_segment(vault: Vault, name: str) -> Segment | None:
    """Read a segment. None if its file is missing or unreadable, which the vault then notes."""
    data = vault.read(name)
    return Segment.decode(data) if data else None
