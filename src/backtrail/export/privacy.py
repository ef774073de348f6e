"""Keeps out of a selection's export how its pages were reached and read."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from urllib.parse import unquote

from backtrail.ingest.secrets.script_flags import FLAGS_HEADER
from backtrail.page.urls import host_of, page_key, resolve, resource_key, root_of, site_of
from backtrail.store.entries import Capture
from backtrail.store.exchange import REDIRECT_STATUSES, Exchange

# Any other kind is about its reader.
_EVENTS_OF_THE_PAGE = ("snapshot", "layout", "screenshot", "thumbnail", "cached")
_ADDRESS = re.compile(r"https?://[^?&#\"\s]+")
_NAMING_THE_SENDER = ("referer", "origin", "ping-from", "ping-to", "sec-fetch-site")


class PrivacyFilter:
    """Drops the captures and request headers that are about the reader, not the pages."""

    def __init__(self, captures: Sequence[Capture], asked_for: Collection[str] = ()) -> None:
        """`asked_for` are addresses that the person named, such as a short link."""
        visits = [each for each in captures if each.is_visit]
        self._asked_for = set(map(resource_key, asked_for))
        self._sites = {site_of(host_of(visit.url)) for visit in visits}
        self._own = {page_key(visit.url) for visit in visits}
        self._own |= {page_key(root_of(visit.url)) for visit in visits}
        self._came_from = {_without_query(v.referrer) for v in visits if v.referrer}
        self._came_from -= {_without_query(visit.url) for visit in visits}
        self.captures = list(filter(self._is_page_content, captures))
        self._own |= {page_key(each.url) for each in self.captures}
        frames = (each for each in self.captures if each.destination in ("iframe", "frame"))
        self._own |= {page_key(root_of(frame.url)) for frame in frames}

    def cleaned(self, capture: Capture, exchange: Exchange) -> Exchange:
        """Remove personal request headers.

        A resource keeps a referrer that is an exported page, since imports need it.
        """
        referrer = resolve(exchange.request_headers.get("referer"))
        is_part = not (capture.is_visit or capture.destination == "document")
        is_own = is_part and (referrer is None or page_key(referrer) in self._own)
        personal = (FLAGS_HEADER.lower(), *(() if is_own else _NAMING_THE_SENDER))
        return replace(exchange, request_headers=exchange.request_headers.without(*personal))

    def _is_page_content(self, capture: Capture) -> bool:
        if capture.kind:
            return capture.is_visit or capture.kind in _EVENTS_OF_THE_PAGE
        if capture.is_visit or resource_key(capture.url) in self._asked_for:
            return True
        if capture.status == 204:  # a beacon, whose address tells what was done and when
            return False
        if capture.status in REDIRECT_STATUSES and capture.destination == "document":
            return site_of(host_of(capture.url)) in self._sites and "?" not in capture.url
        return not self._names_a_referrer(capture.url)

    def _names_a_referrer(self, url: str) -> bool:
        """Whether the query names a page that the reader came from, as a tracker's does."""
        named = _ADDRESS.findall(unquote(unquote(url.partition("?")[2])))
        return any(_without_query(each) in self._came_from for each in named)


def _without_query(url: str) -> str:
    return unquote(page_key(url).partition("?")[0])
