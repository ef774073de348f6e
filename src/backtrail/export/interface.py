"""What commands can ask of exports."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Protocol

from backtrail.store.selection import Selection
from backtrail.ui.feature import Interface

PAGE_SUFFIXES = (".html", ".htm", ".md")


@dataclass(slots=True)
class FolderReport:
    written: int = 0
    unchanged: int = 0
    removed: int = 0
    edited: list[str] = field(default_factory=list)  # files that were left as the person has them


@dataclass(frozen=True, slots=True)
class ArchiveReport:
    records: int
    damaged: list[str]  # what was left out, and why


class ExportInterface(Interface, Protocol):
    """Writes exports. `personal` adds clicks, reading times, referrers and notes."""

    def export(self, selection: Selection, path: Path, personal: bool = False) -> ArchiveReport:
        """Write the chosen pages, with all that they need, as WARC or WACZ.

        Damaged records are skipped and reported.
        """

    def export_page(
        self, url: str, at: datetime | None, path: Path, personal: bool = False
    ) -> None:
        """Write one visit as HTML or Markdown."""

    def export_stars(self, folder: Path) -> FolderReport:
        """Bring a folder of Markdown files, one for each star, up to date."""
