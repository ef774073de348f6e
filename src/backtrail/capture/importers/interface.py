"""What commands can ask of the importers, and what became of the files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from backtrail.capture.fetcher.interface import FetchReport
from backtrail.progress import OnProgress, unwatched
from backtrail.ui.feature import Interface


@dataclass(slots=True)
class Skips:
    """Files or records that were left out for one reason, and are not damaged."""

    reason: str
    unit: str  # "file" or "record"
    count: int = 0
    files: list[str] = field(default_factory=list)  # the first few


@dataclass(slots=True)
class ImportReport:
    files: int = 0
    records: int = 0
    visits: int = 0
    stars: int = 0  # made, or added to
    known: int = 0  # records that were here already
    dropped: Counter[str] = field(default_factory=Counter)  # records that a rule or forget bars
    skipped: list[Skips] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # what could not be read
    notes: list[str] = field(default_factory=list)  # what was kept but cannot be searched


class ImportInterface(Interface, Protocol):
    def import_files(
        self, paths: Sequence[Path], on_progress: OnProgress = unwatched
    ) -> ImportReport:
        """Import files and folders, and wait until they are searchable by words."""

    def import_and_fetch(
        self, paths: Sequence[Path], on_progress: OnProgress = unwatched, *, retry: bool = False
    ) -> tuple[ImportReport, FetchReport]:
        """Import files and fetch the pages they name; with no files, all that history names."""
