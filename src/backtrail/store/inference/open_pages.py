"""Tells whether a request may come from a page that is left out.

A request often names only an origin, or nothing, so several open pages may have sent it. If one of
them is left out, so is the request, unless the recorded ones vouch for it. The order of events is
that of their arrival, since the clock can jump.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple, Protocol

from backtrail.page.urls import host_of, origin_of, resolve, resource_key, root_of
from backtrail.store.exchange import REDIRECT_STATUSES, Exchange
from backtrail.store.inference.kept_texts import (
    KeptText,
    KeptTexts,
    can_build_address,
    is_public_asset,
    text_naming,
)
from backtrail.store.inference.left_out import LeftOut
from backtrail.store.inference.open_page import KEPT, MOMENT, OpenPage, Role, Status
from backtrail.store.inference.recent_pages import RecentPages
from backtrail.store.pages import (
    FRAME_DESTINATIONS,
    destination,
    is_download,
    is_navigation,
    referrer_policy,
)

_ONLY_ORIGIN = ("origin", "strict-origin")
_MAX_ARRIVING, _MAX_OVERTAKERS = 16, 2000


class Judge(Protocol):
    """Says whether the rules or a forget now cover an open page."""

    @property
    def revision(self) -> int:
        """A counter that changes whenever `exclusion_of` may answer differently."""

    def exclusion_of(self, page: OpenPage) -> Status | None:
        """How a rule or a forget covers a page that was not refused when it opened."""


class Sender(NamedTuple):
    """The page that sent a request, and whether the request is left out with it."""

    page: OpenPage | None = None  # the likeliest
    is_left_out: bool = False


class OpenPages:
    """Tracks the pages that may be open in the browser, to tell which one sent a request."""

    def __init__(self, left_out: LeftOut | None = None) -> None:
        self._pages = RecentPages(left_out)
        self._texts = KeptTexts()
        self._arriving: deque[OpenPage] = deque(maxlen=_MAX_ARRIVING)

    def sender_of(self, request: Exchange, judge: Judge) -> Sender:
        headers = request.request_headers
        referrer, site = resolve(headers.get("referer")), headers.get("sec-fetch-site")
        if referrer and referrer != root_of(referrer):
            return self._sender_at_address(resource_key(referrer), request, judge)
        if named := referrer or resolve(headers.get("origin")):
            pages = self._pages.of_origin(named) or [
                self._known_or_assumed(root_of(named), request.time)
            ]
            if referrer == root_of(request.url):
                pages = self._naming_only_origin(pages, request)
            return self._sender_among(pages, request, judge)
        purpose = destination(headers)
        if is_link(request) or site == "none" or not (site or purpose in ("image", "style")):
            return Sender()
        if site == "same-origin":
            return self._sender_among(self._pages.of_origin(request.url), request, judge)
        # Any page can hide its address from a single picture or frame.
        if text := text_naming(self._kept_texts(judge), request):
            return Sender(text.page)
        documents = self._pages.documents
        pages = [p for p in documents if p.may_hide_address or p.was_just_opened(request.time)]
        return self._sender_among(pages, request, judge) if pages else Sender(None, bool(site))

    def is_left_out(self, url: str, judge: Judge) -> bool:
        """Whether the page at exactly this address is left out."""
        return self._is_out(self._known_or_assumed(resource_key(url), datetime.now(UTC)), judge)

    def skip_reason(self, url: str) -> str:
        """Why this address was refused when it was last loaded."""
        page = self._pages.find(resource_key(url))
        return page.skip_reason if page else ""

    def note(self, exchange: Exchange, sender: Sender, status: Status, reason: str = "") -> None:
        """Remember an exchange that has been judged, or the start of a page that is arriving."""
        if sender.page and sender.page.status is Status.SIGN_IN:
            self._follow_sign_in(sender.page, exchange)
        if status is Status.RECORDED and not is_link(exchange):
            for slow in self._arriving:
                if slow.status is Status.ARRIVING and len(slow.overtakers) < _MAX_OVERTAKERS:
                    slow.overtakers.append(replace(exchange, body=b""))
        role = _role_of(exchange)
        page = self._open(exchange, role, sender, status, reason) if role else None
        owner = sender.page if role in (None, Role.SCRIPT) else page
        if owner and status in KEPT and not exchange.event:
            self._texts.add(owner, exchange)

    def overtakers_of(self, refused: Exchange, judge: Judge) -> list[Exchange]:
        """The requests of a refused page or frame that were admitted while it was arriving."""
        page = self._pages.find(resource_key(refused.url))
        if page is None or page.status in KEPT:
            return []
        admitted, page.overtakers = page.overtakers, []
        family, found = {page}, []
        for request in admitted:
            sender = self.sender_of(request, judge)
            if sender.is_left_out and sender.page in family:
                found.append(request)
                self.note(request, sender, Status.SKIPPED)
                family.add(self._pages.find(resource_key(request.url)) or page)
        return found

    def note_paused(self, request: Exchange) -> None:
        """Mark as unrecorded the page that a request made during a pause loads or comes from."""
        headers, key = request.request_headers, resource_key(request.url)
        purpose = destination(headers)
        referrer = resolve(headers.get("referer") or headers.get("origin"))
        if is_navigation(request) or purpose in FRAME_DESTINATIONS:
            self._pages.open(OpenPage(key, Status.UNRECORDED, request.time, request.time))
        elif purpose == "empty" and referrer:
            key = resource_key(referrer)
            documents = [page for page in self._pages.of_origin(key) if page.is_document]
            is_cut = key == root_of(key) and key != root_of(request.url)
            page = documents[-1] if is_cut and documents else self._pages.find(key)
            if page is None and not _is_file(key):
                self._pages.open(OpenPage(key, Status.UNRECORDED, request.time))
            elif page and page.is_document:
                if page.status in KEPT:
                    page.status = Status.UNRECORDED
                self._pages.activate(page, request.time)

    def note_page(self, url: str, since: datetime, status: Status) -> None:
        """Record a page's status since some time, unless a newer one is known."""
        known = self._pages.find(key := resource_key(url))
        if known and known.status is Status.UNRECORDED and since <= known.active:
            return
        opened = known.opened if known and known.status in KEPT else None
        if opened and (status is Status.RECORDED or since < opened):
            return
        policy = known.policy if known else "" if status is Status.RECORDED else None
        self._pages.open(OpenPage(key, status, since, since, policy=policy))

    def follow_rules(self, refusal_of: Callable[[str], Status | None]) -> None:
        """Leave out the pages that the rules now skip, and close those that they no longer do."""
        pages = [(page, refusal_of(page.key)) for page in self._pages.documents if page.key]
        for page, refusal in pages:
            if page.status is Status.RULED_OUT and not refusal and not page.closed:
                self._pages.close(page, page.active)
        for page, refusal in pages:
            if refusal and not page.closed:
                page.status = refusal if page.status in KEPT else page.status
                self._pages.save(page)

    def follow_forget(self) -> None:
        """Load the pages that a forget has just marked as left out."""
        self._pages.restore()

    def _open(
        self, exchange: Exchange, role: Role, sender: Sender, status: Status, reason: str
    ) -> OpenPage:
        key = resource_key(exchange.url)
        known = self._pages.find(key)
        if known and known.opened == exchange.time and known.status in KEPT:
            page = known  # its frames and texts point to it
            page.status, page.skip_reason = status, reason
            if status is Status.RECORDED:
                page.overtakers = []
        elif known and known.opened == exchange.time and known.status is Status.UNRECORDED:
            return known  # a pause overtook it
        else:
            page = OpenPage(key, status, exchange.time, exchange.time, role, skip_reason=reason)
            page.parent = sender.page if role is Role.FRAME else None
            if status is Status.ARRIVING:
                self._arriving.append(page)
        if not page.is_document:
            page.policy = ""
        elif exchange.status == 304 and known:
            page.policy = known.policy
        elif exchange.body or exchange.response_headers.get("referrer-policy"):
            page.policy = referrer_policy(exchange)
        self._pages.open(page)
        return page

    def _follow_sign_in(self, page: OpenPage, request: Exchange) -> None:
        page.has_posted |= request.method == "POST"
        if is_link(request):
            page.was_left = True
            if page.has_posted:
                self._end_sign_in(page, request.time)

    def _end_sign_in(self, page: OpenPage, now: datetime) -> None:
        self._pages.close(page, now)
        for earlier in self._pages.of_origin(page.key):  # such as the form's first step
            earlier.was_left |= earlier.status is Status.SIGN_IN

    def _sender_at_address(self, key: str, request: Exchange, judge: Judge) -> Sender:
        """The sender of a request whose Referer is this whole address."""
        if page := self._pages.find(key):
            if (
                not page.closed or request.time - page.closed > MOMENT
            ):  # not just a request on unload
                self._pages.activate(page, request.time)
            return Sender(page, self._is_out(page, judge))
        # It was never loaded, so it is a route of an open page, or a file from the cache.
        pages = [page for page in self._pages.of_origin(key) if page.is_document]
        latest = pages[-1] if pages else None
        is_route = destination(request.request_headers) in ("empty", "image") and not _is_file(key)
        route = OpenPage(
            key, Status.RECORDED, request.time, policy=(latest and latest.policy) or ""
        )
        if self._is_out(route, judge):
            if is_route:
                self._pages.open(route)
            return Sender(route, True)
        if latest and self._excludes_route(latest, key, judge):
            if is_route:
                self._pages.add_route(key, latest)
            return self._vouched(pages, request, judge) or Sender(latest, True)
        for page in reversed(pages):
            if page.status is Status.UNRECORDED and not page.is_dormant(request.time):
                return self._vouched(pages, request, judge) or Sender(page, True)
        if is_route:
            if latest and latest.status is Status.SIGN_IN:
                self._end_sign_in(latest, request.time)
            self._pages.open(route)
        return Sender(route)

    def _sender_among(self, pages: list[OpenPage], request: Exchange, judge: Judge) -> Sender:
        """The sender of a request that any of these pages may have sent."""
        now, documents = request.time, [page for page in pages if page.is_document]
        if is_link(request):
            documents = [page for page in documents if page.status is not Status.ARRIVING]
        if not (senders := documents or pages):
            return Sender()
        latest = senders[-1]
        if is_link(request):
            return Sender(latest, self._is_out(latest, judge))
        out = [p for p in senders if (p is latest or p.may_be_open(now)) and self._is_out(p, judge)]
        if not out:
            return Sender(latest)
        if vouched := self._vouched(pages, request, judge):
            return vouched
        # Or one page that was left out would cost its site many pictures for a week.
        is_busy = latest not in out and abs(now - latest.active) <= MOMENT
        if is_busy and is_public_asset(request) and all(page.is_dormant(now) for page in out):
            host = host_of(request.url)
            if any(text.has(host) for text in self._kept_texts(judge, [latest])):
                return Sender(latest)
        return Sender(out[-1], True)

    def _vouched(self, pages: list[OpenPage], request: Exchange, judge: Judge) -> Sender | None:
        """A recorded page as the sender, if stored text names or can build the address."""
        texts = [] if is_link(request) else self._kept_texts(judge, pages)
        if text := text_naming(texts, request):
            return Sender(text.page)
        return Sender(texts[0].page) if texts and can_build_address(texts, request) else None

    def _kept_texts(self, judge: Judge, pages: list[OpenPage] | None = None) -> list[KeptText]:
        """The stored texts of recorded pages: of any origin, or of these pages' origins.

        An origin's pages share cached scripts.
        """
        origins = {origin_of(page.key) for page in pages or () if page.status in KEPT}
        texts = (text for text in self._texts if pages is None or text.origin in origins)
        return [text for text in texts if not self._is_out(text.page, judge)]

    def _naming_only_origin(self, pages: list[OpenPage], request: Exchange) -> list[OpenPage]:
        """The pages that could send their own site a Referer of just its origin.

        Within a site a Referer is whole, unless a page's policy cuts it.
        """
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

    def _known_or_assumed(self, key: str, now: datetime) -> OpenPage:
        """The known page at an address, or else a stand-in for one opened before this run."""
        return self._pages.find(key) or OpenPage(key, Status.RECORDED, now, policy="")

    def _is_out(self, page: OpenPage, judge: Judge) -> bool:
        if page.status in KEPT and page.checked != judge.revision:
            page.status, page.checked = judge.exclusion_of(page) or page.status, judge.revision
        return page.status not in KEPT or bool(page.parent and self._is_out(page.parent, judge))

    def _excludes_route(self, page: OpenPage, route: str, judge: Judge) -> bool:
        """Whether a route is left out with its page. A skipped page's route is judged alone."""
        if not self._is_out(page, judge):
            return False
        if page.status is Status.SIGN_IN:
            return route.partition("?")[0] == page.key.partition("?")[0]
        return page.status not in (Status.RULED_OUT, Status.SKIPPED)


def is_link(exchange: Exchange) -> bool:
    """Whether it opens a page. A download is part of the page that it came from."""
    purpose = destination(exchange.request_headers)
    is_file = exchange.status == 200 and is_download(exchange, exchange.media_type, purpose)
    return is_navigation(exchange) and not is_file


def _role_of(exchange: Exchange) -> Role | None:
    if exchange.event or exchange.status in REDIRECT_STATUSES:
        return None
    if is_link(exchange):
        return Role.PAGE
    if destination(exchange.request_headers) in FRAME_DESTINATIONS:
        return Role.FRAME
    if exchange.media_type == "text/css":
        return Role.STYLE
    return Role.SCRIPT if "script" in exchange.media_type else None


def _is_file(key: str) -> bool:
    return key.partition("?")[0].endswith((".js", ".mjs", ".css"))
