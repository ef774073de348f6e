"""Removes the examples and followed pages that a forget covers, imported ones included."""

from collections.abc import Callable, Iterator
from dataclasses import replace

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
            examples, pages = self._covered(bookmark, erasure, request)
            lost = [site for site in bookmark.sites if self._is_lost(site, pages, erasure)]
            cut = [site for site in bookmark.sites if page_key(site.reached) in pages]
            plan.notes.extend(_describe(bookmark, examples, len(lost)))
            plan.keys["examples"] += [example.id for example in examples]
            plan.keys["sites"] += [[bookmark.id, site.url] for site in lost]
            plan.keys["redirects"] += [[bookmark.id, site.url] for site in cut]
            # An imported example has no record whose tombstone would keep it from coming back.
            for each in examples:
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

    def _covered(
        self, bookmark: Bookmark, erasure: Erasure, request: ForgetRequest
    ) -> tuple[set[Example], set[str]]:
        """The examples that a forget removes, and the page keys of the followed addresses too."""
        addresses = {url for site in bookmark.sites for url in (site.url, site.reached)}
        held = addresses | {example.url for example in bookmark.examples}
        selections = [each for each in request.selections if each.visits is None]
        selections += [Selection(url=url) for url in held if request.is_skipped(url)]
        visits, pages = set(erasure.visits), set(erasure.pages)

        # An erasure lists only what is archived, so the selections are asked about the rest.
        imported = [e for e in bookmark.examples if self._catalog.visit(e.visit) is None]
        selected = {e for e in imported if any(self._selects(each, e) for each in selections)}
        examples = selected | {e for e in imported if page_key(e.url) in pages}
        examples |= {e for e in bookmark.examples if e.visit in visits}

        places = [s for s in selections if replace(s, url=None, site=None, port=None).is_everything]
        example_pages = {page_key(example.url) for example in selected}

        def is_gone(url: str) -> bool:
            if page_key(url) in pages:
                return self._has_no_copy_left(url, erasure)
            is_named = page_key(url) in example_pages or any(s.covers_address(url) for s in places)
            return is_named and not self._catalog.visits_of(url, 1)

        return examples, set(map(page_key, filter(is_gone, addresses)))

    def _is_lost(self, site: FollowedPage, pages: set[str], erasure: Erasure) -> bool:
        """Whether to unfollow a page. One with copies of its own outlasts its redirect."""
        return page_key(site.url) in pages or (
            page_key(site.reached) in pages and self._has_no_copy_left(site.url, erasure)
        )

    def _has_no_copy_left(self, url: str, erasure: Erasure) -> bool:
        return set(erasure.visits).issuperset(each.id for each in self._catalog.visits_of(url))

    def _selects(self, selection: Selection, example: Example) -> bool:
        return (
            selection.covers_address(example.url)
            and selection.covers_time(example.time)
            and (selection.query is None or self._has_learned(example, selection.query))
        )

    def _has_learned(self, example: Example, query: str) -> bool:
        """Whether an example's features have all of a query's words, in any order."""
        if (features := self._store.features(example)) is None:
            return False
        wanted = parse_query(query).wanted
        texts = [features.title, *features.other_titles, *features.contents.get("words", ())]
        known = set(words_of(" ".join(texts)))
        return bool(wanted) and all(map(known.issuperset, wanted))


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
