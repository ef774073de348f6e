"""Splits WARC and ARC files into records, and finds the next record after any damage.

The WARC libraries stop for good at the first fault, and pass a cut-off record as whole.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from backtrail.errors import LimitError
from backtrail.store.exchange import MAX_BODY_BYTES, Headers
from backtrail.store.problem import Problem
from backtrail.store.streams import Stream, StreamError
from backtrail.store.warc import Record

_MAX_REPORTS = 100

WARC_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*WARC/\d\.\d+[ \t]*\r?\n")
_ARC_START = re.compile(
    rb"(?P<url>\w{3,8}:.{1,8000}?) (?P<ip>\S{1,45}) (?P<date>\d{12,14}) .{1,300} (?P<size>\d+)\s*"
)
_MAX_BLOCK_BYTES = MAX_BODY_BYTES + 2**20  # room for the HTTP head
_MAX_FIELDS = 200
_MAX_JUNK_LINES = 2_000_000


@dataclass(frozen=True, slots=True)
class Found:
    record: Record
    offset: int
    is_whole: bool = True  # False if only the start of a huge block was read


def read_records(stream: Stream, name: str, *, is_arc: bool) -> Iterator[Found | Problem]:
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
                yield _read_block(stream, fields, offset)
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


def _read_block(stream: Stream, fields: Headers, offset: int) -> Found:
    length = fields.get("Content-Length")
    if not re.fullmatch(r"[0-9]{1,18}", length):
        raise StreamError("A record's header is cut off or gives no length.", offset)
    size = int(length)
    block = stream.read(min(size, _MAX_BLOCK_BYTES))
    skipped = stream.skip(size - len(block)) if len(block) == _MAX_BLOCK_BYTES else 0
    if len(block) + skipped < size:
        raise StreamError("A record is cut off; the whole ones were kept.", offset)
    return Found(Record(fields, block), offset, is_whole=len(block) == size)


def _warc_fields(stream: Stream) -> Headers:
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
