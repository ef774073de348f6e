"""Walks the bytes of one of our WARC files, past any damage."""

from collections.abc import Iterator
from dataclasses import dataclass

from zlib_ng import zlib_ng

from backtrail.store.warc import GZIP_WBITS, Record

_GZIP_MAGIC = b"\x1f\x8b\x08"
_CHUNK = 2**14
_OUR_FIELDS = ("Backtrail-Source", "Backtrail-Format")


@dataclass(frozen=True, slots=True)
class Span:
    """Records that are written and erased together: a warcinfo, an event, or an exchange's two."""

    offset: int
    length: int
    records: tuple[Record, ...]

    @property
    def end(self) -> int:
        return self.offset + self.length


def spans(data: bytes, start: int = 0) -> Iterator[Span]:
    """Every whole span. Bytes between spans, or after the last, are damaged or torn."""
    response: Span | None = None
    for member in _members(data, start):
        (record,) = member.records
        # Past damage, the search for a member can land in a body that is itself a WARC file.
        if record.type != "request" and not any(map(record.fields.get, _OUR_FIELDS)):
            continue
        if record.type in ("warcinfo", "resource"):
            yield member
        elif record.type == "request" and response and response.end == member.offset:
            yield Span(
                response.offset, response.length + member.length, (*response.records, record)
            )
        response = member if record.type in ("response", "revisit") else None


def _members(data: bytes, offset: int) -> Iterator[Span]:
    view = memoryview(data)
    while 0 <= offset < len(data):
        inflater = zlib_ng.decompressobj(GZIP_WBITS)
        pieces, position = [], offset
        try:
            while not inflater.eof and position < len(data):
                chunk = view[position : position + _CHUNK]
                pieces.append(inflater.decompress(chunk))
                position += len(chunk)
        except zlib_ng.error:  # type: ignore[misc]  # its stub calls the class an instance
            offset = data.find(_GZIP_MAGIC, offset + 1)
            continue
        if not inflater.eof:
            return
        end = position - len(inflater.unused_data)
        yield Span(offset, end - offset, (Record.parse(b"".join(pieces)),))
        offset = end
