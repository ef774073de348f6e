"""Rewrites a WARC file without the records that were erased or replaced.

The catalog may be wrong, so every byte that is left out is read and identified first.
"""

from collections.abc import Collection, Mapping
from itertools import pairwise

from backtrail.store.archive import Archive
from backtrail.store.derived import mark_damaged
from backtrail.store.files import Location
from backtrail.store.fragments import FragmentHeaders
from backtrail.store.recovery import close_newest_file, scan, set_aside
from backtrail.store.warc_reader import Span, gaps_between, read_spans


def compact(
    archive: Archive, name: str, erased: Collection[str], verified: Collection[Location] = ()
) -> None:
    """Rewrite a file without its erased and replaced records, or delete it if none stays.

    `verified` are the locations of erased records in it that have just been read.
    """
    files, records = archive.files, archive.records
    with archive.write_lock:
        if name in files.names():
            if archive.cataloguer.waiting and name == files.names()[-1]:
                close_newest_file(archive)  # without it, records could go to one that is unscanned
            data, listed = files.read_whole(name), records.contents(name)
            if not _is_accounted_for(archive, name, data, [*listed.values(), *verified], erased):
                _copy_healthy(archive, name, data, listed, erased)
            elif listed:
                records.move(name, files.copy_spans(name, listed.values()))
            files.remove(name)
        records.drop_file(name)


def _is_accounted_for(
    archive: Archive,
    name: str,
    data: bytes,
    known: Collection[Location],
    erased: Collection[str],
) -> bool:
    """Whether the known records fill the file exactly, but for whole records that may go."""
    if not all(each.is_plausible for each in known):
        return False
    edges = [0, *(edge for each in sorted(known) for edge in (each.offset, each.end)), len(data)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if start > end:
            return False
        if start < end:
            spans = list(read_spans(data[start:end]))
            if gaps_between(spans, end - start) or not all(
                _is_waste(archive, span, Location(name, start + span.offset, span.length), erased)
                for span in spans
            ):
                return False
    return True


def _copy_healthy(
    archive: Archive,
    name: str,
    data: bytes,
    listed: Mapping[str, Location],
    erased: Collection[str],
) -> None:
    """Copy the readable records without relying on the catalog, then scan the copy."""
    spans = list(read_spans(data))
    places = [each for each in listed.values() if each.is_plausible]
    for damaged in gaps_between(spans, len(data)):
        edges = {edge for each in places for edge in (each.offset, each.end) if edge in damaged}
        for start, end in pairwise(sorted({damaged.start, *edges, damaged.stop})):
            ids = FragmentHeaders.of(data[start:end]).ids
            is_listed = any(each.offset < end and start < each.end for each in places)
            if is_listed or not erased or (ids and ids.isdisjoint(erased)):
                set_aside(archive, name, data, range(start, end))
    located = ((span, Location(name, span.offset, span.length)) for span in spans)
    if kept := [at for span, at in located if not _is_waste(archive, span, at, erased)]:
        scan(archive, archive.files.copy_spans(name, kept)[0].file)
    for location in archive.records.contents(name).values():
        if not archive.is_in_damaged_part(location):
            mark_damaged(archive.database.path, "it misplaces a record")


def _is_waste(archive: Archive, span: Span, location: Location, erased: Collection[str]) -> bool:
    """Whether a span may be dropped: a warcinfo, an erased record, or a second copy."""
    stored = span.exchange()
    return stored is None or stored.id in erased or bool(archive.other_copy(stored.id, location))
