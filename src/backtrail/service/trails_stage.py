"""The background work of trails: how each visit was reached, and the words that led to it."""

from collections.abc import Collection
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from backtrail.archive.archive import Archive
from backtrail.archive.entries import Visit
from backtrail.archive.exchange import Source
from backtrail.errors import BacktrailError
from backtrail.service.core import Core
from backtrail.service.home import Home
from backtrail.service.pipeline import Stage
from backtrail.service.worker import Worker, WorkerLostError, outcome
from backtrail.trails.arrivals import Arrival, Arrivals
from backtrail.trails.expansion import THRESHOLD
from backtrail.trails.steps import Steps

if TYPE_CHECKING:
    from backtrail.trails.tracing import Step

_TAKEN = 2000
_BATCH = 32
_OLDEST = """SELECT visit FROM tasks JOIN captures ON id = visit
             WHERE task = 'trails' AND problem IS NULL ORDER BY time, id LIMIT ?"""


class Tracing(Stage):
    name = "trails"
    activity = "Tracing links"
    adds_words = True
    niceness = 10

    def __init__(self, core: Core, steps: Steps) -> None:
        self._core = core
        self._archive = core.archive
        self._steps = steps
        self._arrivals = Arrivals(core.archive.catalog)

    def pending(self) -> int:
        return self._archive.tasks.count(self.name)

    def step(self, worker: Worker) -> bool:
        # Oldest first, so that a rebuild grows the same template clusters.
        visits = self._archive.catalog.visits(self._archive.database.column(_OLDEST, [_TAKEN]))
        arrivals = self._sift(visits)
        for start in range(0, len(arrivals), _BATCH):
            batch = arrivals[start : start + _BATCH]
            self._store(batch, self._trace(worker, batch))
        return bool(visits)

    def erase(self) -> None:
        """Take back the words that forgotten pages lent to those that stay."""
        with self._core.indexer.lock:
            orphans = self._steps.orphans()
            self._archive.tasks.add(self.name, orphans)
            self._withdraw(orphans)
            self._steps.templates.purge()

    def _sift(self, visits: list[Visit]) -> list[Arrival]:
        """Those with no page to come from are finished here, without reading them."""
        with self._core.indexer.lock:
            self._requeue_followers(visits)
            with self._archive.database.transaction():  # so that no click slips in unseen
                found = {visit.id: self._arrival(visit) for visit in visits}
                unreached = [key for key, arrival in found.items() if arrival is None]
                stale = self._steps.sources(unreached)
                self._archive.tasks.finish(self.name, set(unreached) - stale.keys())
            self._withdraw(stale)
        return [arrival for arrival in found.values() if arrival]

    def _requeue_followers(self, visits: list[Visit]) -> None:
        """A page can be imported after the one it led to, or a rule can come to cover it."""
        followers = {
            (each, visit.id) for visit in visits for each in self._arrivals.followers(visit)
        }
        settled = self._steps.sources({follower for follower, _ in followers}).items()
        barred = self._steps.onward([visit.id for visit in visits if not self._may_read(visit)])
        self._archive.tasks.add(self.name, {*barred, *(each for each, _ in followers - settled)})

    def _arrival(self, visit: Visit) -> Arrival | None:
        if (arrival := self._arrivals.of(visit)) is None or not self._may_read(visit):
            return None
        candidates = tuple(filter(self._may_read, arrival.candidates))
        return replace(arrival, candidates=candidates) if candidates else None

    def _may_read(self, visit: Visit) -> bool:
        is_indexed = self._core.policy.indexes(visit.url, visit.media_type)
        return is_indexed and visit.source is not Source.FETCHED

    def _trace(self, worker: Worker, batch: list[Arrival]) -> list["Step | None"]:
        try:
            call = worker.insist if len(batch) == 1 else worker.call
            return call(_trace_all, self._core.home, batch, THRESHOLD)
        except WorkerLostError:
            if len(batch) == 1:
                return [None]
            return [step for arrival in batch for step in self._trace(worker, [arrival])]

    def _store(self, batch: list[Arrival], steps: list["Step | None"]) -> None:
        engine = self._core.engine
        with self._core.indexer.lock:
            earlier = self._steps.sources([arrival.visit.id for arrival in batch])
            for arrival, step in zip(batch, steps, strict=True):
                visit_id = arrival.visit.id
                if step and not self._may_read(step.source):
                    step = None
                if visit_id in earlier and not (step and step.source.id == earlier[visit_id]):
                    self._withdraw([visit_id])
                if step and self._put(step):
                    engine.lead(visit_id, step.findings.evidence.lead)
            engine.commit()
            with self._archive.database.transaction():
                # One that got a note meanwhile, or lost a page, stays queued.
                done = [each.visit.id for each in batch if self._arrival(each.visit) == each]
                self._archive.tasks.finish(self.name, done)

    def _put(self, step: "Step") -> bool:
        """Unless one of its visits was forgotten meanwhile."""
        ids = {step.visit.id, step.source.id, step.forwarder or step.visit.id}
        with self._archive.database.transaction():
            if is_whole := len(self._archive.catalog.visits(ids)) == len(ids):
                self._steps.put(step)
        return is_whole

    def _withdraw(self, visit_ids: Collection[str]) -> None:
        """Erased now, for once the step is gone nothing tells which page its words came from."""
        if visits := self._archive.catalog.visits(visit_ids):
            for visit in visits:
                self._core.engine.lead(visit.id, "")
            self._core.engine.erase([], {visit.page for visit in visits})
            self._steps.remove(visit_ids)


def _trace_all(home: Home, batch: list[Arrival], threshold: float) -> list["Step | None"]:
    from backtrail.trails.tracing import Tracer  # only workers need it

    with closing(Archive(home.path, home.key)) as archive:
        tracer = Tracer(archive, threshold)
        results = [outcome(tracer.trace, arrival) for arrival in batch]
    return [None if isinstance(result, BacktrailError) else result for result in results]
