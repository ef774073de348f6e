"""Finds the link by which a visit was reached, and reads its two pages. Runs in a worker."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from backtrail.errors import BacktrailError
from backtrail.ingest.documents import shown_document
from backtrail.ingest.events import Click, read_attention, read_click
from backtrail.page.parsed import ParsedPage
from backtrail.page.urls import page_key
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.trails.arrivals import Arrival, Arrivals
from backtrail.trails.method.gathering import LinkAnalysis, gather
from backtrail.trails.method.need import Keyword, keywords
from backtrail.trails.method.phrases import Phrase, key_phrases
from backtrail.trails.method.shapes import Shape, shape_of
from backtrail.trails.method.units import Link, PageUnits

_CACHED_PAGES = 6
_MAX_FORWARDERS = 3


@dataclass(frozen=True, slots=True)
class Step:
    visit: Visit
    source: Visit
    forwarder: str | None  # the last visit in between that only sent the browser on
    analysis: LinkAnalysis
    shapes: tuple[Shape, Shape] | None  # none unless both pages have text
    keywords: list[Keyword]
    phrases: list[Phrase]


@dataclass(frozen=True, slots=True)
class _Origin:
    source: Visit
    links: list[Link]  # on it, to one of `pages`
    click: Click
    pages: tuple[str, ...]


class Tracer:
    """Holds pages in memory, so it lasts for one batch."""

    def __init__(self, archive: Archive, threshold: float) -> None:
        self._archive = archive
        self._arrivals = Arrivals(archive)
        self._threshold = threshold
        # Not a method: that cycle would keep each batch's DOMs until a rare full collection.
        read = partial(_read, archive)
        self._units: Callable[[Visit], PageUnits] = lru_cache(_CACHED_PAGES)(read)

    def trace(self, arrival: Arrival) -> Step | None:
        if (origin := self._origin(arrival)) is None:
            return None
        forwarder = None
        for _ in range(_MAX_FORWARDERS):
            if (earlier := self._before_forwarder(origin)) is None:
                break
            forwarder, origin = forwarder or origin.source.id, earlier
        left, reached = self._units(origin.source), self._units(arrival.visit)
        attention = read_attention(self._archive, arrival.readings)
        if attention.seconds is None:
            attention = replace(attention, seconds=arrival.longest_stay)
        analysis = gather(left, reached, origin.links, origin.click, attention, self._threshold)
        shapes = (
            (shape_of(left.root), shape_of(reached.root)) if left.runs and reached.runs else None
        )
        words = keywords(analysis.evidence), key_phrases(analysis.evidence)
        return Step(arrival.visit, origin.source, forwarder, analysis, shapes, *words)

    def _origin(self, arrival: Arrival, onward: tuple[str, ...] = ()) -> _Origin | None:
        """`onward` are the pages that the visit sent the browser on to."""
        if not (arrival.is_referred or arrival.is_by_link or self._came_from_a_page(arrival.visit)):
            return None
        click = read_click(self._archive, arrival.click)
        pages = (*arrival.pages, *onward)
        named = (*pages, page_key(click.href)) if click.href else pages
        for candidate in arrival.candidates:
            if links := self._units(candidate).links_to(named, click.path):
                return _Origin(candidate, links, click, pages)
        return _Origin(arrival.candidates[0], [], click, pages) if arrival.is_referred else None

    def _before_forwarder(self, origin: _Origin) -> _Origin | None:
        if self._units(origin.source).forwards and (arrival := self._arrivals.of(origin.source)):
            return self._origin(arrival, origin.pages)
        return None

    def _came_from_a_page(self, visit: Visit) -> bool:
        """Rather than from the address bar or a bookmark."""
        site = self._archive.read(visit.id).request_headers.get("sec-fetch-site")
        return site not in ("", "none")


def _read(archive: Archive, visit: Visit) -> PageUnits:
    title = archive.versions.titles([visit.id]).get(visit.id, "")
    try:
        return PageUnits(shown_document(archive, visit).page, title)
    except BacktrailError:  # a page that cannot be read was still on the way
        return PageUnits(ParsedPage(visit.url, ""), title)
