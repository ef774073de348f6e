"""The pages that may be open, by address and by origin. Only so many are remembered."""

from collections import OrderedDict, deque
from typing import TypeVar

from backtrail.page.urls import origin_of, root_of
from backtrail.store.exchange import Exchange
from backtrail.store.inference.left_out import LeftOut
from backtrail.store.inference.open_page import DOUBT, KEPT, OpenPage, Role, Status
from backtrail.store.pages import HTML_TYPES

_REMEMBERED, _OF_ONE_ORIGIN, _OF_ALL_ORIGINS = 4096, 64, 256
_SOURCES, _MAX_SOURCE_BYTES = 24, 2**20
_NAMELESS = ".left-out"  # stands for a page of which only the origin is remembered

T = TypeVar("T")


class RecentPages:
    def __init__(self, left_out: LeftOut | None) -> None:
        self._left_out = left_out
        self._by_key: OrderedDict[str, OpenPage] = OrderedDict()
        # Each list ends with the page that was active last.
        self._by_origin: OrderedDict[str, list[OpenPage]] = OrderedDict()
        self.documents: list[OpenPage] = []
        self.with_source: deque[OpenPage] = deque()

    def add_route(self, key: str, page: OpenPage) -> None:
        _remember(self._by_key, key, page)
        self._save(key, page)

    def find(self, key: str) -> OpenPage | None:
        if key not in self._by_key and self._left_out and (seen := self._left_out.seen(key)):
            self._by_key[key] = page = OpenPage(key, Status.UNRECORDED, seen)
            self.of_origin(key).insert(0, page)
        return self._by_key.get(key)

    def of_origin(self, url: str) -> list[OpenPage]:
        origin = origin_of(url)
        pages = self._by_origin.get(origin)
        if pages is None:
            seen = self._left_out and self._left_out.seen(origin)
            pages = [OpenPage(root_of(url) + _NAMELESS, Status.UNRECORDED, seen)] if seen else []
            self.documents += pages
        _remember(self._by_origin, origin, pages)
        return pages

    def open(self, page: OpenPage) -> None:
        """It takes the place of the page that was at its address."""
        if old := self.find(page.key):
            nameless = root_of(page.key) + _NAMELESS if old.opened is None else ""
            for pages in (self.of_origin(page.key), self.documents):
                pages[:] = [each for each in pages if each is not old and each.key != nameless]
        _remember(self._by_key, page.key, page)
        self.activate(page)

    def activate(self, page: OpenPage) -> None:
        if page.status is Status.SIGN_IN and page.parent and _share_origin(page, page.parent):
            return  # a sign-in box must not speak for the article that holds it
        if page.role is not Role.SCRIPT:
            _move_last(self.of_origin(page.key), page, _OF_ONE_ORIGIN)
        if page.is_document:
            _move_last(self.documents, page, _OF_ALL_ORIGINS)
            self._save(page.key, page)

    def _save(self, key: str, page: OpenPage) -> None:
        """Tabs outlive a restart, so what is unrecorded at an address and its origin must too."""
        if self._left_out and not key.endswith(_NAMELESS):
            self._left_out.set(key, page.active if page.status is Status.UNRECORDED else None)
            times = [
                each.active
                for each in self.of_origin(key)
                if each.status is Status.UNRECORDED and page.active - each.active <= DOUBT
            ]
            self._left_out.set(origin_of(key), max(times, default=None))

    def keep_source(self, page: OpenPage, exchange: Exchange) -> None:
        is_readable = exchange.media_type in (*HTML_TYPES, "text/css")
        if is_readable and 0 < len(exchange.body) <= _MAX_SOURCE_BYTES:
            page.source = exchange
            self.with_source.append(page)
            if len(self.with_source) > _SOURCES:
                self.with_source.popleft().drop_source()


def _share_origin(one: OpenPage, other: OpenPage) -> bool:
    return origin_of(one.key) == origin_of(other.key)


def _move_last(pages: list[OpenPage], page: OpenPage, limit: int) -> None:
    if page in pages:
        pages.remove(page)
    pages.append(page)
    if len(pages) > limit:  # those that are left out stay longest
        pages.remove(next((each for each in pages[:-1] if each.status in KEPT), pages[0]))


def _remember(recent: OrderedDict[str, T], key: str, value: T) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > _REMEMBERED:
        recent.popitem(last=False)
