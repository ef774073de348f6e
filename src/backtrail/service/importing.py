"""Brings other tools' files into the archive, and reports what became of them."""

from collections.abc import Sequence
from pathlib import Path

from backtrail.archive.archive import Archive
from backtrail.archive.exchange import Exchange
from backtrail.archive.formats.reading import find_archives, read_exchanges
from backtrail.service.intake import Intake
from backtrail.service.pipeline import Pipeline
from backtrail.service.reports import ImportReport, OnProgress, Progress, unwatched
from backtrail.service.upkeep import unsearchable

_PROGRESS_STEP = 2**19


class Importer:
    def __init__(self, archive: Archive, intake: Intake, pipeline: Pipeline) -> None:
        self._archive = archive
        self._intake = intake
        self._pipeline = pipeline

    def run(self, paths: Sequence[Path], on_progress: OnProgress = unwatched) -> ImportReport:
        """Returns once what was imported is searchable by words."""
        files = find_archives(paths)
        report = ImportReport(files=len(files))
        total, done, shown = sum(file.stat().st_size for file in files if file.exists()), 0, 0

        def advance(size: int) -> None:
            nonlocal done, shown
            done += size
            if done - shown > _PROGRESS_STEP:
                shown = done
                on_progress(Progress("Importing", done, total))

        earlier_notes = set(unsearchable(self._archive))
        earlier_visits = self._archive.catalog.count_visits()
        self._pipeline.start("words")
        try:
            for file in files:
                for item in read_exchanges(file, self._archive.key, advance):
                    if isinstance(item, Exchange):
                        self._admit(item, report)
                    else:
                        report.problems.append(str(item))
        finally:
            self._archive.resolve_revisits()
            self._archive.files.sync()
        on_progress(Progress("Importing", total, total))
        self._pipeline.drain("words", on_progress)
        report.visits = max(self._archive.catalog.count_visits() - earlier_visits, 0)
        report.notes = [note for note in unsearchable(self._archive) if note not in earlier_notes]
        return report

    def _admit(self, exchange: Exchange, report: ImportReport) -> None:
        admission = self._intake.admit(exchange)
        if admission.dropped:
            report.dropped[admission.dropped] += 1
        elif admission.was_known:
            report.known += 1
        else:
            report.records += 1
