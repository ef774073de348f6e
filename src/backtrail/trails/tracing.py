"""Finds the link by which a visit was reached, and reads its two pages. Runs in a worker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import NamedTuple

from backtrail.errors import BacktrailError
from backtrail.ingest.documents import shown_document
from backtrail.ingest.events import Click, read_attention, read_click
from backtrail.page.parsed import ParsedPage
from backtrail.page.urls import page_key
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.trails.arrivals import Arrival, Arrivals
from backtrail.trails.method.evidence import Evidence
from backtrail.trails.method.link_analysis import (
    LinkAnalysis,
    TitledPage,
    analyse_link,
    analyse_titles,
)
from backtrail.trails.method.need import Keyword, keywords
from backtrail.trails.method.phrases import Phrase, key_phrases
from backtrail.trails.method.tag_trees import TagTree, tag_tree_of
from backtrail.trails.method.units import Link, PageUnits

_CACHED_PAGES = 6
_MAX_FORWARDERS = 3


class Step(NamedTuple):
    """One followed link, with what was read from its two pages."""

    visit: Visit
    source: Visit
    forwarder: str | None  # the last visit in between that only sent the browser on
    analysis: LinkAnalysis
    tag_trees: tuple[TagTree, TagTree] | None  # none unless both pages have text
    keywords: list[Keyword]
    phrases: list[Phrase]


@dataclass(frozen=True, slots=True)
class _Referral:
    source: Visit
    links: list[Link]  # on it, to one of `pages`
    click: Click
    pages: tuple[str, ...]


class Tracer:
    """Turns arrivals into steps. It holds pages in memory, so make one for each batch."""

    def __init__(self, archive: Archive, batch: Sequence[Arrival], threshold: float) -> None:
        self._archive = archive
        self._threshold = threshold
        self._titles = archive.versions.titles(
            {visit.id for each in batch for visit in (each.visit, *each.candidates)}
        )
        self._words_of = cache(_words_of)  # a history repeats its steps
        # Not a method: that cycle would keep each batch's DOMs until a rare full collection.
        read = partial(_read, archive)
        self._units: Callable[[Visit], PageUnits] = lru_cache(_CACHED_PAGES)(read)

    def trace(self, arrival: Arrival) -> Step | None:
        """Find and analyse the link behind an arrival; None if no link led there."""
        if all(each.source is Source.HISTORY for each in (arrival.visit, *arrival.candidates)):
            return self._trace_titles(arrival) if arrival.is_referred else None
        if (referral := self._referral(arrival)) is None:
            return None
        forwarder = None
        for _ in range(_MAX_FORWARDERS):
            if (earlier := self._before_forwarder(referral)) is None:
                break
            forwarder, referral = forwarder or referral.source.id, earlier
        left, reached = self._units(referral.source), self._units(arrival.visit)
        attention = read_attention(self._archive, arrival.readings)
        if attention.seconds is None:
            attention = replace(attention, seconds=arrival.max_dwell)
        analysis = analyse_link(
            left, reached, referral.links, referral.click, attention, self._threshold
        )
        tag_trees = (
            (tag_tree_of(left.root), tag_tree_of(reached.root))
            if left.runs and reached.runs
            else None
        )
        words = _words_of(analysis.evidence)
        return Step(arrival.visit, referral.source, forwarder, analysis, tag_trees, *words)

    def _trace_titles(self, arrival: Arrival) -> Step:
        """Make a step from titles alone, since lines of history have no pages to read."""
        visits = arrival.candidates[0], arrival.visit
        left, reached = (TitledPage(each.url, self._titles.get(each.id, "")) for each in visits)
        analysis = analyse_titles(left, reached, arrival.max_dwell)
        words = self._words_of(analysis.evidence)
        return Step(arrival.visit, arrival.candidates[0], None, analysis, None, *words)

    def _referral(self, arrival: Arrival, onward: tuple[str, ...] = ()) -> _Referral | None:
        """The page and links that led to a visit. `onward` are the pages that it forwarded to."""
        if not (arrival.is_referred or arrival.is_by_link or self._came_from_a_page(arrival.visit)):
            return None
        click = read_click(self._archive, arrival.click)
        pages = (*arrival.pages, *onward)
        named = (*pages, page_key(click.href)) if click.href else pages
        for candidate in arrival.candidates:
            if links := self._units(candidate).links_to(named, click.path):
                return _Referral(candidate, links, click, pages)
        return _Referral(arrival.candidates[0], [], click, pages) if arrival.is_referred else None

    def _before_forwarder(self, referral: _Referral) -> _Referral | None:
        """The referral to the source page, if that page only forwarded the browser."""
        if self._units(referral.source).forwards and (
            arrival := Arrivals(self._archive, [referral.source]).of(referral.source)
        ):
            return self._referral(arrival, referral.pages)
        return None

    def _came_from_a_page(self, visit: Visit) -> bool:
        """Whether a page sent the request, rather than the address bar or a bookmark."""
        site = self._archive.read(visit.id).request_headers.get("sec-fetch-site")
        return site not in ("", "none")


def _words_of(evidence: Evidence) -> tuple[list[Keyword], list[Phrase]]:
    return keywords(evidence), key_phrases(evidence)


def _read(archive: Archive, visit: Visit) -> PageUnits:
    title = archive.versions.title_of(visit.id)
    try:
        return PageUnits(shown_document(archive, visit).page, title)
    except BacktrailError:  # a page that cannot be read was still on the way
        return PageUnits(ParsedPage(visit.url, ""), title)
