"""Writes captures to a WARC or WACZ file."""

import gzip
import hashlib
import json
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import count
from typing import IO

from backtrail.export.records import ExportRecord
from backtrail.store import warc
from backtrail.store.archive import Archive
from backtrail.store.entries import Capture

# Under 2 GiB a zip member needs no zip64 field, which would make ReplayWeb.page misread it.
MAX_WARC_BYTES = 2**30


def write_warc(file: IO[bytes], records: Iterable[ExportRecord], *, compressed: bool) -> int:
    """Write the records as a WARC file, and return the number of captures."""
    captures = 0
    file.write(warc.encode_warcinfo() if compressed else gzip.decompress(warc.encode_warcinfo()))
    for record in records:
        file.writelines(record.members if compressed else map(gzip.decompress, record.members))
        captures += record.is_capture
    return captures


def write_wacz(file: IO[bytes], records: Iterator[ExportRecord], archive: Archive) -> int:
    """Write the records as a WACZ file, and return the number of captures."""
    index: list[str] = []
    pages: list[Capture] = []
    captures = 0
    waiting = deque([next(records, ExportRecord([]))])

    def members(name: str) -> Iterator[bytes]:
        nonlocal captures
        yield (warcinfo := warc.encode_warcinfo())
        offset = len(warcinfo)
        while waiting and offset < MAX_WARC_BYTES:
            record = waiting.pop()
            if entry := record.entry:
                length = len(record.members[0])
                place = {"length": str(length), "offset": str(offset), "filename": name}
                index.append(replace(entry, fields=entry.fields | place).line)
            pages.extend(filter(None, [record.page]))
            captures += record.is_capture
            offset += sum(map(len, record.members))
            yield from record.members
            waiting.extend(filter(None, [next(records, None)]))

    with zipfile.ZipFile(file, "w") as wacz:
        resources = []
        for number in count(1):
            name = "data.warc.gz" if number == 1 else f"data-{number}.warc.gz"
            # Viewers fetch single records by offset, so a WARC is stored as it is.
            resources.append(_add(wacz, f"archive/{name}", members(name), zipfile.ZIP_STORED))
            if not waiting:
                break
        resources.append(_add(wacz, "indexes/index.cdx", _lines(sorted(index))))
        resources.append(_add(wacz, "pages/pages.jsonl", _lines(_page_list(archive, pages))))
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
    return captures


def _page_list(archive: Archive, pages: list[Capture]) -> Iterator[str]:
    titles = archive.versions.titles([page.id for page in pages])
    yield json.dumps({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"})
    for page in pages:
        title = titles.get(page.id) or page.url
        yield json.dumps(
            {"id": page.id, "url": page.url, "ts": _timestamp(page.time), "title": title}
        )


def _add(
    wacz: zipfile.ZipFile, path: str, pieces: Iterable[bytes], method: int = zipfile.ZIP_DEFLATED
) -> dict[str, str | int]:
    """Write one member, and describe it as the data package lists it."""
    member = zipfile.ZipInfo(path, datetime.now(UTC).timetuple()[:6])
    member.compress_type = method
    if isinstance(pieces, list):  # knowing the size, zipfile uses zip64 only where it must
        member.file_size = sum(map(len, pieces))
    digest = hashlib.sha256()
    with wacz.open(member, "w") as opened:
        for piece in pieces:
            digest.update(piece)
            opened.write(piece)
    return {
        "name": path.rpartition("/")[2],
        "path": path,
        "hash": f"sha256:{digest.hexdigest()}",
        "bytes": member.file_size,
    }


def _lines(lines: Iterable[str]) -> list[bytes]:
    return [f"{line}\n".encode() for line in lines]


def _timestamp(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"
