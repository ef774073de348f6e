"""Finds the link by which a visit was reached, and reads its two pages. Runs in a worker."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from html import escape

from backtrail.archive.archive import Archive
from backtrail.archive.bodies import decoded_body
from backtrail.archive.entries import Visit
from backtrail.archive.exchange import Source
from backtrail.archive.pages import HTML_TYPES
from backtrail.errors import BacktrailError
from backtrail.page.text import decode_text
from backtrail.page.urls import page_key
from backtrail.trails.arrivals import Arrival, Arrivals
from backtrail.trails.gathering import Findings, gather
from backtrail.trails.need import Keyword, keywords
from backtrail.trails.notes import Click, read_attention, read_click
from backtrail.trails.shapes import Shape, shape_of
from backtrail.trails.sheet import Link, Sheet

_OPEN_SHEETS = 6
_MAX_FORWARDERS = 3


@dataclass(frozen=True, slots=True)
class Step:
    visit: Visit
    source: Visit
    forwarder: str | None  # a visit in between that only sent the browser on
    findings: Findings
    shapes: tuple[Shape, Shape] | None  # none unless both pages have text
    keywords: list[Keyword]


class Tracer:
    """Holds pages in memory, so it lasts for one batch."""

    def __init__(self, archive: Archive, threshold: float) -> None:
        self._archive = archive
        self._threshold = threshold
        self._sheet: Callable[[Visit], Sheet] = lru_cache(_OPEN_SHEETS)(self._read)

    def trace(self, arrival: Arrival) -> Step | None:
        visit, forwarder = arrival.visit, None
        if not arrival.is_referred and not self._came_from_a_page(visit):
            return None
        click = read_click(self._archive, arrival.click)
        attention = read_attention(self._archive, arrival.readings)
        source, links = self._origin(arrival, click)
        for _ in range(_MAX_FORWARDERS):
            forwards = source and self._sheet(source).forwards
            if not (
                source and forwards and (earlier := Arrivals(self._archive.catalog).of(source))
            ):
                break
            arrival = replace(earlier, pages=earlier.pages + arrival.pages)
            click = read_click(self._archive, arrival.click)
            if not (found := self._origin(arrival, click))[0]:
                break
            forwarder, (source, links) = source.id, found
        if source is None:
            return None
        left, reached = self._sheet(source), self._sheet(visit)
        findings = gather(left, reached, links, click, attention, self._threshold)
        shapes = (
            (shape_of(left.root), shape_of(reached.root)) if left.runs and reached.runs else None
        )
        return Step(visit, source, forwarder, findings, shapes, keywords(findings.evidence))

    def _came_from_a_page(self, visit: Visit) -> bool:
        """Rather than from the address bar or a bookmark."""
        site = self._archive.read(visit.id).request_headers.get("sec-fetch-site")
        return site not in ("", "none")

    def _origin(self, arrival: Arrival, click: Click) -> tuple[Visit | None, list[Link]]:
        pages = (*arrival.pages, page_key(click.href)) if click.href else arrival.pages
        for candidate in arrival.candidates:
            if links := self._sheet(candidate).links_to(pages, click.path):
                return candidate, links
        return arrival.candidates[0] if arrival.is_referred else None, []

    def _read(self, visit: Visit) -> Sheet:
        title = self._archive.versions.titles([visit.id]).get(visit.id, "")
        try:
            return Sheet(visit.url, self._markup(visit), title)
        except BacktrailError:  # a page that cannot be read was still on the way
            return Sheet(visit.url, "", title)

    def _markup(self, visit: Visit) -> str:
        if visit.source is Source.HISTORY:
            return ""
        if visit.media_type in HTML_TYPES:
            exchange = self._archive.read(visit.id)
            content_type = exchange.response_headers.get("content-type")
            return decode_text(decoded_body(exchange), content_type)
        rendition = self._archive.versions.rendition_of(visit.id)
        blocks = rendition.blocks if rendition else ()
        return "".join(f"<p>{escape(block.text)}</p>" for block in blocks)
