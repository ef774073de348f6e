"""Checks the records, for which an archive is enough: its settings and key may be damaged."""

from backtrail.progress import OnProgress, Progress
from backtrail.store.archive import Archive
from backtrail.store.check import file_faults, fragment_findings, unsearchable
from backtrail.upkeep.interface import CheckReport


def check_records(archive: Archive, on_progress: OnProgress) -> CheckReport:
    faults, notes = fragment_findings(archive)
    names = archive.files.names()
    for done, name in enumerate(names, 1):
        faults += file_faults(archive, name)
        on_progress(Progress("Checking", done, len(names)))
    return CheckReport(archive.catalog.count_captures(), faults, notes + unsearchable(archive))
