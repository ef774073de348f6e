"""Brings the catalog level with the WARC files, which are the truth."""

import logging
import time
from typing import TYPE_CHECKING

from backtrail.store import warc
from backtrail.store.exchange import Exchange
from backtrail.store.files import Location
from backtrail.store.fragments import GZIP_MAGIC, unpack_members
from backtrail.store.warc_reader import between, read_spans

if TYPE_CHECKING:
    from backtrail.store.archive import Archive

_SILENT_SECONDS = 3

log = logging.getLogger(__name__)


def catch_up(archive: "Archive") -> None:
    """Scan the files that are not as the catalog knows them: after a crash, or put back."""
    files, records = archive.files, archive.records
    with archive.write_lock:
        files.remove_drafts()
        catalogued, names = records.file_sizes(), files.names()
        changed = [name for name in names if (files.size(name) or -1) != catalogued.get(name)]
        spoken = time.monotonic()
        for done, name in enumerate(changed):
            if time.monotonic() - spoken > _SILENT_SECONDS:
                spoken = time.monotonic()
                log.warning(
                    "Cataloguing WARC files: %d of %d. If stopped, it goes on from here.",
                    *(done, len(changed)),
                )
            scan(archive, name)
        for name in catalogued.keys() - set(names):
            _report_loss(name, len(records.contents(name)))
            records.drop_file(name)
    if changed:
        archive.resolve_revisits()


def scan(archive: "Archive", name: str, *, afresh: bool = False) -> None:
    """Catalog a file, and drop the entries that it does not bear out.

    `afresh` also enters the records that the catalog has in the right place.
    """
    files, records = archive.files, archive.records
    data = files.read_whole(name)
    spans = list(read_spans(data))
    for span in spans:
        if span.records[0].type == "warcinfo":
            warc.refuse_newer(span.records[0], name)
    with records.batch():
        damaged = between(spans, len(data))
        # Only the newest file is appended to. Damage elsewhere is set aside by its rewrite.
        if damaged and damaged[-1].stop == len(data) and name == files.names()[-1]:
            is_known = records.file_sizes().get(name) == len(data)
            _cut_tail(archive, name, data, damaged.pop().start, may_be_torn=not is_known)
        records.set_file_size(name, files.size(name))
        listed, has_waste = records.contents(name), bool(damaged)
        for span in spans:
            if stored := span.exchange():
                location = Location(name, span.offset, span.length)
                if listed.pop(stored.id, None) == location and not afresh:
                    continue
                if _has_later_copy(archive, stored, location):
                    has_waste = True
                else:
                    records.enter(stored, location)
        _report_loss(name, len(listed))
        records.strike(listed)
        if has_waste:
            records.mark_wasteful(name)
        archive.database.execute("INSERT OR IGNORE INTO scanned VALUES (?)", [name])
    if not files.size(name):
        files.remove(name)
        records.drop_file(name)


def set_aside(archive: "Archive", name: str, data: bytes, part: range) -> None:
    path = archive.fragments.keep(data[part.start : part.stop], name, part.start)
    log.warning(
        "%s is damaged from byte %d to %d. Those bytes were set aside in %s.",
        *(name, part.start, part.stop, path),
    )


def _cut_tail(archive: "Archive", name: str, data: bytes, start: int, may_be_torn: bool) -> None:
    tail = data[start:].rstrip(b"\0")  # a power cut can leave a file longer than what was written
    # Later ones may be a picture's bytes that only look like the start of a member.
    members = enumerate(unpack_members(tail))
    is_damaged = any(each.is_damaged for index, each in members if each.data or index == 0)
    is_start = tail[:3] == GZIP_MAGIC[: len(tail)]
    if is_damaged or not (may_be_torn and is_start):
        set_aside(archive, name, data, range(start, len(data)))
    elif tail:
        archive.fragments.keep(tail, name, start, is_torn=True)
    archive.files.truncate(name, start)


def _has_later_copy(archive: "Archive", stored: Exchange, location: Location) -> bool:
    """A forget writes a record again, without its Referer or with its payload."""
    other = archive.records.location(stored.id)
    return bool(
        other
        and other != location
        and archive.files.read_record(other, stored.id)
        and other.order > location.order
    )


def _report_loss(name: str, records: int) -> None:
    if records:
        log.warning("Records that were in %s and can no longer be read: %d.", name, records)
