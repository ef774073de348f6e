"""Works out which page asked for a resource, from the little that a request says."""

from collections import OrderedDict
from datetime import datetime, timedelta

from backtrail.archive.exchange import Exchange
from backtrail.archive.pages import HTML_TYPES, PDF_TYPE, destination
from backtrail.page.urls import origin_of, resolve, resource_key

_REMEMBERED = 4096
_LOADING_TIME = timedelta(seconds=30)
_FRAMES = ("iframe", "frame", "embed", "object", "fencedframe")


def is_navigation(exchange: Exchange) -> bool:
    """Whether this loads a page of its own, as opposed to a part of another."""
    headers = exchange.request_headers
    if purpose := destination(headers):
        # A service worker passes a navigation on without its destination.
        is_relayed = purpose == "empty" and headers.get("sec-fetch-mode") == "navigate"
        return purpose == "document" or is_relayed
    # Plain HTTP and older archives do not say.
    if headers.get("upgrade-insecure-requests"):
        return True
    return exchange.media_type in (*HTML_TYPES, PDF_TYPE, "text/plain")


class Lineage:
    """Remembers, in memory only, what was lately judged and each origin's latest page."""

    def __init__(self) -> None:
        self._skip_reasons: OrderedDict[str, str] = OrderedDict()
        self._latest_of_origin: OrderedDict[str, str] = OrderedDict()
        self._latest_page: tuple[str, datetime] | None = None

    def parent_of(self, exchange: Exchange) -> str:
        """The address of the page, frame or stylesheet behind a request; empty if unknown."""
        headers = exchange.request_headers
        if referrer := resolve(headers.get("referer") or headers.get("origin")):
            origin = origin_of(referrer)
            # Across origins a browser names only the origin, whichever of its pages asks.
            is_cut = referrer == f"{origin}/" and not (
                origin == origin_of(exchange.url) and referrer in self._skip_reasons
            )
            return self._latest_of_origin.get(origin, referrer) if is_cut else referrer
        if is_navigation(exchange) or headers.get("sec-fetch-site", "none") == "none":
            return ""
        # The page withholds its address. It is most likely the one that was just opened.
        if headers.get("sec-fetch-site") == "same-origin":
            return self._latest_of_origin.get(origin_of(exchange.url), "")
        if self._latest_page:
            url, opened = self._latest_page
            if timedelta(0) <= exchange.time - opened <= _LOADING_TIME:
                return url
        return ""

    def skip_reason(self, url: str) -> str | None:
        """Empty if `url` was stored, and None if it has not been seen lately."""
        return self._skip_reasons.get(resource_key(url))

    def note(self, exchange: Exchange, parent: str, skip_reason: str) -> None:
        """Remember an exchange; `skip_reason` is empty if it was stored."""
        if 300 <= exchange.status < 400 and exchange.status != 304:
            return
        url, origin = resource_key(exchange.url), origin_of(exchange.url)
        is_page = is_navigation(exchange)
        embeds = (
            destination(exchange.request_headers) in _FRAMES or exchange.media_type == "text/css"
        )
        if not (is_page or embeds or "script" in exchange.media_type):
            return
        _remember(self._skip_reasons, url, skip_reason)
        if is_page:
            self._latest_page = url, exchange.time
        # A sign-in frame must not speak for the article of the same origin that holds it.
        if is_page or (embeds and parent and origin_of(parent) != origin):
            _remember(self._latest_of_origin, origin, url)


def _remember(recent: OrderedDict[str, str], key: str, value: str) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > _REMEMBERED:
        recent.popitem(last=False)
