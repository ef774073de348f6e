"""Makes derived data again as soon as it is found damaged, and keeps the settings' copy fresh."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from backtrail.core import Activity, Core
from backtrail.errors import BacktrailError
from backtrail.search.engine import SearchEngine
from backtrail.search.indexing.cluster import ClusterWork
from backtrail.search.indexing.indexer import Indexer
from backtrail.store.derived import damage_marked, marked_in, unmark
from backtrail.store.large_database import LargeDatabase

_ROUND_SECONDS = 600  # for marks that other processes left, and for the copy
_SURVEY_REST_SECONDS = 0.5

log = logging.getLogger(__name__)


class Repairs(Activity):
    def __init__(self, core: Core) -> None:
        self._core = core
        self._indexer = core.get(Indexer)

    def repair(self) -> None:
        """Begin anew whatever is marked as damaged, and queue its work."""
        with self._core.eraser.lock:
            if marked := marked_in(self._core.home.derived):
                self._renew(marked)
                self._core.eraser.resume()
                self._core.pipeline.wake()

    @contextmanager
    def running(self) -> Iterator[None]:
        stopping = threading.Event()
        thread = threading.Thread(target=self._watch, args=[stopping], name="repairs", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            damage_marked.set()
            thread.join()

    def _watch(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                self.repair()
            except Exception as error:  # the thread must live to try again
                log.warning("Damaged data could not be made again yet. %s", error)
                stopping.wait(_ROUND_SECONDS)
            self._core.settings.keep_copy_if_changed()
            is_woken = stopping.is_set() or damage_marked.wait(_ROUND_SECONDS)
            damage_marked.clear()
            if not is_woken:
                self._survey(stopping)

    def _survey(self, stopping: threading.Event) -> None:
        """Look at what the large stores have gained, so that a forget need not."""
        catalog = self._core.archive.database
        assert isinstance(catalog, LargeDatabase)
        for store in (catalog, *(each for each in self._core.derived_stores if each.is_watched)):
            with suppress(BacktrailError, OSError):
                while not stopping.wait(_SURVEY_REST_SECONDS) and store.survey():
                    self._core.pipeline.browsing.wait()

    def _renew(self, marked: list[Path]) -> None:
        core, archive = self._core, self._core.archive
        search = [path for path in marked if path.is_relative_to(core.home.derived / "search")]
        is_catalog_marked = archive.database.path in marked
        with core.get(ClusterWork).moving(), self._indexer.lock:
            if is_catalog_marked:
                archive.renew_catalog()
            for store in core.derived_stores:
                if store.is_marked:
                    store.renew()
            archive.versions.renditions.renew_marked()
            if search or is_catalog_marked:
                core.get(SearchEngine).clear()
                self._indexer.commit()
                archive.tasks.add_every_visit("words")
            if is_catalog_marked:
                self._indexer.start_over()
        for path in marked:
            unmark(path)
