"""Splits WARC and ARC files into records, and finds the next record after any damage.

The WARC libraries stop for good at the first fault, and pass a cut-off record as whole.
"""

import io
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from zlib_ng import zlib_ng

from backtrail.errors import LimitError
from backtrail.store.exchange import MAX_BODY_BYTES, Exchange, Headers
from backtrail.store.problem import Problem
from backtrail.store.streams import Stream, StreamError, UnpackBudget
from backtrail.store.warc import GZIP_WBITS, RECORD_END, Record, decode, record_id

_MAX_REPORTS = 100

WARC_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*WARC/\d\.\d+[ \t]*\r?\n")
_ARC_START = re.compile(
    rb"(?P<url>\w{3,8}:.{1,8000}?) (?P<ip>\S{1,45}) (?P<date>\d{12,14}) .{1,300} (?P<size>\d+)\s*"
)
_MAX_BLOCK_BYTES = MAX_BODY_BYTES + 2**20  # room for the HTTP head
_MAX_FIELDS = 200
_MAX_JUNK_LINES = 2_000_000
# Most heads are like this, and can be read at once instead of by the line.
_PLAIN_HEAD = re.compile(rb"(?:[!-~][ -~]{0,8000}+\r\n){1,%d}+\r\n" % (_MAX_FIELDS - 1))
_RECORD_END = re.compile(RECORD_END)
_OWN_FIELDS = ("Backtrail-Source", "Backtrail-Format")
_EXCHANGES = (["resource"], ["response", "request"], ["revisit", "request"])


@dataclass(frozen=True, slots=True)
class Found:
    """A record that was read, with its place in the file."""

    record: Record
    offset: int
    is_whole: bool = True  # False if only the start of a huge block was read
    end: int = 0  # of its gzip member, if its checksum holds


@dataclass(frozen=True, slots=True)
class Span:
    """Records that are written and erased together: a warcinfo, an event, or an exchange's two."""

    offset: int
    end: int
    records: tuple[Record, ...]

    @property
    def length(self) -> int:
        return self.end - self.offset

    def exchange(self) -> Exchange | None:
        """The exchange that these records hold; None for a warcinfo."""
        return None if self.records[0].type == "warcinfo" else decode(*self.records)


def gaps_between(spans: Iterable[Span], size: int) -> list[range]:
    """The byte ranges of a file that are in none of its spans."""
    edges = [0, *(edge for span in spans for edge in (span.offset, span.end)), size]
    return list(filter(None, map(range, edges[::2], edges[1::2])))


def read_spans(data: bytes) -> Iterator[Span]:
    """Every whole span in bytes that Backtrail wrote. What lies between is damaged or torn."""
    stream = Stream(io.BytesIO(data), UnpackBudget(math.inf), salvage=True)
    response: Found | None = None
    for found in read_records(stream, "", is_arc=False, max_block_bytes=2**62):
        if isinstance(found, Problem) or not found.end:
            continue
        record, kind = found.record, found.record.type
        if kind == "request":
            if response and response.end == found.offset:
                yield Span(response.offset, found.end, (response.record, record))
        # Past damage, the search for a member can land in a body that is itself a WARC file.
        elif any(map(record.fields.get, _OWN_FIELDS)):
            if kind in ("response", "revisit"):
                response = found
            else:
                yield Span(found.offset, found.end, (record,))


def read_members(data: bytes) -> list[tuple[bytes, bytes]]:
    """The head and block of each record that Backtrail wrote. Empty unless all are whole."""
    members = []
    while data:
        member = zlib_ng.decompressobj(GZIP_WBITS)
        try:
            head, _, block = member.decompress(data).partition(RECORD_END)
        except zlib_ng.error:  # type: ignore[misc]
            return []
        if not member.eof:
            return []
        members.append((head, block.removesuffix(RECORD_END)))
        data = member.unused_data
    return members


