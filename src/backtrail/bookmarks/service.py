"""Semantic bookmarks: their examples, the pages that they follow, and the digest."""

import hmac
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import groupby
from typing import TYPE_CHECKING

from backtrail.bookmarks.forgetting import BookmarkForgetting
from backtrail.bookmarks.interface import (
    Bookmark,
    BookmarksInterface,
    DigestEntry,
    Example,
    FollowedPage,
    Part,
)
from backtrail.bookmarks.method.example_features import ExampleFeatures
from backtrail.bookmarks.refreshing import REDIRECTED_AWAY, Refresher
from backtrail.bookmarks.store import Store, tidy_name
from backtrail.capture.fetcher.service import Fetching
from backtrail.core import Core
from backtrail.errors import BacktrailError, NotArchivedError, UsageError
from backtrail.page.urls import page_key
from backtrail.replay.library import Library
from backtrail.store.entries import Visit

if TYPE_CHECKING:
    from backtrail.bookmarks.finder import Finder

SHORTEST_PERIOD = timedelta(minutes=1)
_SEARCHED_FOR_CHANGES = 2000  # visits: over a day of the most frequent refreshing


class Bookmarks(BookmarksInterface):
    def __init__(self, core: Core) -> None:
        self._core = core
        self._catalog = core.archive.catalog
        self._fetching = core.get(Fetching)
        self._store = Store(core.settings)
        self.refresher = core.add(Refresher(self._store, self._fetching, self._is_redirected_away))
        self._finder: Finder | None = None
        core.add(BookmarkForgetting(core, self._store, self._drop_finder))

    @property
    def finder(self) -> "Finder":
        from backtrail.bookmarks.finder import Finder

        if (finder := self._finder) is None:
            finder = self._finder = Finder(self._core.archive, self._store)
        return finder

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
        if fetch and self._catalog.nearest_visit(url) is None:
            return self._fetching.fetch_page(url)
        return self._core.get(Library).visit(url, at)

    def add(self, name: str, visit: Visit, selector: str) -> Part:
        name, finder = tidy_name(name), self.finder
        features = finder.learn(visit, selector)
        with self._core.eraser.lock, self._store.transaction():
            bookmark = self._store.named_or_new(name)
            for each in bookmark.examples:
                if each.visit == visit.id and finder.overlap(visit, each.selector, selector):
                    self._store.remove_example(each)
            self._add_example(bookmark, visit, selector, features, is_mistake=False)
            self._store.follow(bookmark, visit.url, visit.url)
        return self.get(name, visit)

    def correct(self, name: str, visit: Visit, selector: str | None) -> Part:
        bookmark, finder = self.named(name), self.finder
        wrong = finder.matched_selector(bookmark, visit)
        examples = [(selector, False)] if selector is not None else []
        # A match that was only too wide or too narrow is nothing to avoid.
        if wrong and not (selector and finder.overlap(visit, selector, wrong)):
            examples.append((wrong, True))
        learned = [finder.learn(visit, css) for css, _ in examples]
        told = [each for each in bookmark.examples if each.visit == visit.id]
        overruled = [
            each
            for each in told
            if not each.is_mistake or (selector and finder.overlap(visit, selector, each.selector))
        ]
        with self._core.eraser.lock, self._store.transaction():
            for each in overruled:
                self._store.remove_example(each)
            for (css, is_mistake), features in zip(examples, learned, strict=True):
                self._add_example(bookmark, visit, css, features, is_mistake=is_mistake)
        return self.get(name, visit)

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
        visit = self.visit(url, fetch=True)
        with self._core.eraser.lock:
            self._store.follow(bookmark, url, self._unforgotten(visit).url)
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
        return [self._entry(bookmark, site) for site in bookmark.sites]

    def latest_visits(self, site: FollowedPage, number: int) -> list[Visit]:
        """So many to each page that its addresses lead to, oldest first."""
        latest = filter(None, map(self._catalog.nearest_visit, {site.url, site.reached}))
        visits = {each for visit in latest for each in self._catalog.visits_of(visit.url, number)}
        return sorted(visits, key=lambda visit: (visit.time, visit.id))

    def latest_changes(self, site: FollowedPage, number: int) -> list[Visit]:
        """The visits that brought a new text, and the last one, whose links may differ."""
        visits = self.latest_visits(site, _SEARCHED_FOR_CHANGES)
        version_of = self._core.archive.versions.version_of
        chosen = set(visits[-1:])
        for page in {visit.page for visit in visits}:
            own = (visit for visit in visits if visit.page == page)
            runs = groupby(own, lambda visit: version_of(visit.id) or visit.id)
            chosen.update([next(run) for _, run in runs][-number:])
        return [visit for visit in visits if visit in chosen]

    def parts(self, bookmark: Bookmark, visits: list[Visit]) -> list[Part]:
        """Of those visits that can be read."""
        parts = []
        for visit in visits:
            with suppress(BacktrailError):
                parts.append(self.finder.part(bookmark, visit))
        return parts

    def export(self) -> str:
        from backtrail.bookmarks.transfer import exported

        return exported(self._store)

    def import_(self, data: bytes) -> list[str]:
        from backtrail.bookmarks.transfer import merge

        with self._core.eraser.lock:
            return merge(data, self._store, self._core.exclusions)

    def _entry(self, bookmark: Bookmark, site: FollowedPage) -> DigestEntry:
        visits = self.latest_visits(site, 2)
        if not visits:
            return DigestEntry(site.url, None, site.problem)
        own = [each for each in visits if site.is_at(each.url)]
        is_redirected_away = bool(own) and self._is_redirected_away(bookmark, site, visits[-1])
        if is_redirected_away:
            visits = own
        *earlier, latest = visits
        try:
            part = self.finder.part(bookmark, latest)
        except BacktrailError as error:
            return DigestEntry(site.url, None, str(error))
        problem = site.problem if site.tried and site.tried > latest.time else ""
        problem = problem or (REDIRECTED_AWAY if is_redirected_away else "")
        if not part.found:
            return DigestEntry(site.url, part, problem)
        self._store.note_seen(bookmark, site, latest.id)
        seen = site.seen_before if site.seen == latest.id else site.seen
        compared = self._catalog.visits([seen]) or earlier[-1:]
        before = next(iter(self.parts(bookmark, compared)), None)
        if before is None:
            return DigestEntry(site.url, part, problem)
        known = set(map(page_key, before.links))
        new_links = frozenset(link for link in part.links if page_key(link) not in known)
        return DigestEntry(site.url, part, problem, new_links, part.text != before.text)

    def _is_redirected_away(self, bookmark: Bookmark, site: FollowedPage, visit: Visit) -> bool:
        """Whether a redirect led to a new page without the part, such as a maintenance notice."""
        if site.is_at(visit.url) or not bookmark.has_example:
            return False
        return not any(part.found for part in self.parts(bookmark, [visit]))

    def _add_example(
        self,
        bookmark: Bookmark,
        visit: Visit,
        selector: str,
        features: ExampleFeatures,
        *,
        is_mistake: bool,
    ) -> None:
        example = Example(
            0, self._unforgotten(visit).id, visit.url, visit.time, selector, is_mistake
        )
        self._store.add_example(bookmark, example, features)

    def _unforgotten(self, visit: Visit) -> Visit:
        if self._catalog.visit(visit.id) is None:
            raise NotArchivedError("This visit has been forgotten meanwhile.")
        return visit

    def _drop_finder(self) -> None:
        self._finder = None
