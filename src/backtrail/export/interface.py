"""What commands can ask of exports."""

from pathlib import Path
from typing import Protocol

from backtrail.store.selection import Selection
from backtrail.ui.feature import Interface


class ExportInterface(Interface, Protocol):
    def export(self, selection: Selection, path: Path) -> int:
        """Write the chosen pages with all that they need. Returns the number of records."""
