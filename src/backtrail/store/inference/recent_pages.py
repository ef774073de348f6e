"""The pages that may be open, by address and by origin. Only so many are remembered."""

from collections import OrderedDict, defaultdict
from datetime import datetime
from typing import TypeVar

from backtrail.page.urls import origin_of
from backtrail.store.inference.left_out import LeftOut
from backtrail.store.inference.open_page import KEPT, OpenPage, Role, Status

_REMEMBERED, _OF_ONE_ORIGIN, _OF_ALL_ORIGINS = 4096, 64, 256

T = TypeVar("T")


class RecentPages:
    def __init__(self, left_out: LeftOut | None) -> None:
        self._left_out = left_out
        self._by_key: OrderedDict[str, OpenPage] = OrderedDict()
        # Each list ends with the page that was active last.
        self._by_origin: OrderedDict[str, list[OpenPage]] = OrderedDict()
        self.documents: list[OpenPage] = []
        # Those from the disk, by digest, until their origin or their address is seen.
        self._unplaced: defaultdict[str, list[OpenPage]] = defaultdict(list)
        self._unnamed: dict[str, OpenPage] = {}
        self.restore()

    def restore(self) -> None:
        """Load the pages that an earlier run, or a forget, has left out."""
        for origin, address, page in self._left_out.read_new() if self._left_out else ():
            self._unplaced[origin].append(page)
            if address:
                self._unnamed[address] = page
            if page.may_hide_address:
                self.documents.insert(0, page)

    def find(self, key: str) -> OpenPage | None:
        digest = self._left_out.digest(key) if self._left_out and self._unnamed else ""
        if page := self._unnamed.pop(digest, None):
            page.key = key
            if known := self._by_key.get(key):
                page.active = max(page.active, known.active)
                known.status = page.status
                self._unlist(known)
            _remember(self._by_key, key, page)
        return self._by_key.get(key)

    def of_origin(self, url: str) -> list[OpenPage]:
        origin = origin_of(url)
        pages = self._by_origin.get(origin, [])
        digest = self._left_out.digest(origin) if self._left_out and self._unplaced else ""
        if restored := self._unplaced.pop(digest, None):
            pages += restored
            pages.sort(key=lambda page: page.active)
        _remember(self._by_origin, origin, pages)
        return pages

    def open(self, page: OpenPage) -> None:
        """Add a page, replacing the one that was at its address."""
        if old := self.find(page.key):
            self._unlist(old)
            old.closed = page.active
            is_saved = old.status not in (*KEPT, Status.RULED_OUT)
            if self._left_out and is_saved and page.status in KEPT and old.key == page.key:
                self._left_out.clear(old)
        _remember(self._by_key, page.key, page)
        self.activate(page, page.active)

    def add_route(self, key: str, page: OpenPage) -> None:
        _remember(self._by_key, key, page)

    def activate(self, page: OpenPage, now: datetime) -> None:
        page.active, page.closed = max(page.active, now), None
        if page.key and page.role is not Role.SCRIPT:
            _move_last(self.of_origin(page.key), page, _OF_ONE_ORIGIN)
        if page.is_document:
            _move_last(self.documents, page, _OF_ALL_ORIGINS)
        self.save(page)

    def close(self, page: OpenPage, now: datetime) -> None:
        """Note that no tab shows this page or its frames any more."""
        page.closed = now
        for each in [page, *(frame for frame in self.documents if frame.parent is page)]:
            if self._left_out and each.key and each.status not in KEPT:
                self._left_out.clear(each)

    def save(self, page: OpenPage) -> None:
        if self._left_out and page.key and page.is_document and page.status not in KEPT:
            self._left_out.save(page)

    def _unlist(self, page: OpenPage) -> None:
        for pages in (self.of_origin(page.key) if page.key else [], self.documents):
            pages[:] = [each for each in pages if each is not page]


def _move_last(pages: list[OpenPage], page: OpenPage, limit: int) -> None:
    if page in pages:
        pages.remove(page)
    pages.append(page)
    if len(pages) > limit:  # those that are left out stay longest
        pages.remove(next((each for each in pages[: limit // -2] if each.status in KEPT), pages[0]))


def _remember(recent: OrderedDict[str, T], key: str, value: T) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > _REMEMBERED:
        recent.popitem(last=False)
