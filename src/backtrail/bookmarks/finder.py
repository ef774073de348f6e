"""Finds bookmarks' parts in archived visits. Imported late, since numpy is slow to load."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from backtrail.bookmarks.interface import Bookmark, Example, Part
from backtrail.bookmarks.method.example_features import ExampleFeatures
from backtrail.bookmarks.method.excerpts import cut_out, excerpt_of
from backtrail.bookmarks.method.finding import Concept, find
from backtrail.bookmarks.method.learning import learn
from backtrail.bookmarks.method.page_features import PageFeatures
from backtrail.bookmarks.method.tree import Span, Tree, enclosing_span, selector_of
from backtrail.bookmarks.store import Store
from backtrail.errors import BacktrailError, NotArchivedError
from backtrail.ingest.documents import document_ids, shown_document
from backtrail.page.urls import resolve
from backtrail.replay.article import choose_pictures
from backtrail.replay.matching import Matcher
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.store.pages import HTML_TYPES

_MOST_RIVALS = 8

Examples = tuple[Example, ...]
DocumentIds = tuple[str, ...]  # part of a cache's key, since a snapshot can come late


@dataclass(frozen=True, slots=True)
class _Found:
    """A match's markup, which is cached without its page."""

    markup: str
    selector: str
    base_url: str
    confidence: float
    page_size: int


class Finder:
    """Caches pages and matches, so it is thrown away when anything is forgotten."""

    def __init__(self, archive: Archive, store: Store) -> None:
        self._archive = archive
        self._store = store
        self._features = lru_cache(maxsize=2)(self._measure)
        self._cached_match = lru_cache(maxsize=256)(self._find)
        self._example_features = lru_cache(maxsize=256)(store.features)

    def check(self, visit: Visit) -> None:
        if visit.source is Source.HISTORY:
            raise NotArchivedError(f"{visit.url} is known from a history, and has no copy.")
        if visit.media_type not in HTML_TYPES:
            raise BacktrailError(f"{visit.url} is not an HTML page, so it has no parts.")

    def tree(self, visit: Visit) -> Tree:
        """A tree of the caller's own, to change as it likes."""
        self.check(visit)
        return Tree(shown_document(self._archive, visit).page)

    def learn(self, visit: Visit, selector: str) -> ExampleFeatures:
        page, _ = self._page(visit)
        return learn(page, page.tree.require(selector), selector)

    def overlap(self, visit: Visit, selector: str, other: str) -> bool:
        tree = self._page(visit)[0].tree
        return not set(tree.leaves(tree.select(selector))).isdisjoint(
            tree.leaves(tree.select(other))
        )

    def matched_selector(self, bookmark: Bookmark, visit: Visit) -> str:
        found = self._match(bookmark, visit)
        return found.selector if found else ""

    def part(self, bookmark: Bookmark, visit: Visit) -> Part:
        found = self._match(bookmark, visit)
        if found is None:
            return Part(visit)
        matcher = Matcher(self._archive)

        def is_held(reference: str) -> bool:
            url = resolve(reference, found.base_url)
            return url is not None and matcher.holds(visit, url)

        excerpt = excerpt_of(
            found.markup, found.base_url, lambda body: choose_pictures(body, is_held)
        )
        shown = excerpt.html, excerpt.text, excerpt.links
        return Part(visit, True, found.confidence, *shown, found.page_size)

    def _match(self, bookmark: Bookmark, visit: Visit) -> _Found | None:
        if visit.media_type not in HTML_TYPES:
            return None
        self.check(visit)
        documents = document_ids(self._archive, visit)
        return self._cached_match(
            visit, documents, tuple(bookmark.examples), self._rivals(bookmark)
        )

    def _rivals(self, bookmark: Bookmark) -> tuple[Examples, ...]:
        """Other bookmarks that were shown a different part of the same visit.

        Nothing less proves that two bookmarks differ, and two for the same part must both work.
        """
        own = [each for each in bookmark.examples if not each.is_mistake]
        rivals: dict[tuple[tuple[str, Span], ...], Examples] = {}
        for other in self._store.all():
            pairs = [
                (mine, theirs)
                for mine in own
                for theirs in other.examples
                if mine.visit == theirs.visit and not theirs.is_mistake
            ]
            if pairs and not any(_meet(*map(self._span, pair)) for pair in pairs):
                shared = tuple(theirs for _, theirs in pairs)
                rivals[tuple((each.visit, self._span(each)) for each in shared)] = shared
        return tuple(rivals.values())[:_MOST_RIVALS]

    def _find(
        self, visit: Visit, documents: DocumentIds, examples: Examples, rivals: Sequence[Examples]
    ) -> _Found | None:
        page, size = self._features(visit, documents)
        if told := [each for each in examples if self._is_of(each, visit, page.tree)]:
            # What the user said of this very document stands.
            selector = ",".join(each.selector for each in told if not each.is_mistake)
            nodes, confidence = page.tree.select(selector) if selector else [], 1.0
        elif match := find(self._concept(examples), page, [*map(self._concept, rivals)]):
            nodes, confidence = match.nodes, match.confidence
        else:
            nodes = []
        if not nodes:
            return None
        return _Found(cut_out(nodes), selector_of(nodes), page.tree.base_url, confidence, size)

    def _is_of(self, example: Example, visit: Visit, tree: Tree) -> bool:
        """A snapshot that came after the example may have its elements in other places."""
        nodes = tree.select(example.selector) if example.visit == visit.id else []
        return bool(nodes) and enclosing_span(nodes) == self._span(example)

    def _concept(self, examples: Examples) -> Concept:
        known = [
            (each, features) for each in examples if (features := self._example_features(each))
        ]
        return Concept(
            [features for each, features in known if not each.is_mistake],
            [features for each, features in known if each.is_mistake],
        )

    def _span(self, example: Example) -> Span:
        features = self._example_features(example)
        return features.span if features else (0, 0)

    def _page(self, visit: Visit) -> tuple[PageFeatures, int]:
        self.check(visit)
        return self._features(visit, document_ids(self._archive, visit))

    def _measure(self, visit: Visit, _documents: DocumentIds) -> tuple[PageFeatures, int]:
        page = shown_document(self._archive, visit).page
        return PageFeatures(Tree(page)), len(page.html.encode())


def _meet(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]
