"""Semantic bookmarks: their examples, the pages that they follow, and the digest."""

import hmac
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from backtrail.bookmarks.digest import Digest
from backtrail.bookmarks.forgetting import BookmarkForgetting
from backtrail.bookmarks.interface import Bookmark, BookmarksInterface, DigestEntry, Part
from backtrail.bookmarks.refreshing import Refresher
from backtrail.bookmarks.store import BookmarkStore, tidy_name
from backtrail.capture.fetcher.service import Fetching
from backtrail.core import Core
from backtrail.errors import NotArchivedError, UsageError
from backtrail.replay.library import Library
from backtrail.store.entries import Visit

if TYPE_CHECKING:
    from backtrail.bookmarks.corrections import Revision
    from backtrail.bookmarks.finder import Finder

SHORTEST_PERIOD = timedelta(minutes=1)
_SHOWN = 160  # characters of an example


class Bookmarks(BookmarksInterface):
    def __init__(self, core: Core) -> None:
        self._core = core
        self._fetching = core.get(Fetching)
        self._store = BookmarkStore(core.settings)
        self.refresher = core.add(Refresher(core, self._store, self.digests))
        self._finder: Finder | None = None
        core.add(BookmarkForgetting(core, self._store, self._drop_finder))

    @property
    def finder(self) -> "Finder":
        from backtrail.bookmarks.finder import Finder

        if (finder := self._finder) is None:
            finder = self._finder = Finder(self._core.archive, self._store)
        return finder

    def digests(self) -> Digest:
        return Digest(self._core.archive, self._store, self.finder)

    def all(self) -> list[Bookmark]:
        return self._store.all()

    def by_id(self, bookmark_id: int) -> Bookmark:
        return self._store.by_id(bookmark_id)

    def named(self, name: str) -> Bookmark:
        return self._store.named(name)

    def with_feed(self, secret: str) -> Bookmark:
        for bookmark in self.all():
            if hmac.compare_digest(bookmark.feed_secret.encode(), secret.encode(errors="replace")):
                return bookmark
        raise NotArchivedError("There is no such feed.")

    def visit(self, url: str, at: datetime | None = None, *, fetch: bool = False) -> Visit:
        try:
            return self._core.get(Library).visit(url, at)
        except NotArchivedError:
            if not fetch:
                raise
        return self._fetching.fetch_page(url)

    def visit_for(self, bookmark: Bookmark, url: str) -> Visit:
        """The page's latest visit. Without one, fetch it, in a browser if the part needs that."""
        try:
            return self.visit(url)
        except NotArchivedError:
            return self._fetching.fetch_page(url, browser=self.digests().needs_browser(bookmark))

    def add(self, name: str, visit: Visit, selector: str) -> Part:
        from backtrail.bookmarks.corrections import revision_for_example

        name, earlier = tidy_name(name), []
        with suppress(NotArchivedError):
            earlier = self.named(name).examples
        revision = revision_for_example(self.finder, earlier, visit, selector)
        with self._core.eraser.lock, self._store.transaction():
            bookmark = self._store.named_or_new(name)
            self._revise(bookmark, visit, revision)
            self._store.follow(bookmark, visit.url, visit.url)
        return self.get(name, visit)

    def correct(self, name: str, visit: Visit, selector: str | None) -> Part:
        from backtrail.bookmarks.corrections import revision_for_correction

        bookmark = self.named(name)
        revision = revision_for_correction(self.finder, bookmark, visit, selector)
        with self._core.eraser.lock, self._store.transaction():
            self._revise(bookmark, visit, revision)
        return self.get(name, visit)

    def example_texts(self, name: str) -> list[str]:
        texts = map(self.finder.text_of, self.named(name).examples)
        return [text if len(text) <= _SHOWN else f"{text[:_SHOWN].rstrip()}…" for text in texts]

    def get(self, name: str, visit: Visit) -> Part:
        return self.finder.part(self.named(name), visit)

    def remove_example(self, name: str, example_id: int) -> None:
        example = next((e for e in self.named(name).examples if e.id == example_id), None)
        if example is None:
            raise NotArchivedError(f"{name!r} has no example {example_id}.")
        self._store.remove_example(example)

    def rename(self, name: str, new_name: str) -> None:
        self._store.rename(self.named(name), new_name)

    def delete(self, name: str) -> None:
        self._store.delete(self.named(name))

    def renew_feed(self, name: str) -> None:
        self._store.renew_feed(self.named(name))

    def feed_url(self, name: str) -> str:
        return self._core.server.url + self.named(name).feed_path

    def follow(self, name: str, url: str) -> Part:
        bookmark = self.named(name)
        visit = self.visit_for(bookmark, url)
        with self._core.eraser.lock:
            self._store.follow(bookmark, url, self._require_archived(visit).url)
        return self.get(name, visit)

    def unfollow(self, name: str, url: str) -> None:
        bookmark = self.named(name)
        for site in bookmark.sites:
            if site.is_at(url):
                return self._store.unfollow(bookmark, site)
        raise NotArchivedError(f"{bookmark.name!r} does not follow {url}.")

    def refresh(self, name: str | None = None) -> dict[str, str]:
        bookmarks = self.all() if name is None else [self.named(name)]
        return self.refresher.refresh([site for each in bookmarks for site in each.sites])

    def schedule(self, name: str, every: timedelta | None) -> None:
        if every is not None and every < SHORTEST_PERIOD:
            raise UsageError("A bookmark can be refreshed at most once a minute.")
        self._store.schedule(self.named(name), every)
        self.refresher.reschedule()

    def digest(self, name: str) -> list[DigestEntry]:
        bookmark = self.named(name)
        return [self.digests().entry(bookmark, site) for site in bookmark.sites]

    def export(self) -> str:
        from backtrail.bookmarks.export_file import export_json

        return export_json(self._store)

    def import_(self, data: bytes) -> list[str]:
        from backtrail.bookmarks.export_file import merge

        with self._core.eraser.lock:
            return merge(data, self._store, self._core.exclusions)

    def _revise(self, bookmark: Bookmark, visit: Visit, revision: "Revision") -> None:
        self._require_archived(visit)
        for example in revision.overruled:
            self._store.remove_example(example)
        for example, features in revision.added:
            self._store.add_example(bookmark, example, features)

    def _require_archived(self, visit: Visit) -> Visit:
        if self._core.archive.catalog.visit(visit.id) is None:
            raise NotArchivedError("This visit has been forgotten meanwhile.")
        return visit

    def _drop_finder(self) -> None:
        self._finder = None
