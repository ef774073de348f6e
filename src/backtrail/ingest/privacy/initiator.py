"""Works out which page asked for a resource, from the little that a request says."""

import re
from collections import OrderedDict
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

from backtrail.ingest.privacy.left_out import LeftOut
from backtrail.page.urls import origin_of, resolve, resource_key, root_of
from backtrail.store.bodies import decoded_start
from backtrail.store.exchange import Exchange
from backtrail.store.pages import HTML_TYPES, PDF_TYPE, destination

_REMEMBERED = 4096
_LOADING_TIME = timedelta(seconds=30)
_FRAMES = ("iframe", "frame", "embed", "object", "fencedframe")
_SCRIPTS = (".js", ".mjs")
_NAMELESS_PAGE = ".left-out"  # stands for a page of which only the origin is remembered
_HEAD_BYTES = 16 * 1024
_ONLY_ORIGIN = re.compile(r"(^|,)\s*(strict-)?origin\s*$")
_ONLY_ORIGIN_TAG = re.compile(
    rb"""<meta(?=[^<>]*name=["']?referrer)[^<>]*content=["']?(strict-)?origin(?!-)""", re.IGNORECASE
)

_Value = TypeVar("_Value")


class _Standing(NamedTuple):
    since: datetime
    is_recorded: bool
    covers_routes: bool = True
    names_only_origin: bool = False  # even to its own site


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


