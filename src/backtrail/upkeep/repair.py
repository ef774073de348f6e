"""Makes derived data again as soon as it is found damaged, and keeps the settings' copy fresh."""

import logging
from contextlib import suppress
from pathlib import Path

from backtrail.background import ThreadActivity
from backtrail.errors import BacktrailError
from backtrail.search.engine import SearchEngine
from backtrail.search.indexing.cluster import ClusterWork
from backtrail.search.indexing.indexer import Indexer
from backtrail.store.derived import damage_marked, marked_in, unmark
from backtrail.store.large_database import LargeDatabase

_ROUND_SECONDS = 600  # for marks that other processes left, and for the copy
_SURVEY_REST_SECONDS = 0.5

log = logging.getLogger(__name__)


class Repairs(ThreadActivity):
    """Rebuilds damaged derived stores in the background."""

    def repair(self) -> None:
        """Empty each store that is marked as damaged, and queue the work that fills it."""
        with self._core.eraser.lock:
            if marked := marked_in(self._core.home.derived):
                self._renew(marked)
                self._core.eraser.resume()
                self._core.pipeline.wake()

    def _stop(self) -> None:
        super()._stop()
        damage_marked.set()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self.repair()
            except Exception as error:  # the thread must live to try again
                log.warning("Damaged data could not be made again yet. %s", error)
                self._stopping.wait(_ROUND_SECONDS)
            self._core.settings.keep_copy_if_changed()
            is_woken = self._stopping.is_set() or damage_marked.wait(_ROUND_SECONDS)
            damage_marked.clear()
            if not is_woken:
                self._survey()

    def _survey(self) -> None:
        """Scan the large stores' newly written pages, so that the next forget need not."""
        catalog = self._archive.database
        assert isinstance(catalog, LargeDatabase)
        for store in (catalog, *(each for each in self._core.derived_stores if each.is_watched)):
            with suppress(BacktrailError, OSError):
                while not self._stopping.wait(_SURVEY_REST_SECONDS) and store.survey():
                    self._core.pipeline.browsing.wait()

    def _renew(self, marked: list[Path]) -> None:
        core, archive, indexer = self._core, self._archive, self._core.get(Indexer)
        search = [path for path in marked if path.is_relative_to(core.home.derived / "search")]
        is_catalog_marked = archive.database.path in marked
        with core.get(ClusterWork).moving(), indexer.lock:
            if is_catalog_marked:
                archive.renew_catalog()
            for store in core.derived_stores:
                if store.is_marked:
                    store.renew()
            archive.versions.renditions.renew_marked()
            if search or is_catalog_marked:
                core.get(SearchEngine).clear()
                indexer.commit()
                archive.tasks.add_every_visit("words")
            if is_catalog_marked:
                indexer.start_over()
        for path in marked:
            unmark(path)
