"""Trails: visits joined by followed links, and what the reader was looking for on them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice

from backtrail.core import Core
from backtrail.page.urls import host_of
from backtrail.search.engine import SearchEngine
from backtrail.store.entries import Visit
from backtrail.trails.interface import (
    SESSION_GAP,
    FollowedLink,
    Listing,
    Trail,
    TrailEntry,
    TrailsInterface,
    VisitContext,
)
from backtrail.trails.method.need import WeightedEvidence, need_of
from backtrail.trails.method.queries import typed_query
from backtrail.trails.method.terms import terms_by_word
from backtrail.trails.paths import group_into_trails
from backtrail.trails.returns import Returns
from backtrail.trails.steps import Steps
from backtrail.ui.hiding import IsHidden, hidden_hosts

_WEIGHED_STEPS = 30  # the last of a trail; earlier ones would count for little
_MAX_ENTRIES = 50  # before a visit, and after it
_MAX_QUERY_WORDS = 20
_MARGIN = timedelta(hours=12)


class Trails(TrailsInterface):
    def __init__(self, core: Core) -> None:
        self._core = core
        self._catalog = core.archive.catalog
        self._steps = core.get(Steps)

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
        for entries in self._matching(query) if query.strip() else self._grouped_entries():
            if len(trails) == limit:
                break
            shown = _without_hidden(entries, is_hidden)
            hidden += 0 if offset else len(entries) - len(shown)
            if len(shown) > 1 and offset:
                offset -= 1
            elif len(shown) > 1:
                trails.append(self._trail(shown, with_text))
        return Listing(trails, hidden)

    def context(self, visit: Visit) -> VisitContext:
        """The links that led to a visit and on from it, also across pauses."""
        returns = Returns(self._core.archive, self._steps)
        chain = [first := returns.original(visit)]
        while len(chain) <= _MAX_ENTRIES and (source := returns.source_of(chain[-1])):
            if (original := returns.original(source)) in chain:
                break
            chain.append(original)
        is_hidden = hidden_hosts(self._core)
        *before, here = _without_hidden(
            self._entries(chain[::-1], returns), is_hidden, but=first.id
        )
        after = self._entries(self._onward(first, chain, returns), returns)
        here = replace(here, visit=visit)
        after = [
            entry.from_source(visit.id) if entry.link.source == first.id else entry
            for entry in after
        ]
        return VisitContext(
            tuple(before), here, tuple(_without_hidden(after, is_hidden)), self.through(visit)
        )

    def through(self, visit: Visit) -> Trail | None:
        """The trail that a visit is on, if any."""
        ids = {visit.id, Returns(self._core.archive, self._steps).original(visit).id}
        is_hidden = hidden_hosts(self._core)
        for entries in self._grouped_entries(self._steps.times(ids)):
            shown = _without_hidden(entries, is_hidden)
            if len(shown) > 1 and any(entry.visit.id in ids for entry in shown):
                return self._trail(shown, with_text=False)
        return None

    def _onward(self, first: Visit, before: list[Visit], returns: Returns) -> list[Visit]:
        """The visits reached from `first` or a return to it, directly or not. Oldest first."""
        reached = [first]
        for visit in reached:
            if (room := _MAX_ENTRIES + 1 - len(reached)) <= 0:
                break
            stays = [visit.id, *(each.id for each in returns.returns_to(visit))]
            linked = self._catalog.visits(self._steps.onward(stays))
            new = (v for v in linked if returns.original(v) == v and v not in (*before, *reached))
            reached += list(islice(new, room))
        return sorted(reached[1:], key=lambda visit: visit.time)

    def _matching(self, query: str) -> Iterator[list[TrailEntry]]:
        """The trails whose links or pages have all the words of a query."""
        holders = [
            self._steps.with_keywords(terms) | self._core.get(SearchEngine).visits_with_words(word)
            for word, terms in list(terms_by_word(query).items())[:_MAX_QUERY_WORDS]
        ]
        times = self._steps.times(min(holders, key=len, default=set()))
        for entries in self._grouped_entries(times):
            if all(any(entry.visit.id in ids for entry in entries) for ids in holders):
                yield entries

    def _grouped_entries(
        self, times: Sequence[datetime] | None = None
    ) -> Iterator[list[TrailEntry]]:
        """The trails, newest first: all, or those around `times`, which are newest first too.

        They are joined on request, so none is stored, and none depends on the order of arrival.
        """
        wanted, done = iter(times or ()), datetime.max.replace(tzinfo=UTC)
        while time := (
            self._steps.last_time(done)
            if times is None
            else next((each for each in wanted if each < done), None)
        ):
            since, trails = self._trails_until(time)
            yield from (trail for trail in trails if trail[-1].visit.time < done)
            done = since

    def _trails_until(self, time: datetime) -> tuple[datetime, list[list[TrailEntry]]]:
        """The start of a period that ends at `time`, and the whole trails that overlap it.

        No trail spans a pause. Where there is none for days, a margin is read on either side of
        the period instead, and is widened until it holds those trails.
        """
        margin = _MARGIN
        while True:
            first, last = time - 3 * margin, time + margin
            start, links = self._steps.session(time, first, last)
            since = max(start, first + margin)
            visits = self._catalog.visits({*links, *links.values()})
            returns = Returns(self._core.archive, self._steps, visits)
            originals = {visit.id: returns.original(visit).id for visit in visits}
            trails = [
                trail
                for trail in group_into_trails(self._entries(visits), originals)
                if trail[0].visit.time <= time and trail[-1].visit.time >= since
            ]
            ends = (entry.visit.time for trail in trails for entry in (trail[0], trail[-1]))
            if all(first + SESSION_GAP < each < last - SESSION_GAP for each in ends):
                return since, trails
            margin *= 4

    def _trail(self, entries: Sequence[TrailEntry], with_text: bool) -> Trail:
        """Build a trail, and infer its need. The page where a new search began adds nothing."""
        ids = {entry.visit.id for entry in entries}
        steps = [
            WeightedEvidence(evidence, self._steps.relations.reliabilities(entry.visit.id))
            for entry in entries[-_WEIGHED_STEPS:]
            if entry.link.source in ids or not entry.query
            if entry.link.source and (evidence := self._steps.evidence(entry.visit.id))
        ]
        need = need_of(steps, self._core.get(SearchEngine).rarity, with_text=with_text)
        return Trail(tuple(entries), need)

    def _entries(self, visits: Sequence[Visit], returns: Returns | None = None) -> list[TrailEntry]:
        """The visits as entries. With `returns`, a link from a return is from its original."""
        ids = [visit.id for visit in visits]
        titles, links = self._core.archive.versions.titles(ids), self._steps.links(ids)
        entries = []
        for visit in visits:
            title, link = titles.get(visit.id, ""), links.get(visit.id, FollowedLink())
            entry = TrailEntry(visit, title, typed_query(visit.url, title), link)
            source = returns and returns.source_of(visit)
            entries.append(
                entry.from_source(returns.original(source).id) if returns and source else entry
            )
        return entries


def _without_hidden(
    entries: Sequence[TrailEntry], is_hidden: IsHidden, but: str = ""
) -> list[TrailEntry]:
    """The entries, without hidden sites' pages and the words of their links."""
    hidden = {entry.visit.id for entry in entries if is_hidden(host_of(entry.visit.url))} - {but}
    return [
        replace(entry, link=FollowedLink()) if entry.link.source in hidden else entry
        for entry in entries
        if entry.visit.id not in hidden
    ]
