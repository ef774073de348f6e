"""Removes the examples and followed pages that a forget covers, imported ones included."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from backtrail.bookmarks.interface import Bookmark, Example, FollowedPage
from backtrail.bookmarks.store import BookmarkStore
from backtrail.core import Core
from backtrail.page.urls import page_key
from backtrail.page.words import words_of
from backtrail.search.query import parse_query
from backtrail.store.eraser import ForgetRequest, Forgetter, Plan
from backtrail.store.erasure import Erasure
from backtrail.store.selection import Selection
from backtrail.store.sql import to_micros
from backtrail.ui.amounts import counted


@dataclass(frozen=True, slots=True)
class _Removal:
    examples: set[Example]
    pages: set[str]  # the keys of followed addresses that must go


class BookmarkForgetting(Forgetter):
    name = "bookmarks"

    def __init__(self, core: Core, store: BookmarkStore, on_change: Callable[[], None]) -> None:
        self._catalog = core.archive.catalog
        self._exclusions = core.exclusions
        self._store = store
        self._on_change = on_change

    def plan(self, erasure: Erasure, request: ForgetRequest) -> Plan:
        if request.is_expiry:  # what a person taught is not old, and works without its page
            return Plan()
        plan = Plan(keys={"examples": [], "sites": [], "redirects": []})
        for bookmark in self._store.all():
            removal = self._removal(bookmark, erasure, request)
            lost = [site for site in bookmark.sites if self._is_lost(site, removal, erasure)]
            cut = [site for site in bookmark.sites if page_key(site.reached) in removal.pages]
            plan.notes.extend(_describe(bookmark, removal.examples, len(lost)))
            plan.keys["examples"] += [example.id for example in removal.examples]
            plan.keys["sites"] += [[bookmark.id, site.url] for site in lost]
            plan.keys["redirects"] += [[bookmark.id, site.url] for site in cut]
            # An imported example has no record whose tombstone would keep it from coming back.
            for each in removal.examples:
                plan.exclusions.extend(
                    self._exclusions.tombstones_for(each.url, to_micros(each.time))
                )
        return plan

    def apply(self, erasure: Erasure, plan: Plan) -> None:
        for bookmark in self._store.all():
            for example in bookmark.examples:
                if example.id in plan.keys.get("examples", ()):
                    self._store.remove_example(example)
            for site in bookmark.sites:
                if [bookmark.id, site.url] in plan.keys.get("sites", ()):
                    self._store.unfollow(bookmark, site)
                elif [bookmark.id, site.url] in plan.keys.get("redirects", ()):
                    self._store.drop_redirect(bookmark, site)
        self._on_change()

    def _removal(self, bookmark: Bookmark, erasure: Erasure, request: ForgetRequest) -> _Removal:
        held = _addresses(bookmark) | {example.url for example in bookmark.examples}
        skipped = (Selection(url=url) for url in held if request.is_skipped(url))
        removal = self._erased(bookmark, erasure)
        for selection in (*request.selections, *skipped):
            more = self._selected(bookmark, selection)
            removal = _Removal(removal.examples | more.examples, removal.pages | more.pages)
        return removal

    def _is_lost(self, site: FollowedPage, removal: _Removal, erasure: Erasure) -> bool:
        """Whether to unfollow a page. One with copies of its own outlasts its redirect."""
        return page_key(site.url) in removal.pages or (
            page_key(site.reached) in removal.pages and self._has_no_copy_left(site.url, erasure)
        )

    def _has_no_copy_left(self, url: str, erasure: Erasure) -> bool:
        return set(erasure.visits).issuperset(each.id for each in self._catalog.visits_of(url))

    def _erased(self, bookmark: Bookmark, erasure: Erasure) -> _Removal:
        """The examples from the erased visits or pages, and the pages with no visit left."""
        visits, pages = set(erasure.visits), set(erasure.pages)
        examples = {
            each
            for each in bookmark.examples
            if each.visit in visits or (page_key(each.url) in pages and self._is_imported(each))
        }
        without_visits = {
            page_key(url)
            for url in _addresses(bookmark)
            if page_key(url) in pages and self._has_no_copy_left(url, erasure)
        }
        return _Removal(examples, without_visits)

    def _selected(self, bookmark: Bookmark, selection: Selection) -> _Removal:
        """The imported examples and unarchived pages that a selection covers."""
        if selection.visits is not None:
            return _Removal(set(), set())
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
        return _Removal(examples, unarchived)

    def _is_imported(self, example: Example) -> bool:
        return self._catalog.visit(example.visit) is None

    def _has_learned(self, example: Example, query: str) -> bool:
        """Whether an example's features have all of a query's words, in any order."""
        if (features := self._store.features(example)) is None:
            return False
        wanted = parse_query(query).wanted
        texts = [features.title, *features.other_titles, *features.contents.get("words", ())]
        known = set(words_of(" ".join(texts)))
        return bool(wanted) and all(map(known.issuperset, wanted))


def _addresses(bookmark: Bookmark) -> set[str]:
    return {url for site in bookmark.sites for url in (site.url, site.reached)}


def _describe(bookmark: Bookmark, examples: set[Example], sites: int) -> Iterator[str]:
    subject = f"The bookmark “{bookmark.name}”"
    if examples:
        note = (
            f"{subject} loses {counted(len(examples), 'example')}, and what was learned from there."
        )
        if all(each in examples or each.is_mistake for each in bookmark.examples):
            note += " It will find nothing until it has a new one."
        yield note
    if sites:
        yield f"{subject} stops following {counted(sites, 'page')}."
