"""Scans WARC files and corrects the catalog to match them."""

import logging
import time
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from backtrail.store import warc
from backtrail.store.exchange import Exchange
from backtrail.store.files import Location
from backtrail.store.fragments import GZIP_MAGIC, unpack_members
from backtrail.store.padding import Padding
from backtrail.store.warc_reader import Span, gaps_between, read_spans

if TYPE_CHECKING:
    from backtrail.store.archive import Archive

_SILENT_SECONDS = 3
_BATCH = 200  # records, for which recording waits

log = logging.getLogger(__name__)


def catch_up(archive: "Archive") -> None:
    """Scan the files whose size differs from the catalog's, as after a crash or a restore."""
    files, records = archive.files, archive.records
    with archive.write_lock:
        files.remove_drafts()
        Padding(files).finish()
        catalogued, names = records.file_sizes(), files.names()
        waiting = set(archive.cataloguer.waiting)
        sizes = {name: files.size(name) for name in names if name not in waiting}
        changed = [name for name, size in sizes.items() if (size or -1) != catalogued.get(name)]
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
    if changed and not waiting:
        archive.resolve_revisits()


def scan(
    archive: "Archive", name: str, *, afresh: bool = False, pause: Callable[[], None] = lambda: None
) -> None:
    """Catalog a file, and drop the entries of records that are not in it.

    `afresh` also enters the records that the catalog has in the right place. The caller holds the
    `write_lock` if anything could append to this file or rewrite it. `pause` is called between
    batches, and may raise to stop.
    """
    files, records = archive.files, archive.records
    data, spans, damaged = _read_file(archive, name)
    # Only the newest file is appended to. Damage elsewhere is set aside by its rewrite.
    if damaged and damaged[-1].stop == len(data) and name == files.names()[-1]:
        _cut_tail(archive, name, data, damaged.pop().start)
    unconfirmed, has_waste = records.contents(name), bool(damaged)
    for start in range(0, len(spans) or 1, _BATCH):
        pause()
        batch = [(span.exchange(), span) for span in spans[start : start + _BATCH]]
        with archive.write_lock, records.batch():
            for stored, span in batch:
                location = Location(name, span.offset, span.length)
                if not stored or (unconfirmed.pop(stored.id, None) == location and not afresh):
                    continue
                if _has_later_copy(archive, stored, location):
                    has_waste = True
                else:
                    records.enter(stored, location)
            # In the commit of the last record, by which the file counts as catalogued.
            if start + _BATCH >= len(spans):
                _finish_scan(archive, name, unconfirmed, has_waste)
    if not files.size(name):
        files.remove(name)
        records.drop_file(name)


def close_newest_file(archive: "Archive") -> None:
    """Have records go to a new file, so that the newest can be scanned later like any other."""
    name = archive.files.names()[-1]
    data, _, damaged = _read_file(archive, name)
    if damaged and damaged[-1].stop == len(data):
        _cut_tail(archive, name, data, damaged[-1].start)
    following = archive.files.begin_next()
    archive.records.set_file_size(following, archive.files.size(following))


def set_aside(archive: "Archive", name: str, data: bytes, part: range) -> None:
    path = archive.fragments.keep(data[part.start : part.stop], name, part.start)
    log.warning(
        "%s is damaged from byte %d to %d. Those bytes were set aside in %s.",
        *(name, part.start, part.stop, path),
    )


def _read_file(archive: "Archive", name: str) -> tuple[bytes, list[Span], list[range]]:
    """Its bytes, its whole records, and the parts that are damaged."""
    data = archive.files.read_whole(name)
    spans = list(read_spans(data))
    for span in spans:
        if span.records[0].type == "warcinfo":
            warc.refuse_newer(span.records[0], name)
    return data, spans, gaps_between(spans, len(data))


def _finish_scan(archive: "Archive", name: str, lost: Collection[str], has_waste: bool) -> None:
    archive.records.set_file_size(name, archive.files.size(name))
    _report_loss(name, len(lost))
    archive.records.remove(lost)
    if has_waste:
        archive.records.mark_wasteful(name)
    archive.database.execute("INSERT OR IGNORE INTO scanned VALUES (?)", [name])


def _cut_tail(archive: "Archive", name: str, data: bytes, start: int) -> None:
    may_be_torn = archive.records.file_sizes().get(name) != len(data)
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
