"""Trails: visits joined by followed links, and what the reader was looking for on them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from backtrail.core import Core
from backtrail.page.urls import host_of
from backtrail.search.engine import SearchEngine
from backtrail.store.entries import Visit
from backtrail.trails.interface import TrailsInterface
from backtrail.trails.method.need import WeightedEvidence, need_of
from backtrail.trails.method.queries import typed_query
from backtrail.trails.method.terms import readings_of
from backtrail.trails.model import FollowedLink, Listing, Trail, TrailVisit, VisitContext
from backtrail.trails.paths import trails_among
from backtrail.trails.returns import Returns
from backtrail.trails.steps import Links, Steps
from backtrail.ui.hiding import IsHidden, hidden_hosts

_WEIGHED_STEPS = 30  # the last of a trail; earlier ones would count for little
_MAX_STOPS = 50  # before a visit, and after it
_MAX_QUERY_WORDS = 20


class Trails(TrailsInterface):
    def __init__(self, core: Core, steps: Steps) -> None:
        self._core = core
        self._catalog = core.archive.catalog
        self._steps = steps

    def find(
        self, query: str = "", limit: int | None = None, offset: int = 0, *, with_text: bool = False
    ) -> list[Trail]:
        return self.listing(query, limit, offset, with_text=with_text).trails

    def listing(
        self, query: str, limit: int | None, offset: int, *, with_text: bool = False
    ) -> Listing:
        is_hidden = hidden_hosts(self._core)
        trails: list[Trail] = []
        hidden = 0
        for stops in (
            self._matching(query) if query.strip() else self._within(self._steps.sessions())
        ):
            if len(trails) == limit:
                break
            shown = _shown(stops, is_hidden)
            hidden += 0 if offset else len(stops) - len(shown)
            if len(shown) > 1 and offset:
                offset -= 1
            elif len(shown) > 1:
                trails.append(self._trail(shown, with_text))
        return Listing(trails, hidden)

    def context(self, visit: Visit) -> VisitContext:
        """Unlike a trail, this reaches across pauses."""
        returns = Returns(self._core.archive, self._steps)
        chain = [first := returns.original(visit)]
        while len(chain) <= _MAX_STOPS and (source := returns.source_of(chain[-1])):
            if (original := returns.original(source)) in chain:
                break
            chain.append(original)
        is_hidden = hidden_hosts(self._core)
        *before, here = _shown(self._stops(chain[::-1], returns), is_hidden, but=first.id)
        after = self._stops(self._onward(first, chain, returns), returns)
        here = replace(here, visit=visit)
        after = [
            stop.from_source(visit.id) if stop.link.source == first.id else stop for stop in after
        ]
        return VisitContext(
            tuple(before), here, tuple(_shown(after, is_hidden)), self.through(visit)
        )

    def through(self, visit: Visit) -> Trail | None:
        ids = {visit.id, Returns(self._core.archive, self._steps).original(visit).id}
        for stops in self._within(self._steps.sessions(self._steps.times(ids))):
            shown = _shown(stops, hidden_hosts(self._core))
            if len(shown) > 1 and any(stop.visit.id in ids for stop in shown):
                return self._trail(shown, with_text=False)
        return None

    def _onward(self, first: Visit, before: list[Visit], returns: Returns) -> list[Visit]:
        """What was reached from a visit and the returns to it, directly or not. Oldest first."""
        reached = [first]
        for visit in reached:
            if len(reached) > _MAX_STOPS:
                break
            stays = [visit.id, *(each.id for each in returns.returns_to(visit))]
            for each in self._catalog.visits(self._steps.onward(stays)):
                if returns.original(each) == each and each not in (*before, *reached):
                    reached.append(each)
        return sorted(reached[1 : _MAX_STOPS + 1], key=lambda visit: visit.time)

    def _matching(self, query: str) -> Iterator[list[TrailVisit]]:
        holders = [
            self._steps.with_keywords(terms) | self._core.get(SearchEngine).visits_with_words(word)
            for word, terms in list(readings_of(query).items())[:_MAX_QUERY_WORDS]
        ]
        times = self._steps.times(min(holders, key=len, default=set()))
        for stops in self._within(self._steps.sessions(times)):
            if all(any(stop.visit.id in ids for stop in stops) for ids in holders):
                yield stops

    def _within(self, sessions: Iterator[Links]) -> Iterator[list[TrailVisit]]:
        for links in sessions:
            visits = self._catalog.visits({*links, *links.values()})
            returns = Returns(self._core.archive, self._steps)
            originals = {visit.id: returns.original(visit).id for visit in visits}
            yield from trails_among(self._stops(visits), originals)

    def _trail(self, stops: Sequence[TrailVisit], with_text: bool) -> Trail:
        """The page from which a new search began says nothing of its need."""
        ids = {stop.visit.id for stop in stops}
        steps = [
            WeightedEvidence(evidence, self._steps.relations.reliabilities(stop.visit.id))
            for stop in stops[-_WEIGHED_STEPS:]
            if stop.link.source in ids or not stop.query
            if stop.link.source and (evidence := self._steps.evidence(stop.visit.id))
        ]
        need = need_of(steps, self._core.get(SearchEngine).rarity, with_text=with_text)
        return Trail(tuple(stops), need)

    def _stops(self, visits: Sequence[Visit], returns: Returns | None = None) -> list[TrailVisit]:
        """With `returns`, a link that was followed from a return counts as from its original."""
        ids = [visit.id for visit in visits]
        titles, links = self._core.archive.versions.titles(ids), self._steps.links(ids)
        stops = []
        for visit in visits:
            title, link = titles.get(visit.id, ""), links.get(visit.id, FollowedLink())
            stop = TrailVisit(visit, title, typed_query(visit.url, title), link)
            source = returns and returns.source_of(visit)
            stops.append(
                stop.from_source(returns.original(source).id) if returns and source else stop
            )
        return stops


def _shown(stops: Sequence[TrailVisit], is_hidden: IsHidden, but: str = "") -> list[TrailVisit]:
    """Without the hidden pages and the words of their links."""
    hidden = {stop.visit.id for stop in stops if is_hidden(host_of(stop.visit.url))} - {but}
    return [
        replace(stop, link=FollowedLink()) if stop.link.source in hidden else stop
        for stop in stops
        if stop.visit.id not in hidden
    ]
