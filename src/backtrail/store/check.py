"""Verifies the WARC files against their digests, and what is derived against the files."""

from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from itertools import groupby
from operator import contains

from backtrail.errors import DerivedDamageError
from backtrail.page.urls import page_key, resource_key
from backtrail.progress import OnProgress, Progress
from backtrail.store import warc
from backtrail.store.archive import Archive
from backtrail.store.database import Row
from backtrail.store.derived import DerivedReader, mark_damaged
from backtrail.store.digests import labelled_digest
from backtrail.store.exchange import Exchange
from backtrail.store.files import Location
from backtrail.store.record_index import flags_of, row_of
from backtrail.store.sql import IN_LIST, from_micros, listed
from backtrail.store.warc_reader import Span, gaps_between, read_members, read_spans

_ROWS = "SELECT * FROM captures LEFT JOIN visits USING (id)"
_PLACES = """SELECT file, offset, length, id, url, time, kind, key, page
             FROM captures LEFT JOIN visits USING (id)"""
_MOST_READ = 2**26  # a damaged catalog can give any length
_FROM_ORIGINAL = {
    "original", "digest", "size", "truncated", "status", "media_type", "etag", "redirect"
}  # fmt: skip
_NOT_IN_AN_EVENT = {"destination", "etag"}
_REASSIGNED = {"about", "also_about", "part_of"}  # when two visits turn out to be one


def check_records(archive: Archive, on_progress: OnProgress) -> tuple[list[str], list[str]]:
    """Check every WARC file, and return faults and notes. It needs no settings or key."""
    faults, notes = _fragment_findings(archive)
    names = archive.files.names()
    for done, name in enumerate(names, 1):
        faults += file_faults(archive, name)
        on_progress(Progress("Checking", done, len(names)))
    return faults, notes + unsearchable(archive)


def derived_faults(archive: Archive) -> list[str]:
    """The faults of the derived stores. Each damaged one is marked, to be rebuilt."""
    faults = []
    for path in sorted((archive.folder / "derived").rglob("*.sqlite")):
        try:
            with closing(DerivedReader(path)) as database:
                database.verify()
        except DerivedDamageError as error:
            faults.append(str(error))
    return faults


def file_faults(archive: Archive, name: str) -> Iterator[str]:
    """The faults of one WARC file. A catalog that differs from it is marked as damaged."""
    with archive.write_lock:
        size = archive.files.size(name)
        rows = {row["id"]: row for row in archive.database.rows(f"{_ROWS} WHERE file = ?", [name])}
    spans = list(read_spans(archive.files.read(Location(name, 0, size))))
    damaged = gaps_between(spans, size)
    yield from (f"{name}: bytes {part.start} to {part.stop} are damaged" for part in damaged)
    wrong = []
    for span in spans:
        stored = span.exchange()
        if not _digests_match(span, stored):
            yield f"{name}: the record at byte {span.offset} does not match its digest"
        if stored and not archive.other_copy(stored.id, Location(name, span.offset, span.length)):
            row = rows.pop(stored.id, None)
            is_there = row and (row["offset"], row["length"]) == (span.offset, span.length)
            if not (row and is_there and _row_matches_record(archive, row, stored)):
                wrong.append(span.offset)
    for row in rows.values():
        if archive.is_in_damaged_part(Location(name, row["offset"], row["length"])):
            yield f"{name}: the record of {row['url']}, at byte {row['offset']}, cannot be read"
        else:
            wrong.append(row["offset"])
    if wrong:
        symptom = f"it is wrong about the record at byte {wrong[0]} of {name}"
        yield str(mark_damaged(archive.database.path, symptom))


def _fragment_findings(archive: Archive) -> tuple[list[str], list[str]]:
    """The faults and the notes about bytes that were set aside."""
    faults, notes = [], []
    for name in archive.fragments.names():
        path, headers = archive.fragments.folder / name, archive.fragments.headers(name)
        of = f" of {min(headers.addresses)}" if headers.addresses else ""
        if archive.fragments.is_torn(name):
            notes.append(f"{path} is the start of a record{of} that a crash cut short.")
        else:
            faults.append(f"{path} holds damaged bytes{of}. Delete it if you cannot use them.")
    return faults, notes


