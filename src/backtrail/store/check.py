"""Verifies the WARC files against their digests, and the catalog against the files."""

from collections.abc import Iterator

from backtrail.store import warc
from backtrail.store.archive import Archive
from backtrail.store.digests import labelled_digest
from backtrail.store.files import Location
from backtrail.store.warc_reader import Span, read_spans


def catalog_faults(archive: Archive) -> list[str]:
    findings = archive.database.column("PRAGMA quick_check")
    faults = [f"catalog: {finding}" for finding in findings if finding != "ok"]
    missing = archive.records.file_sizes().keys() - set(archive.files.names())
    return faults + [f"{name}: the file is missing" for name in sorted(missing)]


def file_faults(archive: Archive, name: str) -> Iterator[str]:
    with archive.write_lock:
        size, catalogued = archive.files.size(name), archive.records.contents(name)
    position = 0
    for span in read_spans(archive.files.read(Location(name, 0, size))):
        if span.offset > position:
            yield f"{name}: bytes {position} to {span.offset} are damaged"
        position = span.end
        if not _digests_hold(span):
            yield f"{name}: the record at byte {span.offset} does not match its digest"
        if span.records[0].type != "warcinfo":
            location = catalogued.pop(warc.decode(*span.records).id, None)
            if location != (name, span.offset, span.length):
                yield f"{name}: the catalog lacks the record at byte {span.offset}"
    if position < size:
        yield f"{name}: bytes {position} to {size} are damaged"
    for location in catalogued.values():
        yield f"{name}: the catalog lists a record at byte {location.offset} that cannot be read"


def _digests_hold(span: Span) -> bool:
    first = span.records[0]
    if first.type == "response":
        payload = warc.decode(*span.records).body
        if first.fields.get("WARC-Payload-Digest") != labelled_digest(payload):
            return False
    return all(
        record.fields.get("WARC-Block-Digest") == labelled_digest(record.block)
        for record in span.records
    )


def unsearchable(archive: Archive) -> list[str]:
    """One line for each thing that is kept but cannot be found by searching."""
    notes = [
        f"{page.url} is kept but not indexed. {page.problem}"
        for page in archive.tasks.set_aside("words")
    ]
    notes += [f"{url} is only partly archived." for url in archive.catalog.partial_documents()]
    if waiting := archive.catalog.count_unresolved():
        notes.append(f"Revisit records that wait for a file with their originals: {waiting}.")
    return notes
