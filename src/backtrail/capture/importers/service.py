"""Brings other tools' files into the archive, and reports what became of them."""

from collections.abc import Sequence
from pathlib import Path

from backtrail.capture.fetcher.interface import FetchReport
from backtrail.capture.fetcher.service import Fetching
from backtrail.capture.importers.history import HISTORY
from backtrail.capture.importers.history_intake import HistoryIntake
from backtrail.capture.importers.interface import ImportInterface, ImportReport
from backtrail.capture.importers.reading import find_archives, read_exchanges
from backtrail.core import Core
from backtrail.ingest.intake import Admission
from backtrail.progress import OnProgress, Progress, unwatched
from backtrail.search.indexing.indexer import Indexer
from backtrail.store.check import unsearchable
from backtrail.store.exchange import Exchange

_PROGRESS_STEP = 2**19


class Importer(ImportInterface):
    def __init__(self, core: Core) -> None:
        self._core = core
        self._home = core.home
        self._archive = core.archive
        self._intake = core.intake
        self._pipeline = core.pipeline

    def import_files(
        self, paths: Sequence[Path], on_progress: OnProgress = unwatched
    ) -> ImportReport:
        return self.run(paths, on_progress)

    def import_and_fetch(
        self, paths: Sequence[Path], on_progress: OnProgress = unwatched, *, retry: bool = False
    ) -> tuple[ImportReport, FetchReport]:
        named: set[str] = set()
        imported = self.run(paths, on_progress, named)
        fetched = self._core.get(Fetching).fetch_history(
            on_progress, pages=named if paths else None, retry=retry
        )
        return imported, fetched

    def run(
        self,
        paths: Sequence[Path],
        on_progress: OnProgress = unwatched,
        named: set[str] | None = None,
    ) -> ImportReport:
        """Import. `named` collects the keys of the pages that histories and bookmarks name."""
        for path in paths:
            self._home.refuse_database(path)
        files = find_archives(paths, self._home.owns)
        report = ImportReport(files=len(files))
        total, done, shown = sum(file.stat().st_size for file in files if file.exists()), 0, 0

        def advance(size: int) -> None:
            nonlocal done, shown
            done += size
            if done - shown > _PROGRESS_STEP:
                shown = done
                on_progress(Progress("Importing", done, total))

        earlier_notes = set(unsearchable(self._archive))
        added: list[str] = []
        history = HistoryIntake(self._archive, self._intake, self._core.server.is_own_page)
        self._pipeline.start("words")
        try:
            for file in files:
                for item in read_exchanges(file, self._archive.key, advance):
                    if not isinstance(item, Exchange):
                        report.problems.append(str(item))
                    elif item.event == HISTORY:
                        _count(history.admit(item), report, added)
                    else:
                        _count(self._intake.admit(item), report, added)
        finally:
            self._archive.resolve_revisits()
            self._archive.files.sync()
        if named is not None:
            named.update(history.pages)
        on_progress(Progress("Importing", total, total))
        self._pipeline.settle(on_progress)
        self._core.get(Indexer).compact()
        report.visits = self._archive.catalog.count_visits(among=added)
        report.notes = [note for note in unsearchable(self._archive) if note not in earlier_notes]
        return report


def _count(admission: Admission, report: ImportReport, added: list[str]) -> None:
    if admission.dropped:
        report.dropped[admission.dropped] += 1
    elif admission.was_known:
        report.known += 1
    else:
        report.records += 1
        added += admission.added
