"""What bookmarks lose in a forget: with archived pages, and what was imported without any."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from backtrail.archive.erasure import Erasure
from backtrail.archive.schema import to_micros
from backtrail.archive.selection import Selection
from backtrail.page.urls import page_key
from backtrail.search.query import parse_query
from backtrail.search.words import words_of
from backtrail.service.amounts import counted
from backtrail.service.bookmarks.reports import Bookmark, Example, Site
from backtrail.service.bookmarks.store import Store
from backtrail.service.core import Core


@dataclass(frozen=True, slots=True)
class _Loss:
    examples: set[Example]
    pages: set[str]  # the keys of followed addresses that must go


class BookmarkForgetting:
    def __init__(self, core: Core, store: Store, on_change: Callable[[], None]) -> None:
        self._catalog = core.archive.catalog
        self._tombstones = core.eraser.tombstones
        self._store = store
        self._on_change = on_change
        core.forgetting.on_preview(self._describe)
        core.forgetting.on_forget(self._forget)
        core.forgetting.on_addresses(self._held)
        core.eraser.on_erase(self._erase)

    def _held(self) -> Iterator[str]:
        for bookmark in self._store.all():
            yield from _addresses(bookmark)
            yield from (example.url for example in bookmark.examples)

    def _describe(self, erasure: Erasure, selections: Sequence[Selection]) -> list[str]:
        notes = []
        for bookmark in self._store.all():
            loss = self._erased(bookmark, erasure)
            for selection in selections:
                more = self._selected(bookmark, selection)
                loss = _Loss(loss.examples | more.examples, loss.pages | more.pages)
            subject = f"The bookmark “{bookmark.name}”"
            if loss.examples:
                notes.append(
                    f"{subject} loses {counted(len(loss.examples), 'example')}, "
                    "and what was learned from there."
                )
                if all(each in loss.examples or each.is_mistake for each in bookmark.examples):
                    notes[-1] += " It will find nothing until it has a new one."
            if sites := sum(self._is_lost(site, loss) for site in bookmark.sites):
                notes.append(f"{subject} stops following {counted(sites, 'page')}.")
        return notes

    def _forget(self, selection: Selection) -> None:
        for bookmark in self._store.all():
            self._take(bookmark, self._selected(bookmark, selection))
        self._on_change()

    def _erase(self, erasure: Erasure) -> None:
        for bookmark in self._store.all():
            self._take(bookmark, self._erased(bookmark, erasure))
        self._on_change()

    def _take(self, bookmark: Bookmark, loss: _Loss) -> None:
        for example in loss.examples:
            # An imported example has no record whose tombstone would keep it from coming back.
            self._tombstones.add([self._tombstones.make(example.url, to_micros(example.time))])
            self._store.remove_example(example)
        for site in bookmark.sites:
            if self._is_lost(site, loss):
                self._store.unfollow(bookmark, site)
            elif page_key(site.reached) in loss.pages:
                self._store.drop_redirect(bookmark, site)

    def _is_lost(self, site: Site, loss: _Loss) -> bool:
        """A page with copies of its own outlasts one that it once redirected to."""
        return page_key(site.url) in loss.pages or (
            page_key(site.reached) in loss.pages and not self._catalog.visits_of(site.url, 1)
        )

    def _erased(self, bookmark: Bookmark, erasure: Erasure) -> _Loss:
        """Also the imported examples of a forgotten page, and a page with no visit left."""
        visits, pages = set(erasure.visits), set(erasure.pages)
        examples = {
            each
            for each in bookmark.examples
            if each.visit in visits or (page_key(each.url) in pages and self._is_imported(each))
        }
        deserted = {
            page_key(url)
            for url in _addresses(bookmark)
            if page_key(url) in pages
            and visits.issuperset(each.id for each in self._catalog.visits_of(url))
        }
        return _Loss(examples, deserted)

    def _selected(self, bookmark: Bookmark, selection: Selection) -> _Loss:
        """What the selection names, but no visit in the archive stands for."""
        if selection.visits is not None:
            return _Loss(set(), set())
        examples = {
            each
            for each in bookmark.examples
            if self._is_imported(each)
            and selection.covers_address(each.url)
            and selection.covers_time(each.time)
            and (selection.query is None or self._has_learned(each, selection.query))
        }
        is_place = replace(selection, url=None, site=None, port=None).is_everything
        taught = {page_key(each.url) for each in examples}
        unarchived = {
            page_key(url)
            for url in _addresses(bookmark)
            if (page_key(url) in taught or (is_place and selection.covers_address(url)))
            and not self._catalog.visits_of(url, 1)
        }
        return _Loss(examples, unarchived)

    def _is_imported(self, example: Example) -> bool:
        return self._catalog.visit(example.visit) is None

    def _has_learned(self, example: Example, query: str) -> bool:
        """Word order is not learned, so a phrase counts as its words."""
        if (stored := self._store.sketch(example)) is None:
            return False
        sketch, wanted = json.loads(stored), parse_query(query).wanted
        texts = [sketch["title"], *sketch["other_titles"], *sketch["contents"].get("words", ())]
        known = set(words_of(" ".join(texts)))
        return bool(wanted) and all(map(known.issuperset, wanted))


def _addresses(bookmark: Bookmark) -> set[str]:
    return {url for site in bookmark.sites for url in (site.url, site.reached)}
