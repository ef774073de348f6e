"""Finds damage in tantivy's files, whose checksums tantivy itself does not check as it reads."""

import json
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from zlib_ng import zlib_ng

from backtrail.errors import BacktrailError
from backtrail.store.derived import mark_damaged

_SUFFIXES = (".idx", ".pos", ".term", ".store", ".fast", ".fieldnorm")


def verify_indexes(folder: Path) -> None:
    """Mark and raise if any index at or under `folder` is damaged."""
    for part in {path.parent for path in folder.rglob("*.json")}:
        if not _is_sound(part) and not _is_sound(part):  # a merge may have passed meanwhile
            raise mark_damaged(part, "its files are not as they were written")


@contextmanager
def explaining_failures(folder: Path) -> Iterator[None]:
    """Check the files after any error, even a panic, since damage can show as either."""
    try:
        yield
    except (BacktrailError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException:
        verify_indexes(folder)
        raise


def _is_sound(part: Path) -> bool:
    with suppress(FileNotFoundError, ValueError, LookupError, TypeError, struct.error):
        segments = json.loads((part / "meta.json").read_bytes())["segments"]
        names = [str(segment["segment_id"]).replace("-", "") for segment in segments]
        paths = [part / f"{name}{suffix}" for name in names for suffix in _SUFFIXES]
        deletions = [
            part / f"{name}.{segment['deletes']['opstamp']}.del"
            for name, segment in zip(names, segments, strict=True)
            if segment["deletes"]
        ]
        return all(map(_checksum_holds, paths + deletions))
    return False


def _checksum_holds(path: Path) -> bool:
    """Check a file against its footer: JSON, that JSON's length, and a magic number."""
    data = path.read_bytes()
    length, _ = struct.unpack("<II", data[-8:])
    end = len(data) - 8 - length
    return bool(json.loads(data[end:-8])["crc"] == zlib_ng.crc32(data[:end]))
