"""Trails: visits joined by followed links, and what the reader was looking for on them."""

from collections.abc import Iterator, Sequence
from itertools import islice

from backtrail.core import Core
from backtrail.search.engine import SearchEngine
from backtrail.store.entries import Visit
from backtrail.trails.interface import TrailsInterface
from backtrail.trails.method.need import WeightedEvidence, need_of
from backtrail.trails.method.queries import typed_query
from backtrail.trails.method.terms import readings_of
from backtrail.trails.model import FollowedLink, Trail, TrailVisit, VisitContext
from backtrail.trails.paths import trails_among
from backtrail.trails.steps import Links, Steps

_WEIGHED_STEPS = 30  # the last of a trail; earlier ones would count for little
_MAX_WAY = 50
_MAX_QUERY_WORDS = 20


class Trails(TrailsInterface):
    def __init__(self, core: Core, steps: Steps) -> None:
        self._core = core
        self._catalog = core.archive.catalog
        self._steps = steps

    def find(
        self, query: str = "", limit: int | None = None, offset: int = 0, *, with_text: bool = False
    ) -> list[Trail]:
        found = self._matching(query) if query.strip() else self._all()
        end = None if limit is None else offset + limit
        return [self._trail(visits, with_text) for visits in islice(found, offset, end)]

    def way(self, visit: Visit) -> VisitContext:
        """Unlike a trail, this reaches across pauses."""
        before = [visit.id]
        while len(before) <= _MAX_WAY and (source := self._source(before[-1])):
            if source in before:
                break
            before.append(source)
        after: list[str] = []
        frontier = [visit.id]
        while frontier and len(after) < _MAX_WAY:
            frontier = [key for key in self._steps.onward(frontier) if key not in before]
            after += frontier
        earlier = {each.id: each for each in self._catalog.visits(before)} | {visit.id: visit}
        *stops, here = self._stops([earlier[key] for key in reversed(before) if key in earlier])
        onward = self._stops(self._catalog.visits(after[:_MAX_WAY]))
        return VisitContext(tuple(stops), here, onward, self.through(visit))

    def through(self, visit: Visit) -> Trail | None:
        sessions = self._steps.sessions(self._steps.times([visit.id]))
        visits = next((each for each in self._within(sessions) if visit in each), None)
        return self._trail(visits, with_text=False) if visits else None

    def _source(self, visit_id: str) -> str | None:
        return self._steps.sources([visit_id]).get(visit_id)

    def _all(self) -> Iterator[list[Visit]]:
        return self._within(self._steps.sessions())

    def _matching(self, query: str) -> Iterator[list[Visit]]:
        holders = [
            self._steps.with_keywords(terms) | self._core.get(SearchEngine).visits_with_words(word)
            for word, terms in list(readings_of(query).items())[:_MAX_QUERY_WORDS]
        ]
        times = self._steps.times(min(holders, key=len, default=set()))
        for trail in self._within(self._steps.sessions(times)):
            if all(any(visit.id in ids for visit in trail) for ids in holders):
                yield trail

    def _within(self, sessions: Iterator[Links]) -> Iterator[list[Visit]]:
        for links in sessions:
            yield from trails_among(self._catalog.visits({*links, *links.values()}), links)

    def _trail(self, visits: Sequence[Visit], with_text: bool) -> Trail:
        steps = [
            WeightedEvidence(evidence, self._steps.relations.reliabilities(visit.id))
            for visit in visits[-_WEIGHED_STEPS:]
            if (evidence := self._steps.evidence(visit.id))
        ]
        need = need_of(steps, self._core.get(SearchEngine).rarity, with_text=with_text)
        return Trail(self._stops(visits), need)

    def _stops(self, visits: Sequence[Visit]) -> tuple[TrailVisit, ...]:
        ids = [visit.id for visit in visits]
        titles, links = self._core.archive.versions.titles(ids), self._steps.links(ids)
        stops = []
        for visit in visits:
            title, link = titles.get(visit.id, ""), links.get(visit.id, FollowedLink())
            stops.append(TrailVisit(visit, title, typed_query(visit.url, title), link))
        return tuple(stops)
