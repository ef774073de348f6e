"""Brings other tools' files into the archive, and reports what became of them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from backtrail.archive.archive import Archive
from backtrail.archive.exchange import Exchange
from backtrail.archive.formats.history import HISTORY
from backtrail.archive.formats.reading import find_archives, read_exchanges
from backtrail.service.background.indexer import Indexer
from backtrail.service.background.pipeline import Pipeline
from backtrail.service.incoming.importing_history import HistoryIntake
from backtrail.service.incoming.intake import Admission, Intake
from backtrail.service.opening.home import Home
from backtrail.service.presence import Presence
from backtrail.service.reports import ImportReport, OnProgress, Progress, unwatched
from backtrail.service.upkeep.feature import unsearchable

_PROGRESS_STEP = 2**19


class Importer:
    def __init__(
        self,
        home: Home,
        archive: Archive,
        intake: Intake,
        indexer: Indexer,
        pipeline: Pipeline,
        presence: Presence,
    ) -> None:
        self._home = home
        self._archive = archive
        self._intake = intake
        self._indexer = indexer
        self._pipeline = pipeline
        self._presence = presence

    def run(
        self,
        paths: Sequence[Path],
        on_progress: OnProgress = unwatched,
        named: set[str] | None = None,
    ) -> ImportReport:
        """Returns once what was imported is searchable by words.

        `named` collects the keys of the pages that histories and lists of bookmarks name.
        """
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
        started = datetime.now(UTC)
        earlier_visits = self._count_visits(started)
        history = HistoryIntake(self._archive, self._intake, self._presence.is_own_page)
        self._pipeline.start("words")
        try:
            for file in files:
                for item in read_exchanges(file, self._archive.key, advance):
                    if not isinstance(item, Exchange):
                        report.problems.append(str(item))
                    elif item.note == HISTORY:
                        _count(history.admit(item), report)
                    else:
                        _count(self._intake.admit(item), report)
        finally:
            self._archive.resolve_revisits()
            self._archive.files.sync()
        if named is not None:
            named.update(history.pages)
        on_progress(Progress("Importing", total, total))
        self._pipeline.settle(on_progress)
        self._indexer.compact()
        report.visits = max(self._count_visits(started) - earlier_visits, 0)
        report.notes = [note for note in unsearchable(self._archive) if note not in earlier_notes]
        return report

    def _count_visits(self, started: datetime) -> int:
        """Not those that were browsed or fetched while the import ran."""
        catalog = self._archive.catalog
        return catalog.count_visits() - catalog.count_live_visits(since=started)


def _count(admission: Admission, report: ImportReport) -> None:
    if admission.dropped:
        report.dropped[admission.dropped] += 1
    elif admission.was_known:
        report.known += 1
    else:
        report.records += 1
