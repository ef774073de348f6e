"""Brings the catalog level with the WARC files, which are the truth."""

from backtrail.store import warc
from backtrail.store.files import Location, WarcFiles
from backtrail.store.record_index import RecordIndex
from backtrail.store.warc_reader import read_spans


def catch_up(files: WarcFiles, records: RecordIndex) -> None:
    """After a crash, or with no catalog: enter what is missing and cut off a torn last record."""
    files.remove_drafts()
    catalogued = records.file_sizes()
    names = files.names()
    for name in names:
        size, known = files.size(name), catalogued.get(name, 0)
        if size != known or not size:
            # A power cut can leave the catalog ahead of the file.
            rescan(files, records, name, start=known if known < size else 0)
    for name in catalogued.keys() - set(names):
        records.drop_file(name)


def rescan(files: WarcFiles, records: RecordIndex, name: str, start: int = 0) -> None:
    """Catalog a file from `start` on, and drop the entries there that it does not bear out."""
    data = files.read(Location(name, 0, files.size(name)))
    found, end = set(), start
    with records.batch():
        for span in read_spans(data):
            if span.offset < start:
                continue
            end = span.end
            if span.records[0].type == "warcinfo":
                warc.refuse_newer(span.records[0], name)
                continue
            stored = warc.decode(*span.records)
            records.enter(stored, Location(name, span.offset, span.length))
            found.add(stored.id)
        entries = records.contents(name).items()
        records.strike([key for key, at in entries if at.offset >= start and key not in found])
        # Only the newest file was being written. Anything odd in another is left for `check`.
        if end < len(data) and name == files.names()[-1]:
            files.truncate(name, end)
        records.set_file_size(name, files.size(name))
    if not files.size(name):
        files.remove(name)
        records.drop_file(name)