def read_exchange(data: bytes) -> Exchange | None:
    """The exchange that Backtrail wrote as exactly these bytes. None if they are anything else."""
    try:
        records = [
            Record(Headers.parse(head.decode().split("\r\n")), block)
            for head, block in read_members(data)
        ]
        return decode(*records) if [record.type for record in records] in _EXCHANGES else None
    except ValueError:  # a body can itself be a WARC file
        return None


def read_event_body(data: bytes, event_id: str) -> bytes | None:
    """The body of an event's record. None unless these bytes are that record."""
    line = f"\nWARC-Record-ID: {record_id(event_id)}".encode()
    return next((block for head, block in read_members(data)[:1] if line in head), None)


def read_records(
    stream: Stream, name: str, *, is_arc: bool, max_block_bytes: int = _MAX_BLOCK_BYTES
) -> Iterator[Found | Problem]:
    """Each record of a WARC or ARC stream, and a `Problem` where a part is damaged."""
    starts_record = _ARC_START.fullmatch if is_arc else WARC_START.fullmatch
    damages = junk_lines = 0
    is_lost = False  # between a fault, already reported, and the next good record
    while True:
        try:
            if not stream.peek(1):
                break
            offset, line = stream.offset, stream.readline()
            if start := starts_record(line):
                is_lost, junk_lines = False, 0
                fields = _arc_fields(start) if is_arc else _warc_fields(stream)
                yield _read_block(stream, fields, offset, max_block_bytes)
            elif (junk_lines := junk_lines + 1) > _MAX_JUNK_LINES:
                raise LimitError("No more records were found; the rest was not read.")
            elif line.strip(b"\0 \t\r\n") and not is_lost and not (is_arc and _is_preamble(line)):
                raise StreamError(
                    "Stray bytes were left out; the record before may be cut.", offset
                )
        except StreamError as damage:
            if not is_lost and (damages := damages + 1) <= _MAX_REPORTS:
                yield Problem(name, str(damage), damage.offset)
            is_lost = True
    if damages > _MAX_REPORTS:
        yield Problem(name, f"It is damaged in {damages - _MAX_REPORTS} more places.")


def _read_block(stream: Stream, fields: Headers, offset: int, limit: int) -> Found:
    length = fields.get("Content-Length")
    if not re.fullmatch(r"[0-9]{1,18}", length):
        raise StreamError("A record's header is cut off or gives no length.", offset)
    size = int(length)
    block = stream.read(min(size, limit))
    skipped = stream.skip(size - len(block)) if len(block) == limit else 0
    if len(block) + skipped < size:
        raise StreamError("A record is cut off; the whole ones were kept.", offset)
    stream.read_match(_RECORD_END)
    return Found(Record(fields, block), offset, len(block) == size, stream.member_end)


def _warc_fields(stream: Stream) -> Headers:
    if head := stream.read_match(_PLAIN_HEAD):
        return Headers.parse(head.decode().split("\r\n"))
    lines: list[str] = []
    while len(lines) < _MAX_FIELDS and (line := stream.readline().rstrip(b"\r\n")):
        if lines and line.startswith((b" ", b"\t")):
            lines.append(f"{lines.pop()} {_text(line.strip())}"[: 2**17])
        else:
            lines.append(_text(line))
    return Headers.parse(lines)


def _arc_fields(line: re.Match[bytes]) -> Headers:
    return Headers(
        (
            ("WARC-Type", "response"),
            ("WARC-Target-URI", _text(line["url"])),
            ("WARC-IP-Address", _text(line["ip"])),
            ("WARC-Date", _text(line["date"]).ljust(14, "0")),
            ("Content-Length", _text(line["size"])),
        )
    )


def _is_preamble(line: bytes) -> bool:
    """ARC writers disagree on how much of the version block its length counts."""
    return line.strip() in b"URL IP-address Archive-date Content-type Archive-length"


def _text(line: bytes) -> str:
    """UTF-8, with any other byte escaped as it would be in an address."""
    text = line.decode(errors="surrogateescape")
    return re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) - 0xDC00:02X}", text)