class Initiators:
    """Remembers what was lately judged and each origin's latest page. Addresses stay in memory."""

    def __init__(self, left_out: LeftOut | None = None) -> None:
        self._left_out = left_out
        self._skip_reasons: OrderedDict[str, str] = OrderedDict()
        self._standings: OrderedDict[str, _Standing] = OrderedDict()
        self._latest_of_origin: OrderedDict[str, str] = OrderedDict()
        self._arriving_at_origin: OrderedDict[str, str] = OrderedDict()
        self._latest_page: tuple[str, datetime] | None = None

    def parent_of(self, exchange: Exchange) -> str:
        """The address of the page, frame or stylesheet behind a request; empty if unknown."""
        headers = exchange.request_headers
        if referrer := resolve(headers.get("referer") or headers.get("origin")):
            self._recall(referrer)
            origin = origin_of(referrer)
            latest = self._latest_behind(exchange, origin) or referrer
            # Across origins a browser names only the origin, whichever of its pages asks.
            # Some sites have it do so always, so a page that is just loading has the better claim.
            is_cut = referrer == root_of(referrer) and (
                origin != origin_of(exchange.url)
                or referrer not in self._standings
                or self._is_loading(latest, exchange)
                or (latest in self._standings and self._standings[latest].names_only_origin)
            )
            return latest if is_cut else referrer
        if is_navigation(exchange) or headers.get("sec-fetch-site", "none") == "none":
            return ""
        # The page withholds its address. It is most likely the one that was just opened.
        if headers.get("sec-fetch-site") == "same-origin":
            self._recall(exchange.url)
            return self._latest_behind(exchange, origin_of(exchange.url))
        if self._latest_page:
            url, opened = self._latest_page
            if timedelta(0) <= exchange.time - opened <= _LOADING_TIME:
                return url
        return ""

    def skip_reason(self, url: str) -> str | None:
        """Empty if `url` was stored, and None if it has not been seen lately."""
        return self._skip_reasons.get(resource_key(url))

    def opened(self, url: str) -> datetime | None:
        standing = self._standings.get(resource_key(url))
        return standing.since if standing else None

    def is_unrecorded(self, url: str) -> bool:
        """Whether a page is left out until it is opened anew, as after a pause."""
        standing = self._standing_of(url)
        return standing is not None and not standing.is_recorded

    def note_page(
        self, url: str, since: datetime, *, is_recorded: bool, covers_routes: bool = True
    ) -> None:
        url, origin = resource_key(url), origin_of(url)
        if self._stand(url, since, is_recorded, covers_routes) and (
            not is_recorded or self.is_unrecorded(self._latest_of_origin.get(origin, url))
        ):
            _remember(self._latest_of_origin, origin, url)
        self._keep(url)

    def note_arriving(self, head: Exchange) -> None:
        """It is not yet its origin's latest page: the one that led to it is still to be judged."""
        url = resource_key(head.url)
        self._stand(url, head.time, is_recorded=True)
        _remember(self._arriving_at_origin, origin_of(url), url)
        self._keep(url)

    def note_paused(self, request: Exchange) -> None:
        """A request in a pause shows a page to be open: the one that it loads, or that asks."""
        if is_navigation(request):
            self._latest_page = resource_key(request.url), request.time
        if is_navigation(request) or destination(request.request_headers) in _FRAMES:
            self.note_page(request.url, request.time, is_recorded=False)
        elif _is_fetch_by_page(request, parent := self.parent_of(request)):
            self.note_page(parent, request.time, is_recorded=False)

    def note(self, exchange: Exchange, parent: str, skip_reason: str) -> None:
        """Remember an exchange; `skip_reason` is empty if it was stored."""
        if _is_fetch_by_page(exchange, parent):
            self._note_route(resource_key(parent))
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
        self._stand(url, exchange.time, is_recorded=True)
        if is_page:
            self._recall(root_of(url))
            self._latest_page = url, exchange.time
            if self._arriving_at_origin.get(origin) == url:
                del self._arriving_at_origin[origin]
            if root_of(url) in self._standings and _names_only_origin(exchange):
                self._standings[url] = self._standings[url]._replace(names_only_origin=True)
        # A sign-in frame must not speak for the article of the same origin that holds it.
        if is_page or (embeds and parent and origin_of(parent) != origin):
            _remember(self._latest_of_origin, origin, url)
        self._keep(url)

    def _note_route(self, url: str) -> None:
        standing, origin = self._standing_of(url), origin_of(url)
        if standing and not standing.is_recorded:  # also once its origin has a later page
            _remember(self._standings, url, standing)
        elif standing is None and self.is_unrecorded(self._latest_of_origin.get(origin, url)):
            _remember(self._latest_of_origin, origin, url)  # its tab has left a sign-in form
        self._keep(url)

    def _keep(self, url: str) -> None:
        """Tabs outlive a restart, so what is left out at `url` and its origin must too."""
        if self._left_out:
            origin = origin_of(url)
            own = self._standings.get(url)
            latest = self._standings.get(self._latest_of_origin.get(origin, ""))
            self._left_out.set(url, own.since if own and not own.is_recorded else None)
            is_out = latest and latest.covers_routes and not latest.is_recorded
            self._left_out.set(origin, latest.since if latest and is_out else None)

    def _recall(self, url: str) -> None:
        """Take up what `_keep` noted in an earlier run."""
        if self._left_out:
            url, origin = resource_key(url), origin_of(url)
            if url not in self._standings and (seen := self._left_out.seen(url)):
                _remember(self._standings, url, _Standing(seen, is_recorded=False))
            if origin not in self._latest_of_origin and (seen := self._left_out.seen(origin)):
                page = root_of(url) + _NAMELESS_PAGE
                _remember(self._standings, page, _Standing(seen, is_recorded=False))
                _remember(self._latest_of_origin, origin, page)

    def _latest_behind(self, exchange: Exchange, origin: str) -> str:
        """A slow page's parts overtake it. They are its own, unless the site had a skipped page."""
        latest = self._latest_of_origin.get(origin, "")
        arriving = self._arriving_at_origin.get(origin, "")
        opened = self.opened(arriving) if arriving else None
        if not opened or is_navigation(exchange) or self._skip_reasons.get(latest):
            return latest
        is_newest = opened >= (self.opened(latest) or opened)
        return arriving if is_newest and exchange.time - opened <= _LOADING_TIME else latest

    def _is_loading(self, url: str, part: Exchange) -> bool:
        """Whether `part` is a style, picture or the like, and comes just after `url` was opened."""
        opened = self.opened(url)
        is_embedded = destination(part.request_headers) not in ("", "empty", "document")
        return is_embedded and opened is not None and abs(part.time - opened) <= _LOADING_TIME

    def _standing_of(self, url: str) -> _Standing | None:
        """An address that was never loaded is a route of its origin's latest page."""
        url, latest = resource_key(url), self._latest_of_origin.get(origin_of(url), "")
        inherited = self._standings.get(latest)
        if inherited and not inherited.covers_routes and _place(url) != _place(latest):
            inherited = None
        return self._standings.get(url) or inherited

    def _stand(
        self, url: str, since: datetime, is_recorded: bool, covers_routes: bool = True
    ) -> bool:
        """The proxy and the extension report out of order, so the later time holds."""
        self._recall(url)
        known = self._standings.get(url)
        if is_news := known is None or since >= known.since:
            only_origin = known is not None and known.names_only_origin
            _remember(
                self._standings, url, _Standing(since, is_recorded, covers_routes, only_origin)
            )
        return is_news


def _is_fetch_by_page(exchange: Exchange, parent: str) -> bool:
    """As opposed to one by a stylesheet or a worker, which later pages will share."""
    is_page = bool(parent) and not _place(parent).endswith(_SCRIPTS)
    return is_page and destination(exchange.request_headers) == "empty"


def _place(url: str) -> str:
    return url.partition("?")[0]


def _names_only_origin(page: Exchange) -> bool:
    return bool(
        _ONLY_ORIGIN.search(page.response_headers.get("referrer-policy"))
        or _ONLY_ORIGIN_TAG.search(decoded_start(page, _HEAD_BYTES))
    )


def _remember(recent: OrderedDict[str, _Value], key: str, value: _Value) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > _REMEMBERED:
        recent.popitem(last=False)
