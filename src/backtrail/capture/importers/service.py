"""Brings other tools' files into the archive, and reports what became of them."""

from collections.abc import Sequence
from pathlib import Path

from backtrail.capture.fetcher.interface import FetchReport
from backtrail.capture.fetcher.service import Fetching
from backtrail.capture.importers.interface import ImportInterface, ImportReport
from backtrail.capture.importers.run import ImportRun
from backtrail.core import Core
from backtrail.progress import OnProgress, unwatched
from backtrail.store.problem import Problem

_ONLY_ADDRESSES = (
    "It is not an archive but a list of addresses. "
    "To fetch them, add --fetch, or run: backtrail add < FILE"
)


class Importer(ImportInterface):
    def __init__(self, core: Core) -> None:
        self._core = core

    def import_files(
        self, paths: Sequence[Path], on_progress: OnProgress = unwatched
    ) -> ImportReport:
        run = ImportRun(self._core)
        run.import_files(paths, on_progress)
        run.report.problems += (str(Problem(each.file, _ONLY_ADDRESSES)) for each in run.lists)
        return run.report

    def import_and_fetch(
        self, paths: Sequence[Path], on_progress: OnProgress = unwatched, *, retry: bool = False
    ) -> tuple[ImportReport, FetchReport]:
        run = ImportRun(self._core, will_fetch=True)
        run.import_files(paths, on_progress)
        fetching, lists = self._core.get(Fetching), [each.addresses for each in run.lists]
        run.report.notes += [each.doubt for each in lists if each.doubtful]
        urls = [url for each in lists for url in each.urls]
        mistyped = [line for each in lists for line in each.mistyped]
        fetched = fetching.add(urls, on_progress, mistyped=mistyped) if lists else FetchReport()
        fetching.fetch_history(
            on_progress, pages=run.pages if paths else None, retry=retry, report=fetched
        )
        return run.report, fetched
