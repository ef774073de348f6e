"""Brings other tools' files into the archive, and reports what became of them."""

import time
from collections.abc import Sequence
from pathlib import Path

from backtrail.capture.fetcher.interface import FetchReport
from backtrail.capture.fetcher.service import Fetching
from backtrail.capture.importers.interface import ImportInterface, ImportReport
from backtrail.capture.importers.read_ahead import read_ahead
from backtrail.capture.importers.reading import Reader
from backtrail.capture.importers.run import ImportRun
from backtrail.core import Core
from backtrail.progress import OnProgress, Progress, unwatched
from backtrail.search.indexing.indexer import Indexer
from backtrail.store.check import unsearchable
from backtrail.store.problem import Problem

_PROGRESS_SECONDS = 0.2
_ONLY_ADDRESSES = (
    "It is not an archive but a list of addresses. "
    "To fetch them, add --fetch, or run: backtrail add < FILE"
)


class Importer(ImportInterface):
    def __init__(self, core: Core) -> None:
        self._core = core
        self._home = core.home
        self._archive = core.archive
        self._pipeline = core.pipeline

    def import_files(
        self, paths: Sequence[Path], on_progress: OnProgress = unwatched
    ) -> ImportReport:
        return self.run(paths, on_progress)

    def import_and_fetch(
        self, paths: Sequence[Path], on_progress: OnProgress = unwatched, *, retry: bool = False
    ) -> tuple[ImportReport, FetchReport]:
        run = self.new_run(notes_pages=True)
        self.run_into(run, paths, on_progress)
        fetching = self._core.get(Fetching)
        fetched = fetching.fetch_history(
            on_progress, pages=run.pages if paths else None, retry=retry
        )
        for listed in run.lists:
            run.report.notes += [listed.addresses.doubt] if listed.addresses.doubtful else []
            fetching.fetch_list(listed.addresses, on_progress, report=fetched)
        return run.report, fetched

    def run(self, paths: Sequence[Path], on_progress: OnProgress = unwatched) -> ImportReport:
        run = self.new_run()
        self.run_into(run, paths, on_progress)
        run.report.problems += (str(Problem(each.file, _ONLY_ADDRESSES)) for each in run.lists)
        return run.report

    def new_run(self, *, notes_pages: bool = False) -> ImportRun:
        return ImportRun(self._core, notes_pages=notes_pages)

    def run_into(self, run: ImportRun, paths: Sequence[Path], on_progress: OnProgress) -> None:
        """Import files into a run, whose report is true even if this is stopped halfway."""
        for path in paths:
            self._home.refuse_database(path)
        self._core.eraser.await_catalog(on_progress)  # or it could not tell what is here already
        reader = Reader(paths, self._archive.key, self._home.owns)
        earlier_notes = set(unsearchable(self._archive))
        self._pipeline.start("words")
        try:
            self._store(reader, run, on_progress)
            self._core.get(Indexer).settle(on_progress)
            run.apply_expiry()
            self._core.get(Indexer).compact()
        finally:
            run.count_visits()
            run.report.files = reader.files
        run.report.notes += [
            each for each in unsearchable(self._archive) if each not in earlier_notes
        ]

    def _store(self, reader: Reader, run: ImportRun, on_progress: OnProgress) -> None:
        shown = time.monotonic()
        batches = read_ahead(reader, self._core.intake, self._pipeline.workers_of("words"))
        try:
            for items in batches:
                run.add(items)
                if time.monotonic() - shown > _PROGRESS_SECONDS:
                    shown = time.monotonic()
                    on_progress(Progress("Importing", int(items[-1].done), reader.total))
        finally:
            batches.close()
            self._pipeline.wake()
            self._archive.resolve_revisits()
            self._archive.files.sync()
        on_progress(Progress("Importing", reader.total, reader.total))
