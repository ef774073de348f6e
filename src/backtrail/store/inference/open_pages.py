"""Tells whether a request may come from a page that is left out. Addresses stay in memory.

A request often names only an origin, or nothing, so several open pages may have sent it. If one of
them is left out, so is the request, unless a recorded one is known to need it. The order of events
is that of their arrival, since the clock can jump.
"""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple, Protocol

from backtrail.page.urls import resolve, resource_key, root_of
from backtrail.store.digests import short_hash
from backtrail.store.exchange import REDIRECT_STATUSES, Exchange
from backtrail.store.inference.left_out import LeftOut
from backtrail.store.inference.open_page import DOUBT, KEPT, OpenPage, Role, Status
from backtrail.store.inference.recent_pages import RecentPages
from backtrail.store.pages import (
    FRAME_DESTINATIONS,
    HIDING_POLICIES,
    destination,
    is_navigation,
    referrer_policy,
)

_ONLY_ORIGIN = ("origin", "strict-origin")


class Judge(Protocol):
    @property
    def revision(self) -> int:
        """It changes whenever an answer may."""

    def excludes(self, page: OpenPage) -> bool:
        """Whether a rule or a forget now covers a page that was not refused when it opened."""


class Sender(NamedTuple):
    page: OpenPage | None = None  # the likeliest
    is_left_out: bool = False


class OpenPages:
    def __init__(self, left_out: LeftOut | None = None) -> None:
        self._pages = RecentPages(left_out)

    def sender_of(self, request: Exchange, judge: Judge) -> Sender:
        headers = request.request_headers
        referrer, site = resolve(headers.get("referer")), headers.get("sec-fetch-site")
        if referrer and referrer != root_of(referrer):
            return self._at_address(resource_key(referrer), request, judge)
        if named := referrer or resolve(headers.get("origin")):
            pages = self._pages.of_origin(named) or [self._assume(root_of(named), request.time)]
            if referrer == root_of(request.url):
                pages = self._naming_only_origin(pages, request)
            return self._among(pages, request, judge)
        is_embedded = not headers.get("sec-fetch-dest") and destination(headers) in (
            "image",
            "style",
        )
        if is_navigation(request) or site == "none" or not (site or is_embedded):
            return Sender()
        if site == "same-origin":
            return self._among(self._pages.of_origin(request.url), request, judge)
        if self._is_named_by(self._pages.with_source, request, judge):
            return Sender()
        pages = [
            page
            for page in self._pages.documents
            if page.policy in (None, *HIDING_POLICIES) or page.was_just_opened(request.time)
        ]
        return self._among(pages, request, judge) if pages else Sender(None, bool(site))

    def is_left_out(self, url: str, judge: Judge) -> bool:
        """Whether the page at exactly this address is."""
        unseen = OpenPage(resource_key(url), Status.RECORDED, datetime.now(UTC))
        return _is_out(self._pages.find(unseen.key) or unseen, judge)

    def skip_reason(self, url: str) -> str:
        """Why this address was refused when it was last loaded."""
        page = self._pages.find(resource_key(url))
        return page.skip_reason if page else ""

    def note(self, exchange: Exchange, sender: Sender, status: Status, skip_reason: str) -> None:
        """Remember an exchange that has been judged."""
        if sender.page and is_navigation(exchange):
            sender.page.is_left = True
        role = _role_of(exchange)
        if role is None or exchange.status in REDIRECT_STATUSES:
            return
        key = resource_key(exchange.url)
        known = self._pages.find(key)
        if known and known.status is Status.UNRECORDED and known.opened == exchange.time:
            return  # a pause overtook it
        page = OpenPage(key, status, exchange.time, exchange.time, role, skip_reason=skip_reason)
        if role is Role.FRAME:
            page.parent = sender.page
        if not page.is_document:
            page.policy = ""
        elif exchange.status == 304 and known:
            page.policy = known.policy
        elif exchange.body or exchange.response_headers.get("referrer-policy"):
            page.policy = referrer_policy(exchange)
        if status is Status.RECORDED:
            self._pages.keep_source(page, exchange)
        self._pages.open(page)

    def note_arriving(self, head: Exchange) -> None:
        """A slow page's parts overtake it."""
        self._pages.open(OpenPage(resource_key(head.url), Status.ARRIVING, head.time, head.time))

    def note_paused(self, request: Exchange) -> None:
        """A request in a pause shows a page to be open: the one that it loads, or that sends it."""
        purpose, key = destination(request.request_headers), resource_key(request.url)
        if is_navigation(request) or purpose in FRAME_DESTINATIONS:
            self._pages.open(OpenPage(key, Status.UNRECORDED, request.time, request.time))
        elif purpose == "empty":
            headers = request.request_headers
            if not (referrer := resolve(headers.get("referer") or headers.get("origin"))):
                return
            key = resource_key(referrer)
            documents = [page for page in self._pages.of_origin(key) if page.is_document]
            is_cut = key == root_of(key) and key != root_of(request.url)
            page = documents[-1] if is_cut and documents else self._pages.find(key)
            if page is None and not _is_script(key):
                self._pages.open(OpenPage(key, Status.UNRECORDED, request.time))
            elif page and page.is_document:
                page.status, page.active = Status.UNRECORDED, max(page.active, request.time)
                self._pages.activate(page)

    def note_page(self, url: str, since: datetime, status: Status) -> None:
        """Note how a page has stood since some time. The report may come late."""
        known = self._pages.find(key := resource_key(url))
        if known and known.status is Status.UNRECORDED and since <= known.active:
            return
        if known and known.status in KEPT and known.opened:
            is_the_same = status is Status.RECORDED and not known.is_excluded
            if is_the_same or since < known.opened:
                return
        policy = known.policy if known else "" if status is Status.RECORDED else None
        self._pages.open(OpenPage(key, status, since, since, policy=policy))

    def _at_address(self, key: str, request: Exchange, judge: Judge) -> Sender:
        if page := self._pages.find(key):
            page.active = max(page.active, request.time)
            self._pages.activate(page)
            return Sender(page, _is_out(page, judge))
        # It was never loaded, so it is a route of an open page, or a file from the cache.
        pages = [page for page in self._pages.of_origin(key) if page.is_document]
        latest = pages[-1] if pages else None
        is_route = destination(request.request_headers) == "empty" and not _is_script(key)
        if latest and _passes_on(latest, key, judge):
            if is_route:
                self._pages.add_route(key, latest)
            return Sender(latest, not self._is_named_by(pages, request, judge))
        route = OpenPage(key, Status.RECORDED, request.time, policy="")
        if _is_out(route, judge):
            return Sender(route, True)
        paused = [page for page in pages if page.status is Status.UNRECORDED]
        if any(request.time - page.active <= DOUBT for page in paused):
            return Sender(paused[-1], not self._is_named_by(pages, request, judge))
        if is_route:
            if latest:
                latest.is_left, route.policy = True, latest.policy or ""
            self._pages.open(route)
        return Sender(route)

    def _among(self, pages: list[OpenPage], request: Exchange, judge: Judge) -> Sender:
        """Judge a request that any of these may have sent."""
        purpose = destination(request.request_headers)
        documents = [page for page in pages if page.is_document]
        if is_navigation(request):
            documents = [page for page in documents if page.status is not Status.ARRIVING]
        if not (senders := documents or pages):
            return Sender()
        latest = senders[-1]
        if is_navigation(request):
            return Sender(latest, _is_out(latest, judge))
        still_open = [p for p in senders if p is latest or request.time - p.active <= DOUBT]
        out = [page for page in still_open if _is_out(page, judge)]
        if not out or self._is_named_by(pages, request, judge):
            return Sender(next((p for p in reversed(still_open) if p not in out), None))
        if len(out) == len(still_open):
            return Sender(latest, True)
        if latest not in out and purpose in ("style", "font"):  # these tell nothing of a page
            return Sender(latest)
        suspects = [page for page in out if _casts_doubt(page, latest, request)]
        kept = next(page for page in reversed(still_open) if page not in out)
        return Sender(suspects[-1], True) if suspects else Sender(kept)

    def _naming_only_origin(self, pages: list[OpenPage], request: Exchange) -> list[OpenPage]:
        """Within a site a Referer is whole, unless a page's policy cuts it."""
        front = self._pages.find(root_of(request.url))
        if front is None:
            return pages
        return [
            page
            for page in pages
            if page is front
            or page.policy in _ONLY_ORIGIN
            or (page.policy is None and page.was_just_opened(request.time))
        ] or [front]

    def _is_named_by(self, pages: Iterable[OpenPage], request: Exchange, judge: Judge) -> bool:
        tag = short_hash(resource_key(request.url))
        is_part = request.method == "GET" and not is_navigation(request)
        return is_part and any(not _is_out(page, judge) and page.names(tag) for page in pages)

    def _assume(self, key: str, now: datetime) -> OpenPage:
        """A page that was opened before this run began."""
        return self._pages.find(key) or OpenPage(key, Status.RECORDED, now, policy="")


