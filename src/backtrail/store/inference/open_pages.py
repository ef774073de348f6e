"""Tells whether a request may come from a page that is left out. Addresses stay in memory.

A request often names only an origin, or nothing, so several open pages may have sent it. If one of
them is left out, so is the request, unless a recorded one is known to need it. The order of events
is that of their arrival, since the clock can jump.
"""

from collections import OrderedDict, deque
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Protocol, TypeVar

from backtrail.page.urls import origin_of, resolve, resource_key, root_of
from backtrail.store.digests import short_hash
from backtrail.store.exchange import REDIRECT_STATUSES, Exchange
from backtrail.store.inference.left_out import LeftOut
from backtrail.store.inference.open_page import OpenPage, Role, Status
from backtrail.store.pages import (
    FRAME_DESTINATIONS,
    HIDING_POLICIES,
    HTML_TYPES,
    destination,
    is_navigation,
    referrer_policy,
)

# For so long after its last sign of life, a page counts as open beside later ones.
DOUBT = timedelta(hours=3)

_REMEMBERED, _OF_ONE_ORIGIN, _OF_ALL_ORIGINS = 4096, 64, 256
_SOURCES, _MAX_SOURCE_BYTES = 24, 2**20
_NAMELESS = ".left-out"  # stands for a page of which only the origin is remembered
_ONLY_ORIGIN = ("origin", "strict-origin")
_KEPT = (Status.RECORDED, Status.ARRIVING)

