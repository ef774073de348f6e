"""The stages of background work on a visit: its words, then its meaning and layout."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.ingest.pipeline import Stage
from backtrail.ingest.worker import Worker, WorkerLostError
from backtrail.page.model import Rendition
from backtrail.replay.chromium import find_chromium
from backtrail.search.engine import SearchEngine
from backtrail.search.indexing import jobs
from backtrail.search.indexing.indexer import Indexer
from backtrail.search.indexing.rendering import Rendering
from backtrail.search.meaning import embed
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.store.home import Home
from backtrail.store.thinning import THIN_STATUS

_Job = Callable[..., list[jobs.ParseResult | BacktrailError]]

_BATCH, _HISTORY_BATCH = 8, 1000
# A page that was just opened is soon searchable. Old ones are indexed far more cheaply in bulk.
_RECENT = timedelta(hours=1)
_BULK, _BULK_SECONDS = 400, 8.0
_SNAPSHOT_POLL_SECONDS = 0.5
# A page with less text than this is a shell for scripts, which may fill it anew each visit.
_SHELL_LENGTH = 400


class WordsStage(Stage):
    name = "words"
    activity = "Indexing"
    purpose = "Indexing words"
    adds_words = True
    lanes = min(os.cpu_count() or 1, 16)
    niceness = 5
    time_limit = 60.0

    def __init__(self, home: Home, archive: Archive, indexer: Indexer) -> None:
        self._home = home
        self._archive = archive
        self._indexer = indexer
        self._taken: set[str] = set()
        self._taking = threading.Lock()
        self._committed = 0.0

    def pending(self) -> int:
        return self._archive.tasks.count("words")

    def step(self, worker: Worker) -> bool:
        ids = self._take(_BATCH)
        try:
            visits = self._archive.catalog.visits(ids)
            if len(visits) == _BATCH and all(visit.source is Source.HISTORY for visit in visits):
                ids += self._take(_HISTORY_BATCH)  # history is last in the queue
                visits = self._archive.catalog.visits(ids)
            self._index_pages(worker, [v for v in visits if v.source is not Source.HISTORY])
            self._index_titles(worker, [v for v in visits if v.source is Source.HISTORY])
        finally:
            with self._taking:
                self._taken.difference_update(ids)
        if not ids or any(map(_was_just_opened, visits)) or self._has_gathered_enough():
            self._indexer.commit()
            self._committed = time.monotonic()
        return bool(ids)

    def _has_gathered_enough(self) -> bool:
        is_late = time.monotonic() - self._committed > _BULK_SECONDS
        return is_late or len(self._indexer.uncommitted("words")) >= _BULK

    def _take(self, limit: int) -> list[str]:
        with self._taking, self._indexer.lock:
            busy = self._taken | self._indexer.uncommitted("words")
            ids = self._archive.tasks.next("words", limit, busy)
            self._taken.update(ids)
        return ids

    def _index_pages(self, worker: Worker, visits: list[Visit]) -> None:
        inputs = {visit.id: self._indexer.inputs(visit) for visit in visits}
        embedded = {key: each.embedded for key, each in inputs.items()}
        for visit, result in self._read(worker, jobs.read_words, visits, embedded):
            self._indexer.store("words", visit, result, inputs[visit.id])

    def _index_titles(self, worker: Worker, visits: list[Visit]) -> None:
        if results := self._read(worker, jobs.read_titles, visits):
            self._indexer.store_titles(results)

    def _read(
        self, worker: Worker, job: _Job, visits: list[Visit], *more: object
    ) -> list[tuple[Visit, jobs.ParseResult]]:
        """Run a job on visits in the worker. Those that cannot be read are set aside."""
        try:
            call = worker.call_with_retry if len(visits) == 1 else worker.call
            results = call(job, self._home, visits, *more) if visits else []
        except WorkerLostError as error:
            if len(visits) > 1:
                return [each for one in visits for each in self._read(worker, job, [one], *more)]
            results = [error]
        read = []
        for visit, result in zip(visits, results, strict=True):
            if isinstance(result, BacktrailError):
                self._archive.tasks.mark_failed("words", visit.id, str(result))
            else:
                read.append((visit, result))
        return read


class MeaningStage(Stage):
    name = "meaning"
    activity = "Embedding"
    purpose = "Indexing meaning"
    waits_for_idle = True
    time_limit = 900.0  # the first call downloads the model

    def __init__(self, engine: SearchEngine) -> None:
        self._engine = engine

    def pending(self) -> int:
        return self._engine.count_unembedded()

    def step(self, worker: Worker) -> bool:
        if batch := self._engine.unembedded(_BATCH):
            self._engine.store_vectors(worker.call_with_retry(embed, batch))
        return bool(batch)


class LayoutStage(Stage):
    name = "layout"
    activity = "Rendering"
    purpose = "Drawing thumbnails and blocks"
    waits_for_idle = True

    def __init__(self, core: Core, rendering: Rendering) -> None:
        self._home = core.home
        self._archive = core.archive
        self._snapshots = core.snapshots
        self._rendering = rendering

    def pending(self) -> int:
        return self._archive.tasks.count("layout")

    def step(self, worker: Worker) -> bool:
        visits = self._archive.catalog.visits(self._archive.tasks.next("layout", 1))
        for visit in visits:
            is_seen = self._snapshots.is_seen(visit.id)
            known = self._archive.versions.rendition_of(visit.id)
            is_done = not self._lacks_thumbnail(visit) if is_seen else _is_settled(known)
            if is_done or (self._is_thin(visit) and not self._lacks_thumbnail(visit)):
                self._archive.tasks.finish("layout", [visit.id])
            elif self._snapshots.is_awaited(visit):
                time.sleep(_SNAPSHOT_POLL_SECONDS)
            elif is_seen:
                self._add_thumbnail(worker, visit)
                self._archive.tasks.finish("layout", [visit.id])
            elif isinstance(result := self._rendering.attempt(worker, visit), BacktrailError):
                self._archive.tasks.mark_failed("layout", visit.id, str(result))
        return bool(visits)

    def _is_thin(self, visit: Visit) -> bool:
        """Whether only its readable copy is left, whose render would spoil its thumbnail."""
        capture = self._archive.catalog.capture(visit.id)
        return capture is not None and capture.status == THIN_STATUS

    def _lacks_thumbnail(self, visit: Visit) -> bool:
        versions = self._archive.versions
        version = versions.version_of(visit.id)
        return version is not None and not versions.renditions.thumbnail(version)

    def _add_thumbnail(self, worker: Worker, visit: Visit) -> None:
        """Render a thumbnail for a tab that was never in front long enough for a screenshot."""
        versions = self._archive.versions
        with suppress(BacktrailError):  # its words and layout are in, whatever happens here
            find_chromium()
            thumbnail = worker.call(jobs.render, self._home, visit).thumbnail
            with self._archive.transaction():
                if self._lacks_thumbnail(visit) and (version := versions.version_of(visit.id)):
                    versions.renditions.put_thumbnail(version, thumbnail)


def _was_just_opened(visit: Visit) -> bool:
    is_live = visit.source in (Source.BROWSED, Source.FETCHED)
    return is_live and datetime.now(UTC) - visit.time < _RECENT


def _is_settled(rendition: Rendition | None) -> bool:
    """Whether another visit to this version has been rendered, and this one would look the same."""
    return (
        rendition is not None
        and rendition.kind != "parsed"
        and sum(len(block.text) for block in rendition.blocks) > _SHELL_LENGTH
    )
