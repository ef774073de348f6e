"""Exports a selection of the archive."""

from collections.abc import Collection
from pathlib import Path

from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.export.interface import ExportInterface
from backtrail.export.warc_files import export
from backtrail.search.service import Searcher
from backtrail.store.selection import Selection
from backtrail.store.subresources import Subresources


class Exporter(ExportInterface):
    def __init__(self, core: Core) -> None:
        self._core = core

    def export(self, selection: Selection, path: Path) -> int:
        archive = self._core.archive
        chosen: Collection[str] = self._core.get(Searcher).select(selection)
        if not selection.is_everything:
            chosen = Subresources(archive).with_parts(chosen)
        if not chosen:
            raise BacktrailError("Nothing in the archive matches, so nothing was written.")
        return export(archive, archive.catalog.captures(chosen), path)
