"""Checking the archive, and remaking or finishing what is derived from it."""

from backtrail.archive.archive import Archive
from backtrail.archive.check import catalog_faults, file_faults
from backtrail.archive.forget import Eraser
from backtrail.archive.recovery import rescan
from backtrail.errors import BacktrailError
from backtrail.service.background.cluster import ClusterWork, Erasing
from backtrail.service.background.indexer import Indexer
from backtrail.service.background.pipeline import Pipeline
from backtrail.service.reports import CheckReport, OnProgress, Progress, unwatched


class Upkeep:
    def __init__(
        self,
        archive: Archive,
        eraser: Eraser,
        indexer: Indexer,
        pipeline: Pipeline,
        cluster: ClusterWork,
    ) -> None:
        self._archive = archive
        self._eraser = eraser
        self._indexer = indexer
        self._pipeline = pipeline
        self._cluster = cluster

    def check(self, on_progress: OnProgress = unwatched) -> CheckReport:
        with self._eraser.lock:
            faults = catalog_faults(self._archive)
            names = self._archive.files.names()
            for done, name in enumerate(names, 1):
                faults += file_faults(self._archive, name)
                on_progress(Progress("Checking", done, len(names)))
        records = self._archive.catalog.count_captures()
        return CheckReport(records, faults, unsearchable(self._archive))

    def start_over(
        self, on_progress: OnProgress = unwatched, *, is_catalogued: bool = False
    ) -> None:
        """Read the WARC files afresh, a file at a time so that recording goes on."""
        archive = self._archive
        with self._eraser.lock, self._cluster.moving():
            names = [] if is_catalogued else archive.files.names()
            for done, name in enumerate(names, 1):
                with archive.write_lock:
                    rescan(archive.files, archive.ledger, name)
                on_progress(Progress("Cataloguing", done, len(names)))
            archive.resolve_revisits()
            self._indexer.start_over()
        self._pipeline.wake()

    def index(self, only: str | None = None, on_progress: OnProgress = unwatched) -> list[str]:
        """Do the outstanding work. Returns a line for each optional stage that cannot run."""
        if only and only not in self._pipeline.stages:
            extra = ", or the `meaning` extra is not installed" if only == "meaning" else ""
            raise BacktrailError(f"The {only} stage is turned off in config.toml{extra}.")
        self._pipeline.settle(on_progress)
        self._indexer.compact()
        notes = []
        for name in [only] if only else [n for n in self._pipeline.stages if n != Erasing.name]:
            try:
                self._pipeline.drain(name, on_progress)
            except BacktrailError as error:
                if only:
                    raise
                notes.append(f"Left out {name}. {error}")
        self._cluster.finish_erasing(on_progress)  # never left out
        return notes


def unsearchable(archive: Archive) -> list[str]:
    """One line for each thing that is kept but cannot be found by searching."""
    notes = [
        f"{page.url} is kept but not indexed. {page.problem}"
        for page in archive.tasks.set_aside("words")
    ]
    notes += [f"{url} is only partly archived." for url in archive.catalog.partial_documents()]
    if waiting := archive.catalog.count_unresolved():
        notes.append(f"Revisit records that wait for a file with their originals: {waiting}.")
    return notes