def verify_entries(archive: Archive, ids: Collection[str]) -> dict[str, Location]:
    """Compare these catalog rows with their records, and raise if a row is wrong.

    Returns the locations of the records that are undamaged.
    """
    verified = {}
    for row in archive.database.rows(f"{_ROWS} WHERE id {IN_LIST}", [listed(ids)]):
        location = Location(row["file"], row["offset"], row["length"])
        if stored := archive.files.read_record(location, row["id"]):
            if not _row_matches_record(archive, row, stored):
                raise archive.database.damage("it is wrong about a record")
            verified[row["id"]] = location
        elif (
            not archive.is_in_damaged_part(location)
            and archive.records.location(row["id"]) == location
        ):
            raise archive.database.damage("it misplaces a record")
    return verified


def verify_places(archive: Archive, ids: Collection[str]) -> dict[str, Location]:
    """A quicker `verify_entries` for records to be erased: compares bytes, address and time.

    That takes a fifth of the time. Whatever does not pass is verified in full.
    """
    verified = {}
    rows = archive.database.rows(f"{_PLACES} WHERE id {IN_LIST} ORDER BY file", [listed(ids)])
    places = [(row, Location(*row[:3])) for row in rows]
    for name, group in groupby((each for each in places if each[1].is_plausible), _file_of):
        with suppress(FileNotFoundError), (archive.files.folder / name).open("rb", 0) as file:
            for row, location in group:
                file.seek(location.offset)
                if _is_record_of(row, file.read(min(location.length, _MOST_READ)), location):
                    verified[row["id"]] = location
    return verified | verify_entries(archive, [key for key in ids if key not in verified])


def unsearchable(archive: Archive) -> list[str]:
    """One line for each thing that is kept but cannot be found by searching."""
    notes = [
        f"{page.url} is kept but not indexed. {page.problem}"
        for page in archive.tasks.failed("words")
    ]
    notes += [f"{url} is only partly archived." for url in archive.catalog.partial_documents()]
    if waiting := archive.catalog.count_unresolved():
        notes.append(f"Revisit records that wait for a file with their originals: {waiting}.")
    return notes


def _file_of(place: tuple[Row, Location]) -> str:
    return place[1].file


def _is_record_of(row: Row, data: bytes, location: Location) -> bool:
    """Whether these bytes are the whole of a row's event, or of its response and request."""
    _, _, _, capture_id, url, micros, kind, key, page = row
    if len(data) != location.length or not (type(url) is type(kind) is str and type(micros) is int):
        return False
    if page is not None and (page, key) != (page_key(url), resource_key(url)):
        return False
    try:
        lines = warc.identifying_lines(capture_id, url, from_micros(micros), kind)
    except OverflowError:
        return False
    heads = [head for head, _ in read_members(data)]
    return len(heads) == len(lines) and all(map(contains, heads, lines))


def _row_matches_record(archive: Archive, row: Row, stored: Exchange) -> bool:
    """Whether a catalog row says the same as the record that it was made from."""
    expected = row_of(stored)
    if not (stored.revisit_of or stored.event):
        expected |= flags_of(stored, expected, None)
    differing = {name for name, value in expected.items() if row[name] != value}
    differing = {name for name in differing if not _is_written_as(row[name], expected[name])}
    differing -= {name for name in differing & _REASSIGNED if archive.records.has(row[name])}
    if stored.event:
        differing -= _NOT_IN_AN_EVENT
    if stored.revisit_of:
        differing -= _FROM_ORIGINAL
        sql = "SELECT 1 FROM captures WHERE id = ? AND digest = ? AND id != ?"
        values = [row["original"], row["digest"], row["id"]]
        if row["original"] is not None and not archive.database.value(sql, values):
            return False
    visit = (row["page"], row["visited"], row["visited_host"])
    return not differing and (
        row["page"] is None or visit == (page_key(stored.url), row["time"], row["host"])
    )


def _is_written_as(entered: object, read: object) -> bool:
    """Whether a header's value in the catalog matches the one read from the file.

    The catalog has it as it came, and the file in Latin-1 on one line.
    """
    if not isinstance(entered, str):
        return False
    return entered.encode("latin-1", "replace").decode("latin-1").split() == str(read).split()


def _digests_match(span: Span, stored: Exchange | None) -> bool:
    first = span.records[0]
    payload = first.fields.get("WARC-Payload-Digest")
    if stored and first.type == "response" and payload != stored.body_digest:
        return False
    return all(
        record.fields.get("WARC-Block-Digest") == labelled_digest(record.block)
        for record in span.records
    )
