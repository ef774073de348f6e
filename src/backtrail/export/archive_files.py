"""Writes a WARC or WACZ file where the user asked for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from backtrail.errors import BacktrailError, UsageError
from backtrail.export.interface import ArchiveReport
from backtrail.export.records import Contents, records_of
from backtrail.export.warc_files import write_wacz, write_warc
from backtrail.store.archive import Archive
from backtrail.store.atomic import written_atomically
from backtrail.store.home import Home
from backtrail.store.salvage import open_without_settings, without_forgotten


def export_records_alone(home: Home, path: Path) -> ArchiveReport:
    """Export every record of a home whose settings or key are too damaged to open it."""
    with open_without_settings(home) as archive, archive_file(archive, path) as file:
        ids = without_forgotten(home, {each for each, _, _ in archive.catalog.addresses()})
        return write_archive(archive, Contents(archive.catalog.captures(ids)), file, path.name)


def write_archive(
    archive: Archive, contents: Contents, file: IO[bytes], name: str
) -> ArchiveReport:
    records, name = records_of(archive, contents), name.lower()
    if name.endswith(".wacz"):
        return ArchiveReport(write_wacz(file, records, archive), contents.damaged)
    count = write_warc(file, records, compressed=name.endswith(".gz"))
    return ArchiveReport(count, contents.damaged)


@contextmanager
def archive_file(archive: Archive, path: Path) -> Iterator[IO[bytes]]:
    """Open a WARC or WACZ file for writing. It appears whole or not at all."""
    if not path.name.lower().endswith((".warc", ".warc.gz", ".wacz")):
        raise UsageError(
            f"Cannot tell the format of {path}. End it in .wacz, .warc.gz, .warc, .html or .md."
        )
    with writing(archive, path), written_atomically(path) as file:
        yield file


@contextmanager
def writing(archive: Archive, path: Path) -> Iterator[None]:
    """Refuse a path among the archive's own files, and explain an `OSError` in the block."""
    if path.resolve().is_relative_to((archive.folder / "warc").resolve()):
        raise UsageError(f"{path} is among the archive's own files. Export to another folder.")
    try:
        yield
    except OSError as error:
        raise BacktrailError(f"Cannot write {path}: {error.strerror}.") from error
