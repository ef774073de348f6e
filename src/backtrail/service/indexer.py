"""Takes in what the workers read, and keeps the catalog and the search index in step."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

from backtrail.archive.archive import Archive
from backtrail.archive.entries import Visit
from backtrail.archive.erasure import Erasure
from backtrail.archive.pages import HTML_TYPES
from backtrail.archive.versions import version_id
from backtrail.capture.policy import Policy
from backtrail.search.documents import prepare
from backtrail.search.engine import SearchEngine
from backtrail.service.jobs import Reading


class Indexer:
    def __init__(self, archive: Archive, engine: SearchEngine, policy: Policy) -> None:
        self.lock = threading.RLock()
        self._archive = archive
        self._engine = engine
        self._policy = policy
        # A task stays queued until the index has committed its result, so a crash repeats it.
        self._uncommitted: defaultdict[str, set[str]] = defaultdict(set)
        self._later_tasks = {"layout": False}  # and whether each is for every visit
        self._to_queue: defaultdict[str, list[str]] = defaultdict(list)
        self._clearers: list[Callable[[], None]] = []
        if engine.is_empty():
            archive.tasks.add_every_visit("words")

    def follow_with(self, task: str, *, every_visit: bool = False) -> None:
        """Queue `task` for each searchable HTML visit, or for all, once its words are in."""
        self._later_tasks[task] = every_visit

    def on_start_over(self, clear: Callable[[], None]) -> None:
        """Have a feature drop its derived data for a rebuild, which then queues every visit."""
        self._clearers.append(clear)

    def uncommitted(self, task: str) -> set[str]:
        with self.lock:
            return set(self._uncommitted[task])

    def store(self, task: str, visit: Visit, reading: Reading) -> None:
        """A reading of a visit that was forgotten meanwhile is dropped."""
        with self.lock:
            is_searchable = self._policy.indexes(visit.url, visit.media_type)
            reading = self._best(visit, reading) if is_searchable else _without_text(reading)
            versions = self._archive.versions
            with self._archive.database.transaction():
                if self._archive.catalog.visit(visit.id) is None:
                    return
                versions.record(visit.id, reading.version, reading.rendition, reading.resources)
                if reading.thumbnail:
                    versions.renditions.put_thumbnail(reading.version, reading.thumbnail)
            if is_searchable:
                self._engine.put(visit, reading.version, reading.document)
            else:
                self._engine.remove([visit.id])
            self._uncommitted[task].add(visit.id)
            for later, every_visit in self._later_tasks.items() if task == "words" else ():
                if every_visit or (is_searchable and visit.media_type in HTML_TYPES):
                    self._to_queue[later].append(visit.id)
            if frames := versions.frames_among_visits(visit, reading.rendition):
                self._engine.remove(frames)
                self._engine.commit()
                self._archive.ledger.demote(frames)

    def commit(self) -> None:
        with self.lock:
            if not any(self._uncommitted.values()):
                return
            self._engine.commit()
            with self._archive.database.transaction():
                for task, visit_ids in self._uncommitted.items():
                    self._archive.tasks.finish(task, visit_ids)
                for task, queued in self._to_queue.items():
                    self._archive.tasks.add(task, queued)
            self._uncommitted.clear()
            self._to_queue.clear()

    def requeue(self, visit_ids: Collection[str]) -> None:
        with self.lock:
            self.commit()
            self._archive.tasks.add("words", visit_ids)

    def start_over(self) -> None:
        with self.lock:
            self.commit()
            self._archive.tasks.add_every_visit("words")
            self._engine.clear()
            self._archive.versions.clear()
            for clear in self._clearers:
                clear()

    def erase(self, erasure: Erasure) -> None:
        with self.lock:
            self._engine.erase(erasure.visits, erasure.pages)

    def _best(self, visit: Visit, reading: Reading) -> Reading:
        """Another visit to a version that was rendered must not undo that."""
        if reading.rendition.kind == "parsed":
            known = self._archive.versions.renditions.get(reading.version)
            if known and known.kind != "parsed":
                return replace(reading, rendition=known, document=prepare(visit.url, known))
        return reading


def _without_text(reading: Reading) -> Reading:
    """Forgetting still has to know what an unindexed page embeds."""
    return replace(
        reading,
        version=version_id(reading.version, "unindexed"),
        rendition=replace(reading.rendition, title="", blocks=()),
        thumbnail=b"",
    )
