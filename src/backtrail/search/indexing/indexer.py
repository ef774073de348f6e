"""Takes in what the workers read, and keeps the catalog and the search index in step."""

import threading
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from backtrail.core import Core
from backtrail.page.model import Rendition
from backtrail.progress import OnProgress
from backtrail.search.documents import prepare
from backtrail.search.engine import SearchEngine
from backtrail.search.enrichments import Enricher, Enrichment, merged
from backtrail.search.indexing.jobs import ParseResult
from backtrail.store.entries import Visit
from backtrail.store.eraser import ForgetRequest, Forgetter, Plan
from backtrail.store.erasure import Erasure
from backtrail.store.event_index import EventTotals
from backtrail.store.exchange import Source
from backtrail.store.pages import HTML_TYPES
from backtrail.store.versions import version_id

_WORTH_COMPACTING = 500  # pages


class Inputs(NamedTuple):
    """What a visit's text is read from, beside its own record."""

    events: EventTotals
    embedded: list[str]  # its frames and captions, but for those that a rule keeps unindexed


class Indexer(Forgetter):
    name = "index"

    def __init__(self, core: Core, engine: SearchEngine) -> None:
        self.lock = threading.RLock()
        self._core = core
        self._snapshots = core.snapshots
        self._archive = core.archive
        self._engine = engine
        self._policy = core.policy
        self._stages = core.pipeline.stages
        # A task stays queued until the index has committed its result, so a crash repeats it.
        self._uncommitted: defaultdict[str, set[str]] = defaultdict(set)
        self._inputs_read: dict[Visit, Inputs] = {}
        self._weights: dict[str, float] = {}
        self._to_queue: defaultdict[str, list[str]] = defaultdict(list)
        self._stored_since_compacting = 0

    def uncommitted(self, task: str) -> set[str]:
        with self.lock:
            return set(self._uncommitted[task])

    def inputs(self, visit: Visit) -> Inputs:
        embedded = self._archive.uses.embedded_in(visit.id)
        return Inputs(
            self._archive.events.totals(visit.id),
            [each.id for each in embedded if self._policy.indexes(each.url, each.media_type)],
        )

    def store(
        self, task: str, visit: Visit, result: ParseResult, inputs: Inputs | None = None
    ) -> None:
        """Take in what a worker read, unless the visit was forgotten meanwhile.

        `inputs` are those that it was read from. If they change, it is read again.
        """
        with self.lock:
            if task == "layout" and self._snapshots.is_seen(visit.id):
                return
            if inputs and not set(inputs.embedded) <= set(self.inputs(visit).embedded):
                self._archive.tasks.add("words", [visit.id])  # some of its text was forgotten
                return
            is_browsed = visit.source is Source.BROWSED
            if is_browsed:
                self._snapshots.join(visit)
            self.drop_removed()
            is_redirect = result.rendition.is_redirect and result.rendition.kind == "parsed"
            is_searchable = self._policy.indexes(visit.url, visit.media_type) and not is_redirect
            result = self._best(visit, result) if is_searchable else _without_text(result)
            versions = self._archive.versions
            earlier = versions.version_of(visit.id)
            with self._archive.transaction():
                if self._archive.catalog.visit(visit.id) is None:
                    return
                versions.record(visit.id, result.version, result.rendition)
                if result.thumbnail:
                    versions.renditions.put_thumbnail(result.version, result.thumbnail)
            if is_searchable:
                self._engine.put(visit, result.version, result.document)
            else:
                self._engine.remove([visit.id])
            self._uncommitted[task].add(visit.id)
            self._stored_since_compacting += 1
            if inputs:
                self._inputs_read[visit] = inputs
            if is_browsed and (weight := self._snapshots.weight(visit.id)):
                self._weights[visit.id] = weight
            if earlier and earlier != result.version:
                self._to_queue["words"] += self._snapshots.visits_to_reindex(earlier)
            if task == "words":
                if is_searchable and visit.media_type in HTML_TYPES:
                    self._to_queue["layout"].append(visit.id)  # also for when it is turned on
                self._queue_followers([visit])
            self._archive.linker.note_markup(visit.id, result.resources, result.rendition.frames)
            self.drop_removed()

    def store_titles(self, results: Sequence[tuple[Visit, ParseResult]]) -> None:
        """Like `store`, for lines of history, which have no events or resources."""
        versions = self._archive.versions
        with self.lock:
            self.drop_removed()
            with self._archive.transaction():
                present = self._archive.records.visits_among(visit.id for visit, _ in results)
                known = versions.renditions.titles(result.version for _, result in results)
                indexed, unindexed = [], []
                for visit, result in (each for each in results if each[0].id in present):
                    if not self._policy.indexes(visit.url, visit.media_type):
                        unindexed.append((visit, _without_text(result)))
                    elif result.version in known:
                        indexed.append((visit, self._best(visit, result)))
                    else:
                        indexed.append((visit, result))
                versions.record_all(
                    {visit.id: result.version for visit, result in indexed + unindexed},
                    {result.version: result.rendition for _, result in indexed + unindexed},
                )
            self._engine.remove({visit.id for visit, _ in unindexed})
            self._engine.put_all(
                [(visit, result.version, result.document) for visit, result in indexed]
            )
            self._uncommitted["words"] |= present
            self._queue_followers([visit for visit, _ in indexed + unindexed])
            self._stored_since_compacting += len({result.version for _, result in indexed})
            self.drop_removed()

    def enrich(self, visit_ids: Collection[str]) -> None:
        """Ask every `Enricher` about these visits again. Searches see it when this returns."""
        with self.lock:
            self._ask_enrichers(visit_ids)
            self._engine.commit()

    def drop_removed(self) -> None:
        """Take the visits that have left the catalog out of the index and the stages' stores."""
        with self.lock:
            if removed := self._archive.tasks.removed_visits():
                self._engine.remove(removed)
                self._engine.commit()
                for stage in list(self._stages.values()):
                    stage.drop(removed)
                self._archive.tasks.finish_removal(removed)

    def commit(self) -> None:
        with self.lock:
            if not any(self._uncommitted.values()):
                return
            if self._weights:
                self._engine.weigh("reading", self._weights)
            self._ask_enrichers(self._uncommitted["words"])
            self._engine.commit()
            with self._archive.transaction():
                for visit, inputs in self._inputs_read.items():
                    if self.inputs(visit) != inputs:
                        self._to_queue["words"].append(visit.id)
                for task, visit_ids in self._uncommitted.items():
                    self._archive.tasks.finish(task, visit_ids)
                for task, queued in self._to_queue.items():
                    self._archive.tasks.add(task, queued)
            self._uncommitted.clear()
            self._to_queue.clear()
            self._inputs_read.clear()
            self._weights.clear()

    def settle(self, on_progress: OnProgress, *, strict: bool = True) -> None:
        """Return once every page is searchable, with the frames that turn out to be its own."""
        self._core.eraser.await_catalog(on_progress)
        self._core.pipeline.settle(on_progress, strict=strict)
        self._archive.linker.catch_up()
        self._core.pipeline.settle(on_progress, strict=strict)

    def compact(self) -> None:
        """Merge the index, if enough pages have been stored since the last time."""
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
            self._engine.clear()
            self._archive.versions.clear()
            for stage in self._stages.values():
                stage.clear()

    def plan(self, erasure: Erasure, request: ForgetRequest) -> Plan:
        """Name the kept visits that showed the text of a frame that goes."""
        showing = self._archive.uses.visits_showing(erasure.captures)
        return Plan(keys={"showing": sorted(set(showing) - set(erasure.visits))})

    def apply(self, erasure: Erasure, plan: Plan) -> None:
        with self.lock:
            if showing := plan.keys.get("showing"):
                pages = {visit.page for visit in self._archive.catalog.visits(showing)}
                self.requeue([*showing, *self._snapshots.drop_thumbnails(pages)])
                self._archive.versions.unrecord(showing)
                self._engine.erase(showing, pages)
                self._core.pipeline.wake()
            if erasure.visits:
                self.requeue(self._snapshots.drop_thumbnails(erasure.pages))
                self._engine.erase(erasure.visits, erasure.pages)
            self.drop_removed()

    def _ask_enrichers(self, visit_ids: Collection[str]) -> None:
        if enrichers := self._core.all(Enricher):
            visits = self._archive.catalog.visits(visit_ids)
            answers = [enricher.enrichments(visits) for enricher in enrichers]
            enrichments = dict.fromkeys((visit.id for visit in visits), Enrichment())
            for key in enrichments.keys() & set().union(*answers):
                enrichments[key] = merged(each[key] for each in answers if key in each)
            self._engine.enrich(enrichments)

    def _queue_followers(self, visits: list[Visit]) -> None:
        for name, stage in self._stages.items():
            if followed := [visit.id for visit in visits if visit.source in stage.follows]:
                self._to_queue[name] += followed

    def _best(self, visit: Visit, result: ParseResult) -> ParseResult:
        """The result, or else the version's rendered or seen rendition, which is better."""
        known = self._archive.versions.renditions.get(result.version)
        kinds = (result.rendition.kind, known and known.kind)
        if "seen" in kinds and (seen := self._as_seen(visit, result, known)):
            return seen
        if known and kinds == ("parsed", "rendered"):
            return replace(result, rendition=known, document=prepare(visit.url, known))
        return result

    def _as_seen(
        self, visit: Visit, result: ParseResult, known: Rendition | None
    ) -> ParseResult | None:
        """The version as its latest visit saw it, weighted by the reading time of all of them."""
        witnesses = self._archive.events.visits_with(result.version, "snapshot", also=visit.id)
        if not witnesses:
            return None
        is_superseded = known and known.kind == "seen" and witnesses[0] != visit.id
        rendition = known if known and is_superseded else result.rendition
        rendition = self._snapshots.attended(rendition, witnesses)
        pictured = self._archive.events.visits_with(result.version, "screenshot", also=visit.id)
        return replace(
            result,
            rendition=rendition,
            document=prepare(visit.url, rendition),
            thumbnail=result.thumbnail if pictured[:1] == [visit.id] else b"",
        )


def _without_text(result: ParseResult) -> ParseResult:
    """The result for an unindexed page. Forgetting still needs to know what it embeds."""
    return replace(
        result,
        version=version_id(result.version, "unindexed"),
        rendition=replace(result.rendition, title="", blocks=(), description=""),
        thumbnail=b"",
    )
