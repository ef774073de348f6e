"""Overwrites records where they lie, so that the rest of a WARC file need not move.

Empty `warcinfo` records take their place, each brought to its length by gzip's extra field.
"""

import json
import os
import struct
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime

from backtrail.errors import NewerFormatError
from backtrail.store import warc
from backtrail.store.atomic import sync_folder, write_atomically
from backtrail.store.files import Location, WarcFiles

_FORMAT = 1
_FEW_FILES = 3  # so few are rewritten, which does not even leave a record's size
_MOST_PADDED = 2**20  # bytes of a file at a time; more are worth giving back to the disk
_SHORTEST, _LONGEST = 250, 2**15  # an empty record takes under 240 bytes, an extra field 64 KiB
_GZIP_HEADER, _FLAGS_AT, _HAS_EXTRA = 10, 3, 4
_EXTRA = struct.Struct("<H2sH")  # its length, then the id and the length of its one subfield


class Padding:
    def __init__(self, files: WarcFiles) -> None:
        self._files = files
        self._path = files.folder / ".padding.json"

    def begin(self, records: Iterable[Location]) -> list[str]:
        """Save a plan to overwrite these records, in the files where that beats a rewrite.

        Returns those files. Each record must have just been read, exactly there.
        """
        by_file = defaultdict(list)
        for record in sorted(set(records)):
            by_file[record.file].append(record)
        if len(by_file) <= _FEW_FILES:
            return []
        by_file.pop(self._files.names()[-1], None)  # recording goes on in it
        parts = {
            # The file grows, since its size is what tells an older copy from it.
            name: [*_joined(found), (self._files.size(name), _SHORTEST)]
            for name, found in by_file.items()
            if self._can_pad(name, found)
        }
        write_atomically(self._path, json.dumps({"format": _FORMAT, "parts": parts}).encode())
        return list(parts)

    def finish(self) -> list[str]:
        """Carry out the plan that `begin` saved, even after a crash. Returns the changed files."""
        if not self._path.exists():
            return []
        written = json.loads(self._path.read_bytes())
        if written["format"] > _FORMAT:
            raise NewerFormatError.of(self._path, written["format"])
        for name, parts in written["parts"].items():
            with suppress(FileNotFoundError):
                self._overwrite(name, parts)
        self._path.unlink()
        sync_folder(self._path.parent)
        return list(written["parts"])

    def _can_pad(self, name: str, records: Collection[Location]) -> bool:
        lengths = [record.length for record in records]
        is_linked = (self._files.folder / name).stat().st_nlink > 1  # as from someone's snapshot
        return min(lengths) >= _SHORTEST and sum(lengths) <= _MOST_PADDED and not is_linked

    def _overwrite(self, name: str, parts: Iterable[tuple[int, int]]) -> None:
        with (self._files.folder / name).open("r+b") as file:
            for offset, length in parts:
                if offset <= file.seek(0, os.SEEK_END):  # unless a shorter copy was put back
                    file.seek(offset)
                    file.writelines(map(_member, _split(length)))
            file.flush()
            os.fsync(file.fileno())


def _joined(records: Iterable[Location]) -> list[tuple[int, int]]:
    """The offset and length of each run of records, which are in order."""
    runs: list[tuple[int, int]] = []
    for _, offset, length in records:
        if runs and sum(runs[-1]) == offset:
            runs[-1] = runs[-1][0], runs[-1][1] + length
        else:
            runs.append((offset, length))
    return runs


def _split(length: int) -> Iterator[int]:
    count = -(-length // _LONGEST)
    return ((length + index) // count for index in range(count))


def _member(length: int) -> bytes:
    """An empty `warcinfo` record, as a gzip member of exactly this length."""
    fields = {
        "WARC-Type": "warcinfo",
        "WARC-Record-ID": warc.record_id(uuid.uuid4().hex),
        "WARC-Date": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "Backtrail-Format": str(warc.FORMAT),
    }
    member = bytearray(warc.encode_record(fields, b""))
    filler = length - len(member) - _EXTRA.size
    member[_FLAGS_AT] |= _HAS_EXTRA
    member[_GZIP_HEADER:_GZIP_HEADER] = _EXTRA.pack(filler + 4, b"pd", filler) + bytes(filler)
    return bytes(member)