def _is_out(page: OpenPage, judge: Judge) -> bool:
    if page.status not in KEPT:
        return True
    if page.checked != judge.revision:
        page.is_excluded, page.checked = judge.excludes(page), judge.revision
    return page.is_excluded or (page.parent is not None and _is_out(page.parent, judge))


def _passes_on(page: OpenPage, route: str, judge: Judge) -> bool:
    """Whether a route of this page is left out with it. One of a skipped page is judged alone."""
    if page.status is Status.SIGN_IN:
        return route.partition("?")[0] == page.key.partition("?")[0]
    return page.status is not Status.SKIPPED and _is_out(page, judge)


def _casts_doubt(page: OpenPage, latest: OpenPage, request: Exchange) -> bool:
    """Whether a page that is left out has a claim to a request, beside one that is recorded."""
    is_data = destination(request.request_headers) in ("empty", "")
    if page.status is Status.SIGN_IN:
        if page is latest:
            return is_data or page.was_just_opened(request.time)
        return is_data and not page.is_left
    is_overtaking = latest.status is Status.ARRIVING and latest.was_just_opened(request.time)
    return is_data or page.status is Status.SKIPPED or not is_overtaking


def _role_of(exchange: Exchange) -> Role | None:
    if exchange.event:
        return None
    if is_navigation(exchange):
        return Role.PAGE
    if destination(exchange.request_headers) in FRAME_DESTINATIONS:
        return Role.FRAME
    if exchange.media_type == "text/css":
        return Role.STYLE
    return Role.SCRIPT if "script" in exchange.media_type else None


def _is_script(key: str) -> bool:
    return key.partition("?")[0].endswith((".js", ".mjs"))
