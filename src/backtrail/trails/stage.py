"""The background work of trails: how each visit was reached, and the words that led to it."""

from collections.abc import Collection
from contextlib import closing
from typing import TYPE_CHECKING

from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.ingest.pipeline import Stage
from backtrail.ingest.worker import Worker, WorkerLostError, result_or_error
from backtrail.search.engine import SearchEngine
from backtrail.search.indexing.indexer import Indexer
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.store.eraser import Forgetter, Plan
from backtrail.store.erasure import Erasure
from backtrail.store.exchange import Source
from backtrail.store.home import Home
from backtrail.trails.arrivals import Arrival, Arrivals
from backtrail.trails.steps import Steps
from backtrail.trails.tabs import TAB_LIFE

if TYPE_CHECKING:
    from backtrail.trails.tracing import Step

Traced = dict[str, "Step | None"]  # by visit

_TAKEN = 2000
_BATCH, _HISTORY_BATCH = 64, 500  # a line of history has no page to read


class TrailStage(Stage, Forgetter):
    """The stage that finds the link to each visit, stores it as a step and indexes its words."""

    name = "trails"
    activity = "Tracing links"
    purpose = "Following trails"
    follows = frozenset(Source)
    adds_words = True
    niceness = 10

    def __init__(self, core: Core) -> None:
        self._core = core
        self._archive = core.archive
        self._steps = core.get(Steps)

    def pending(self) -> int:
        return self._archive.tasks.count(self.name)

    def step(self, worker: Worker) -> bool:
        # Oldest first, so that a rebuild grows the same template clusters.
        visits = self._archive.catalog.visits(self._archive.tasks.take_oldest(self.name, _TAKEN))
        if not visits:
            return False
        arrivals = Arrivals(self._archive, visits)
        # Not through the queue, where two visits could go on queueing each other for ever.
        if neighbours := self._neighbours(arrivals, visits):
            self._update_steps(worker, Arrivals(self._archive, neighbours), neighbours)
        self._update_steps(worker, arrivals, visits)
        return True

    def drop(self, visit_ids: Collection[str]) -> None:
        self._steps.drop_visits(visit_ids)

    def clear(self) -> None:
        self._steps.clear()

    def apply(self, erasure: Erasure, plan: Plan) -> None:
        """Remove the anchor text that forgotten pages gave to those that stay."""
        with self._core.get(Indexer).lock:
            orphans = self._steps.orphans()
            self._archive.tasks.add(self.name, orphans)
            self._remove_steps(orphans)
            self._steps.templates.purge()
            if erasure.captures:
                self._steps.database.scrub()

    def _update_steps(self, worker: Worker, arrivals: Arrivals, visits: list[Visit]) -> None:
        found = {visit.id: self._arrival(arrivals, visit) for visit in visits}
        # Those with no page to come from are finished without being read.
        self._store({key: None for key, arrival in found.items() if arrival is None})
        traceable = [arrival for arrival in found.values() if arrival]
        is_history = all(each.visit.source is Source.HISTORY for each in traceable)
        size = _HISTORY_BATCH if is_history else _BATCH
        for start in range(0, len(traceable), size):
            self._store(self._trace(worker, traceable[start : start + size]))

    def _neighbours(self, arrivals: Arrivals, visits: list[Visit]) -> list[Visit]:
        """The other visits whose source or reading time these visits may change."""
        taken = {visit.id for visit in visits}
        # Most often all later visits are still queued, and will find these themselves.
        last = self._archive.tasks.last_done(self.name, visits[0].time, visits[-1].time + TAB_LIFE)
        earlier = [visit for visit in visits if last and visit.time <= last]
        links = {(each, visit.id) for visit in earlier for each in arrivals.followers(visit)}
        links -= self._steps.sources({follower for follower, _ in links}).items()
        again = {follower for follower, _ in links}
        source_of = self._steps.followers_of(taken)
        sources = self._archive.catalog.visits(set(source_of.values()))
        unreadable = {visit.id for visit in sources if not self._may_read(visit)}
        again |= {follower for follower, source in source_of.items() if source in unreadable}
        affected = {each for visit in visits for each in arrivals.affected_by(visit)}
        again |= self._steps.sources(affected).keys()
        return self._archive.catalog.visits(again - taken)

    def _arrival(self, arrivals: Arrivals, visit: Visit) -> Arrival | None:
        if (arrival := arrivals.of(visit)) is None or not self._may_read(visit):
            return None
        candidates = tuple(filter(self._may_read, arrival.candidates))
        return arrival._replace(candidates=candidates) if candidates else None

    def _may_read(self, visit: Visit) -> bool:
        is_indexed = self._core.policy.indexes(visit.url, visit.media_type)
        return is_indexed and visit.source is not Source.FETCHED

    def _trace(self, worker: Worker, batch: list[Arrival]) -> Traced:
        try:
            call = worker.call_with_retry if len(batch) == 1 else worker.call
            return call(_trace_all, self._core.home, batch, self._core.config.trail_threshold)
        except WorkerLostError:
            if len(batch) == 1:
                return {batch[0].visit.id: None}
            return {each.visit.id: self._trace(worker, [each])[each.visit.id] for each in batch}

    def _store(self, traced: Traced) -> None:
        # Beyond a forwarder, a source is one that `_arrival` has not seen.
        steps = [step for step in traced.values() if step and self._may_read(step.source)]
        with self._core.get(Indexer).lock:
            sources = {step.visit.id: step.source.id for step in steps}
            self._remove_steps(dict(self._steps.sources(traced).items() - sources.items()))
            kept = self._put(steps)
            for step in kept:
                self._core.get(SearchEngine).set_anchor_text(
                    step.visit.id, step.analysis.evidence.anchor_text
                )
            if kept:
                self._core.get(SearchEngine).commit()
            self._archive.tasks.finish_taken(self.name, traced)

    def _put(self, steps: list["Step"]) -> list["Step"]:
        """Store and return the steps whose visits all still exist, and queue the others again."""
        needed = {s.visit.id: {s.visit.id, s.source.id, s.forwarder or s.visit.id} for s in steps}
        present = self._archive.records.visits_among(set().union(*needed.values()))
        kept = [step for step in steps if needed[step.visit.id] <= present]
        self._steps.put_all(kept)
        self._archive.tasks.add(self.name, [key for key, ids in needed.items() if ids - present])
        return kept

    def _remove_steps(self, visit_ids: Collection[str]) -> None:
        """Remove steps, and erase their anchor text from the index at once.

        Once a step is gone, nothing tells which page those words came from.
        """
        if visits := self._archive.catalog.visits(visit_ids):
            for visit in visits:
                self._core.get(SearchEngine).set_anchor_text(visit.id, "")
            self._core.get(SearchEngine).erase([], {visit.page for visit in visits})
            self._steps.remove(visit_ids)


def _trace_all(home: Home, batch: list[Arrival], threshold: float) -> Traced:
    from backtrail.trails.tracing import Tracer  # only workers need it

    with closing(Archive(home.path, home.key)) as archive:
        tracer = Tracer(archive, batch, threshold)
        found = {arrival.visit.id: result_or_error(tracer.trace, arrival) for arrival in batch}
    return {key: None if isinstance(step, BacktrailError) else step for key, step in found.items()}