T = TypeVar("T")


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
        self._left_out = left_out
        self._by_key: OrderedDict[str, OpenPage] = OrderedDict()
        # These have the last one that was active last.
        self._by_origin: OrderedDict[str, list[OpenPage]] = OrderedDict()
        self._documents: list[OpenPage] = []
        self._with_source: deque[OpenPage] = deque()

    def sender_of(self, request: Exchange, judge: Judge) -> Sender:
        headers = request.request_headers
        referrer, site = resolve(headers.get("referer")), headers.get("sec-fetch-site")
        if referrer and referrer != root_of(referrer):
            return self._at_address(resource_key(referrer), request, judge)
        if named := referrer or resolve(headers.get("origin")):
            pages = self._of_origin(named) or [self._assume(root_of(named), request.time)]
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
            return self._among(self._of_origin(request.url), request, judge)
        if self._is_named_by(self._with_source, request, judge):
            return Sender()
        pages = [
            page
            for page in self._documents
            if page.policy in (None, *HIDING_POLICIES) or page.was_just_opened(request.time)
        ]
        return self._among(pages, request, judge) if pages else Sender(None, bool(site))

    def is_left_out(self, url: str, judge: Judge) -> bool:
        """Whether the page at exactly this address is."""
        unseen = OpenPage(resource_key(url), Status.RECORDED, datetime.now(UTC))
        return _is_out(self._find(unseen.key) or unseen, judge)

    def skip_reason(self, url: str) -> str:
        """Why this address was refused when it was last loaded."""
        page = self._by_key.get(resource_key(url))
        return page.skip_reason if page else ""

    def note(self, exchange: Exchange, sender: Sender, status: Status, skip_reason: str) -> None:
        """Remember an exchange that has been judged."""
        if sender.page and is_navigation(exchange):
            sender.page.is_left = True
        role = _role_of(exchange)
        if role is None or exchange.status in REDIRECT_STATUSES:
            return
        key = resource_key(exchange.url)
        known = self._by_key.get(key)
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
            self._keep_source(page, exchange)
        self._open(page)

    def note_arriving(self, head: Exchange) -> None:
        """A slow page's parts overtake it."""
        self._open(OpenPage(resource_key(head.url), Status.ARRIVING, head.time, head.time))

    def note_paused(self, request: Exchange) -> None:
        """A request in a pause shows a page to be open: the one that it loads, or that sends it."""
        purpose, key = destination(request.request_headers), resource_key(request.url)
        if is_navigation(request) or purpose in FRAME_DESTINATIONS:
            self._open(OpenPage(key, Status.UNRECORDED, request.time, request.time))
        elif purpose == "empty":
            headers = request.request_headers
            if not (referrer := resolve(headers.get("referer") or headers.get("origin"))):
                return
            key = resource_key(referrer)
            documents = [page for page in self._of_origin(key) if page.is_document]
            is_cut = key == root_of(key) and key != root_of(request.url)
            page = documents[-1] if is_cut and documents else self._find(key)
            if page is None and not _is_script(key):
                self._open(OpenPage(key, Status.UNRECORDED, request.time))
            elif page and page.is_document:
                page.status, page.active = Status.UNRECORDED, max(page.active, request.time)
                self._activate(page)

    def note_page(self, url: str, since: datetime, status: Status) -> None:
        """Note how a page has stood since some time. The report may come late."""
        known = self._find(key := resource_key(url))
        if known and known.status is Status.UNRECORDED and since <= known.active:
            return
        if known and known.status in _KEPT and known.opened:
            is_the_same = status is Status.RECORDED and not known.is_excluded
            if is_the_same or since < known.opened:
                return
        policy = known.policy if known else "" if status is Status.RECORDED else None
        self._open(OpenPage(key, status, since, since, policy=policy))

    def _at_address(self, key: str, request: Exchange, judge: Judge) -> Sender:
        if page := self._find(key):
            page.active = max(page.active, request.time)
            self._activate(page)
            return Sender(page, _is_out(page, judge))
        # It was never loaded, so it is a route of an open page, or a file from the cache.
        pages = [page for page in self._of_origin(key) if page.is_document]
        latest = pages[-1] if pages else None
        is_route = destination(request.request_headers) == "empty" and not _is_script(key)
        if latest and _passes_on(latest, key, judge):
            if is_route:
                _remember(self._by_key, key, latest)
                self._save(key, latest)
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
            self._open(route)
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
        front = self._find(root_of(request.url))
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
        return self._find(key) or OpenPage(key, Status.RECORDED, now, policy="")

    def _find(self, key: str) -> OpenPage | None:
        if key not in self._by_key and self._left_out and (seen := self._left_out.seen(key)):
            self._by_key[key] = page = OpenPage(key, Status.UNRECORDED, seen)
            self._of_origin(key).insert(0, page)
        return self._by_key.get(key)

    def _of_origin(self, url: str) -> list[OpenPage]:
        origin = origin_of(url)
        pages = self._by_origin.get(origin)
        if pages is None:
            seen = self._left_out and self._left_out.seen(origin)
            pages = [OpenPage(root_of(url) + _NAMELESS, Status.UNRECORDED, seen)] if seen else []
            self._documents += pages
        _remember(self._by_origin, origin, pages)
        return pages

    def _open(self, page: OpenPage) -> None:
        """It takes the place of the page that was at its address."""
        if old := self._find(page.key):
            nameless = root_of(page.key) + _NAMELESS if old.opened is None else ""
            for pages in (self._of_origin(page.key), self._documents):
                pages[:] = [each for each in pages if each is not old and each.key != nameless]
        _remember(self._by_key, page.key, page)
        self._activate(page)

    def _activate(self, page: OpenPage) -> None:
        if page.status is Status.SIGN_IN and page.parent and _share_origin(page, page.parent):
            return  # a sign-in box must not speak for the article that holds it
        if page.role is not Role.SCRIPT:
            _move_last(self._of_origin(page.key), page, _OF_ONE_ORIGIN)
        if page.is_document:
            _move_last(self._documents, page, _OF_ALL_ORIGINS)
            self._save(page.key, page)

    def _save(self, key: str, page: OpenPage) -> None:
        """Tabs outlive a restart, so what is unrecorded at an address and its origin must too."""
        if self._left_out and not key.endswith(_NAMELESS):
            self._left_out.set(key, page.active if page.status is Status.UNRECORDED else None)
            times = [
                each.active
                for each in self._of_origin(key)
                if each.status is Status.UNRECORDED and page.active - each.active <= DOUBT
            ]
            self._left_out.set(origin_of(key), max(times, default=None))

    def _keep_source(self, page: OpenPage, exchange: Exchange) -> None:
        is_readable = exchange.media_type in (*HTML_TYPES, "text/css")
        if is_readable and 0 < len(exchange.body) <= _MAX_SOURCE_BYTES:
            page.source = exchange
            self._with_source.append(page)
            if len(self._with_source) > _SOURCES:
                self._with_source.popleft().drop_source()


def _is_out(page: OpenPage, judge: Judge) -> bool:
    if page.status not in _KEPT:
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


def _share_origin(one: OpenPage, other: OpenPage) -> bool:
    return origin_of(one.key) == origin_of(other.key)


def _is_script(key: str) -> bool:
    return key.partition("?")[0].endswith((".js", ".mjs"))


def _move_last(pages: list[OpenPage], page: OpenPage, limit: int) -> None:
    if page in pages:
        pages.remove(page)
    pages.append(page)
    if len(pages) > limit:  # those that are left out stay longest
        pages.remove(next((each for each in pages[:-1] if each.status in _KEPT), pages[0]))


def _remember(recent: OrderedDict[str, T], key: str, value: T) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > _REMEMBERED:
        recent.popitem(last=False)
