"""Writes captures to a WARC or WACZ file that stands on its own."""

import gzip
import hashlib
import json
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import IO

from zlib_ng import zlib_ng

from backtrail.errors import BacktrailError, NotArchivedError, UsageError
from backtrail.export.cdx import cdxj_line
from backtrail.store import warc
from backtrail.store.archive import Archive
from backtrail.store.atomic import written_atomically
from backtrail.store.entries import Capture
from backtrail.store.exchange import Reference

_WARC_NAME = "data.warc.gz"
_MIN_SHARED_BYTES = 1024  # a smaller payload is cheaper to repeat than to point at

# A capture, whether it became a revisit record, and its two gzip members.
Records = Iterator[tuple[Capture, bool, bytes]]


def export(archive: Archive, captures: Iterable[Capture], path: Path) -> int:
    """Write `captures` in the format that `path` names, and return how many there were.

    The file appears whole or not at all, readable by its owner only.
    """
    name = path.name.lower()
    if not name.endswith((".warc", ".warc.gz", ".wacz")):
        raise UsageError(f"Cannot tell the format of {path}. End it in .warc.gz, .warc or .wacz.")
    if path.resolve().is_relative_to((archive.folder / "warc").resolve()):
        raise UsageError(f"{path} is among the archive's own files. Export to another folder.")
    records = _records(archive, captures)
    try:
        with written_atomically(path) as file:
            if name.endswith(".wacz"):
                return _write_wacz(file, records)
            return _write_warc(file, records, compressed=name.endswith(".gz"))
    except OSError as error:
        raise BacktrailError(f"Cannot write {path}: {error.strerror}.") from error


def _records(archive: Archive, captures: Iterable[Capture]) -> Records:
    """Payloads are shared anew, so a revisit always points at an earlier record of this export."""
    written: dict[str, Reference] = {}
    for capture in captures:
        try:
            exchange = archive.read(capture.id)
        except NotArchivedError:  # forgotten meanwhile
            continue
        if len(exchange.body) >= _MIN_SHARED_BYTES and not (exchange.truncated or exchange.event):
            if original := written.get(capture.digest):
                exchange = replace(exchange, body=b"", revisit_of=original)
            else:
                record_id = warc.record_id(capture.id)
                written[capture.digest] = Reference(
                    capture.digest, record_id, capture.url, capture.time
                )
        yield capture, exchange.revisit_of is not None, warc.encode(exchange)


def _write_warc(file: IO[bytes], records: Records, *, compressed: bool) -> int:
    def write(members: bytes) -> None:
        file.write(members if compressed else gzip.decompress(members))

    write(warc.encode_warcinfo())
    count = 0
    for _, _, members in records:
        write(members)
        count += 1
    return count


def _write_wacz(file: IO[bytes], records: Records) -> int:
    index: list[str] = []
    pages = [json.dumps({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"})]

    def warc_members() -> Iterator[bytes]:
        yield (warcinfo := warc.encode_warcinfo())
        offset = len(warcinfo)
        for capture, is_revisit, members in records:
            index.append(_index_line(capture, is_revisit, offset, _first_member_size(members)))
            if capture.is_visit and not capture.kind:  # an event is no copy of its page
                page = {"id": capture.id, "url": capture.url, "ts": _timestamp(capture.time)}
                pages.append(json.dumps(page))
            offset += len(members)
            yield members

    with zipfile.ZipFile(file, "w") as wacz:
        resources = [
            _add(wacz, f"archive/{_WARC_NAME}", warc_members()),
            _add(wacz, "indexes/index.cdx", _lines(sorted(index))),
            _add(wacz, "pages/pages.jsonl", _lines(pages)),
        ]
        package = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "software": f"Backtrail {version('backtrail')}",
            "created": _timestamp(datetime.now(UTC)),
            "resources": resources,
        }
        added = _add(wacz, "datapackage.json", _lines([json.dumps(package, indent=2)]))
        digest = {"path": added["path"], "hash": added["hash"]}
        _add(wacz, "datapackage-digest.json", _lines([json.dumps(digest)]))
    return len(index)


def _add(wacz: zipfile.ZipFile, path: str, pieces: Iterable[bytes]) -> dict[str, str | int]:
    """Write one member, and describe it as the data package lists it."""
    member = zipfile.ZipInfo(path, datetime.now(UTC).timetuple()[:6])
    is_warc = path.endswith(_WARC_NAME)
    # Viewers fetch single records by offset, so the WARC is stored as it is.
    member.compress_type = zipfile.ZIP_STORED if is_warc else zipfile.ZIP_DEFLATED
    digest = hashlib.sha256()
    with wacz.open(member, "w", force_zip64=is_warc) as opened:
        for piece in pieces:
            digest.update(piece)
            opened.write(piece)
    return {
        "name": path.rpartition("/")[2],
        "path": path,
        "hash": f"sha256:{digest.hexdigest()}",
        "bytes": member.file_size,
    }


def _index_line(capture: Capture, is_revisit: bool, offset: int, length: int) -> str:
    place = {"length": str(length), "offset": str(offset), "filename": _WARC_NAME}
    return cdxj_line(capture, place | {"mime": "warc/revisit"} if is_revisit else place)


def _first_member_size(members: bytes) -> int:
    inflater = zlib_ng.decompressobj(warc.GZIP_WBITS)
    inflater.decompress(members)
    return len(members) - len(inflater.unused_data)


def _lines(lines: Iterable[str]) -> Iterator[bytes]:
    return (f"{line}\n".encode() for line in lines)


def _timestamp(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"
