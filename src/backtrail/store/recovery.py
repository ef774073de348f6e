"""Scans WARC files and corrects the catalog to match them."""

import logging
import time
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from backtrail.store import warc
from backtrail.store.files import Location
from backtrail.store.fragments import unpack_members
from backtrail.store.home import Home
from backtrail.store.padding import Padding
from backtrail.store.warc_reader import Span, read_spans

if TYPE_CHECKING:
    from backtrail.store.archive import Archive

_SILENT_SECONDS = 2
_TAIL_BYTES = 2**18  # enough to tell that most files end with a whole record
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
        progress, done = _ProgressLog(sum(sizes[name] for name in changed)), 0
        for name in changed:
            scan(archive, name, on_batch=partial(progress.note, done))
            done += sizes[name]
        for name in catalogued.keys() - set(names):
            _report_loss(name, len(records.contents(name)))
            records.drop_file(name)
    if changed and not waiting:
        archive.resolve_revisits()


def scan(
    archive: "Archive",
    name: str,
    *,
    afresh: bool = False,
    on_batch: Callable[[int], None] = lambda _: None,
) -> None:
    """Catalog a file, and drop the entries of records that are not in it.

    `afresh` also enters the records that the catalog has in the right place. The caller holds the
    `write_lock` if anything could append to this file or rewrite it. `on_batch` is told how many
    bytes are done, and may wait, or raise to stop.
    """
    files, records = archive.files, archive.records
    data, has_waste = files.read_whole(name), False
    end = 0 if afresh else resume_offset(archive, name)
    unconfirmed = records.contents(name) if not end else {}
    spans = _spans_of(name, data, end)
    batch, is_last = list(islice(spans, _BATCH)), False
    while not is_last:
        on_batch(end)
        following = list(islice(spans, _BATCH))
        for span in batch:
            has_waste, end = has_waste or span.offset != end, span.end
        if (is_last := not following) and end < len(data):
            # Only the newest file is appended to. Damage elsewhere is set aside by its rewrite.
            if name == files.names()[-1]:
                _cut_tail(archive, name, data, end)
            else:
                has_waste = True
        read = [(span.exchange(), Location(name, span.offset, span.length)) for span in batch]
        with archive.write_lock, archive.transaction():
            for stored, location in read:
                if not stored or (unconfirmed.pop(stored.id, None) == location and not afresh):
                    continue
                # A forget writes a record again, without its Referer or with its payload.
                other = archive.other_copy(stored.id, location)
                if other and other.order > location.order:
                    has_waste = True
                else:
                    records.enter(stored, location)
            # In the commit of the last record, by which the file counts as catalogued.
            if is_last:
                _finish_scan(archive, name, unconfirmed)
            if has_waste:
                records.mark_wasteful(name)
        batch = following
    if not files.size(name):
        files.remove(name)
        records.drop_file(name)


def resume_offset(archive: "Archive", name: str) -> int:
    """The offset at which an interrupted scan resumes; 0 unless the catalog is a new one."""
    if not Home(archive.folder).new_catalog_mark.exists():
        return 0
    known = archive.database.value("SELECT size FROM files WHERE name = ?", [name]) or 0
    return known if known < archive.files.size(name) else 0


def close_newest_file(archive: "Archive") -> None:
    """Start a new file for records, so that the newest can be scanned later like any other."""
    name = archive.files.names()[-1]
    data = archive.files.read_whole(name)
    next(_spans_of(name, data), None)  # which refuses a newer format
    if _end_of_records(name, data, max(len(data) - _TAIL_BYTES, 0)) < len(data) and (
        (end := _end_of_records(name, data, 0)) < len(data)
    ):
        _cut_tail(archive, name, data, end)
    following = archive.files.begin_next()
    archive.records.set_file_size(following, archive.files.size(following))


def set_aside(archive: "Archive", name: str, data: bytes, part: range) -> None:
    """Copy a damaged part of a file to `damaged/`, and warn of it."""
    path = archive.fragments.keep(data[part.start : part.stop], name, part.start)
    log.warning(
        "%s is damaged from byte %d to %d. Those bytes were set aside in %s.",
        *(name, part.start, part.stop, path),
    )


class _ProgressLog:
    """Says how far cataloguing is, if it takes a while: at first, and then at every tenth."""

    def __init__(self, total: int) -> None:
        self._total, self._said = total, -1
        self._silent_until = time.monotonic() + _SILENT_SECONDS

    def note(self, in_earlier_files: int, in_this_file: int) -> None:
        percent = 100 * (in_earlier_files + in_this_file) // max(self._total, 1)
        if time.monotonic() > self._silent_until and percent // 10 > self._said:
            advice = " If stopped, it goes on from here. `backtrail serve` records meanwhile."
            log.warning("Cataloguing the archive: %d%%.%s", percent, advice * (self._said < 0))
            self._said = percent // 10


def _spans_of(name: str, data: bytes, start: int = 0) -> Iterator[Span]:
    for span in read_spans(data[start:]):
        if span.records[0].type == "warcinfo":
            warc.refuse_newer(span.records[0], name)
        yield Span(start + span.offset, start + span.end, span.records)


def _end_of_records(name: str, data: bytes, start: int) -> int:
    return max((span.end for span in _spans_of(name, data, start)), default=0)


def _finish_scan(archive: "Archive", name: str, lost: Collection[str]) -> None:
    archive.records.set_file_size(name, archive.files.size(name))
    _report_loss(name, len(lost))
    archive.records.remove(lost)
    archive.database.execute("INSERT OR IGNORE INTO scanned VALUES (?)", [name])


def _cut_tail(archive: "Archive", name: str, data: bytes, start: int) -> None:
    """Truncate a file after its last whole record, and keep the rest as a fragment."""
    may_be_torn = archive.records.file_sizes().get(name) != len(data)
    tail = data[start:].rstrip(b"\0")  # a power cut can leave a file longer than what was written
    # Later ones may be a picture's bytes that only look like the start of a member.
    members = enumerate(unpack_members(tail))
    is_damaged = any(each.is_damaged for index, each in members if each.data or index == 0)
    is_start = tail[:3] == warc.GZIP_MAGIC[: len(tail)]
    if is_damaged or not (may_be_torn and is_start):
        set_aside(archive, name, data, range(start, len(data)))
    elif tail:
        archive.fragments.keep(tail, name, start, is_torn=True)
    archive.files.truncate(name, start)


def _report_loss(name: str, records: int) -> None:
    if records:
        log.warning("Records that were in %s and can no longer be read: %d.", name, records)
