"""Takes in what the workers read, and keeps the catalog and the search index in step."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

from backtrail.archive.archive import Archive
from backtrail.archive.entries import Visit
from backtrail.archive.erasure import Erasure
from backtrail.archive.exchange import Source
from backtrail.archive.pages import HTML_TYPES
from backtrail.archive.versions import version_id
from backtrail.capture.privacy.policy import Policy
from backtrail.page.model import Rendition
from backtrail.search.documents import prepare
from backtrail.search.engine import SearchEngine
from backtrail.service.background.jobs import Reading
from backtrail.service.companion.sightings import Extent, Sightings

_WORTH_COMPACTING = 500  # pages


class Indexer:
    def __init__(self, archive: Archive, engine: SearchEngine, policy: Policy) -> None:
        self.lock = threading.RLock()
        self.sightings = Sightings(archive)
        self._archive = archive
        self._engine = engine
        self._policy = policy
        # A task stays queued until the index has committed its result, so a crash repeats it.
        self._uncommitted: defaultdict[str, set[str]] = defaultdict(set)
        self._notes_read: dict[str, Extent] = {}
        self._weights: dict[str, float] = {}
        self._later_tasks = {"layout": False}  # and whether each is for every visit
        self._to_queue: defaultdict[str, list[str]] = defaultdict(list)
        self._clearers: list[Callable[[], None]] = []
        self._stored_since_compacting = 0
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

    def store(self, task: str, visit: Visit, reading: Reading, notes: Extent | None = None) -> None:
        """A reading of a visit that was forgotten meanwhile is dropped.

        `notes` are those that the visit had before it was read. If more come, it is read again.
        """
        with self.lock:
            if task == "layout" and self.sightings.is_seen(visit.id):
                return
            is_browsed = visit.source is Source.BROWSED
            if is_browsed and (joined := self.sightings.join(visit)):
                self._engine.remove(joined)
            is_redirect = reading.rendition.is_redirect and reading.rendition.kind == "parsed"
            is_searchable = self._policy.indexes(visit.url, visit.media_type) and not is_redirect
            reading = self._best(visit, reading) if is_searchable else _without_text(reading)
            versions = self._archive.versions
            earlier = versions.version_of(visit.id)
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
            self._stored_since_compacting += 1
            if notes:
                self._notes_read[visit.id] = notes
            if is_browsed and (weight := self.sightings.weight(visit.id)):
                self._weights[visit.id] = weight
            if earlier and earlier != reading.version:
                self._to_queue["words"] += self.sightings.heirs(earlier)
            for later, every_visit in self._later_tasks.items() if task == "words" else ():
                if every_visit or (is_searchable and visit.media_type in HTML_TYPES):
                    self._to_queue[later].append(visit.id)
            framed = versions.frames_among_visits(visit, reading.rendition)
            if frames := [each for each in framed if not self.sightings.is_seen(each)]:
                self._engine.remove(frames)
                self._engine.commit()
                self._archive.ledger.demote(frames)

    def commit(self) -> None:
        with self.lock:
            if not any(self._uncommitted.values()):
                return
            if self._weights:
                self._engine.weigh("reading", self._weights)
            self._engine.commit()
            with self._archive.database.transaction():
                for visit_id, notes in self._notes_read.items():
                    if self.sightings.extent(visit_id) != notes:
                        self._to_queue["words"].append(visit_id)
                for task, visit_ids in self._uncommitted.items():
                    self._archive.tasks.finish(task, visit_ids)
                for task, queued in self._to_queue.items():
                    self._archive.tasks.add(task, queued)
            self._uncommitted.clear()
            self._to_queue.clear()
            self._notes_read.clear()
            self._weights.clear()

    def compact(self) -> None:
        """Call it when a bulk of pages is in."""
        if self._stored_since_compacting >= _WORTH_COMPACTING:
            self._stored_since_compacting = 0
            self._engine.compact()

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
            self.requeue(self.sightings.disown(erasure.pages))
            self._engine.erase(erasure.visits, erasure.pages)

    def _best(self, visit: Visit, reading: Reading) -> Reading:
        """Another visit to a version that was rendered or seen must not undo that."""
        known = self._archive.versions.renditions.get(reading.version)
        kinds = (reading.rendition.kind, known and known.kind)
        if "seen" in kinds and (seen := self._as_seen(visit, reading, known)):
            return seen
        if known and kinds == ("parsed", "rendered"):
            return replace(reading, rendition=known, document=prepare(visit.url, known))
        return reading

    def _as_seen(self, visit: Visit, reading: Reading, known: Rendition | None) -> Reading | None:
        """In whatever order visits are read, the latest shows a version and all weigh it."""
        witnesses = self.sightings.witnesses(reading.version, "snapshot", also=visit.id)
        if not witnesses:
            return None
        is_superseded = known and known.kind == "seen" and witnesses[0] != visit.id
        rendition = known if known and is_superseded else reading.rendition
        rendition = self.sightings.attended(rendition, witnesses)
        pictured = self.sightings.witnesses(reading.version, "screenshot", also=visit.id)
        return replace(
            reading,
            rendition=rendition,
            document=prepare(visit.url, rendition),
            thumbnail=reading.thumbnail if pictured[:1] == [visit.id] else b"",
        )


def _without_text(reading: Reading) -> Reading:
    """Forgetting still has to know what an unindexed page embeds."""
    return replace(
        reading,
        version=version_id(reading.version, "unindexed"),
        rendition=replace(reading.rendition, title="", blocks=()),
        thumbnail=b"",
    )
