"""Bytes that were taken out of the WARC files because they are no whole record.

They are kept in `damaged/`, for whoever wants to salvage them, until they are deleted by hand or
a forget may concern them.
"""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from zlib_ng import zlib_ng

from backtrail.store.atomic import write_atomically
from backtrail.store.warc import GZIP_MAGIC, GZIP_WBITS

_TORN = ".torn"
_HEADS_BYTES = 2**16
_SALVAGE_STEP = 64
_OWN_ID = re.compile(r"^WARC-Record-ID: <urn:uuid:(\S+)>", re.M)
_ITS_RESPONSE = re.compile(r"^WARC-Concurrent-To: <urn:uuid:(\S+)>", re.M)
_VISIT = re.compile(r"^(?:WARC-Concurrent-To|Backtrail-[\w-]+): <urn:uuid:(\S+)>", re.M)
_ADDRESS = re.compile(r"^WARC-Target-URI: (?:urn:[a-z-]+:)?(http\S+)\r", re.M)
_REFERRER = re.compile(r"^(?:Referer|Origin|Location|Backtrail-Referrer): (http\S+)\r", re.M | re.I)
_DATE = re.compile(r"^WARC-Date: (\S+Z)\r", re.M)


@dataclass(frozen=True, slots=True)
class FragmentHeaders:
    """What can still be read from the headers of damaged records."""

    ids: set[str]
    visits: set[str]  # the ids of those that they belong to or quote
    addresses: set[str]
    referrers: set[str]  # and other addresses that they name
    times: list[datetime]
    is_complete: bool  # whether every damaged member may be the other half of a legible one

    @classmethod
    def of(cls, data: bytes) -> "FragmentHeaders":
        """Read the headers from the gzip members that are whole, or merely cut short."""
        members = list(unpack_members(data))
        sound = [member.data for member in members if not member.is_damaged]
        heads = [each.decode(errors="replace") for each in sound if each.startswith(b"WARC/")]
        text = "\n".join(heads)
        own = (_ITS_RESPONSE if "WARC-Type: request" in head[:40] else _OWN_ID for head in heads)
        ids = {
            _hex(each)
            for kind, head in zip(own, heads, strict=True)
            for each in kind.findall(head)[:1]
        }
        return cls(
            ids,
            set(map(_hex, _VISIT.findall(text))) - ids,
            {url for head in heads for url in _ADDRESS.findall(head)[:1]},
            set(_REFERRER.findall(text)),
            list(_times(text)),
            bool(ids) and len(members) - len(sound) <= len(ids),
        )


class Fragments:
    """The files in `damaged/`."""

    def __init__(self, home: Path) -> None:
        self.folder = home / "damaged"

    def names(self) -> list[str]:
        return sorted(path.name for path in self.folder.glob("*") if path.is_file())

    def keep(self, data: bytes, source: str, offset: int = 0, *, is_torn: bool = False) -> Path:
        """Save bytes as a fragment. `is_torn` marks a record that a crash cut short."""
        digest = hashlib.sha256(data).hexdigest()[:8]
        path = self.folder / f"{source}-at-{offset}-{digest}{_TORN if is_torn else '.bin'}"
        self.folder.mkdir(mode=0o700, exist_ok=True)
        write_atomically(path, data)
        return path

    def headers(self, name: str) -> FragmentHeaders:
        # A database that was set aside may hold anything.
        return FragmentHeaders.of((self.folder / name).read_bytes() if ".warc" in name else b"")

    def remove(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    @staticmethod
    def is_torn(name: str) -> bool:
        return name.endswith(_TORN)


def _hex(uuid: str) -> str:
    return uuid.replace("-", "")


def _times(text: str) -> Iterator[datetime]:
    for date in _DATE.findall(text):
        with suppress(ValueError):
            yield datetime.fromisoformat(date)


class Member(NamedTuple):
    data: bytes  # as much as could be unpacked
    is_damaged: bool  # as opposed to whole, or only cut short


def unpack_members(data: bytes) -> Iterator[Member]:
    """The start of everything that looks like a gzip member, whatever follows it."""
    for start in re.finditer(re.escape(GZIP_MAGIC), data):
        inflater, unpacked, is_damaged = zlib_ng.decompressobj(GZIP_WBITS), b"", False
        try:
            # In small steps, since a step that meets damage gives nothing.
            for at in range(start.start(), len(data), _SALVAGE_STEP):
                piece = inflater.decompress(data[at : at + _SALVAGE_STEP])
                unpacked += piece if len(unpacked) < _HEADS_BYTES else b""
                if inflater.eof:
                    break
        except zlib_ng.error:  # type: ignore[misc]  # its stub calls the class an instance
            is_damaged = True
        yield Member(unpacked, is_damaged)
