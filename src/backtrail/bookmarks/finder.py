"""Finds bookmarks' parts in archived visits. Imported late, since numpy is slow to load."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from backtrail.bookmarks.interface import Bookmark, Example, Part
from backtrail.bookmarks.method.drift import find_after_drift, has_similar_size
from backtrail.bookmarks.method.example_features import ExampleFeatures
from backtrail.bookmarks.method.excerpts import cut_out, excerpt_of
from backtrail.bookmarks.method.learning import learn
from backtrail.bookmarks.method.matching import Concept, find
from backtrail.bookmarks.method.page_features import PageFeatures
from backtrail.bookmarks.method.tree import Node, Span, Tree, enclosing_span, selector_of
from backtrail.bookmarks.store import BookmarkStore
from backtrail.errors import BacktrailError, NotArchivedError
from backtrail.ingest.documents import document_ids, shown_document
from backtrail.page.urls import page_key, resolve
from backtrail.replay.article import choose_pictures
from backtrail.replay.matching import Matcher
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.store.pages import HTML_TYPES

_MAX_RIVALS = 8
_DRAWN_SHARE = 0.1  # of a part's text; with less, scripts only touch it up

Examples = tuple[Example, ...]
DocumentIds = tuple[str, ...]  # part of a cache's key, since a snapshot can come late


@dataclass(frozen=True, slots=True)
class MeasuredPage:
    """A visit's document, with the features that matching needs."""

    document_id: str
    features: PageFeatures
    size: int  # bytes of HTML
    sent_texts: frozenset[str] | None  # those of the response, if this is a snapshot

    def learn(self, nodes: list[Node], selector: str = "") -> ExampleFeatures:
        texts = [leaf.text for leaf in self.features.tree.leaves(nodes)]
        sent = self.sent_texts
        drawn = 0 if sent is None else sum(len(text) for text in texts if text not in sent)
        is_drawn = drawn > _DRAWN_SHARE * sum(map(len, texts))
        return replace(learn(self.features, nodes, selector), is_drawn=is_drawn)


@dataclass(frozen=True, slots=True, eq=False)
class _Found:
    """A match, which is cached without its page."""

    markup: str
    selector: str
    base_url: str
    confidence: float
    page_size: int
    features: ExampleFeatures


class Finder:
    """Finds parts, and caches pages and matches. It is discarded when anything is forgotten."""

    def __init__(self, archive: Archive, store: BookmarkStore) -> None:
        self._archive = archive
        self._store = store
        self._cached_page = lru_cache(maxsize=2)(self._measure)
        self._cached_match = lru_cache(maxsize=256)(self._find)
        self.features_of = lru_cache(maxsize=256)(store.features)
        self.text_of = lru_cache(maxsize=256)(self._read_text)

    def check(self, visit: Visit) -> None:
        """Raise unless the visit has an HTML copy."""
        if visit.source is Source.HISTORY:
            raise NotArchivedError(f"{visit.url} is known from a history, and has no copy.")
        if visit.media_type not in HTML_TYPES:
            raise BacktrailError(f"{visit.url} is not an HTML page, so it has no parts.")

    def tree(self, visit: Visit) -> Tree:
        """Parse a fresh tree, which the caller may change."""
        self.check(visit)
        return Tree(shown_document(self._archive, visit).page)

    def page(self, visit: Visit) -> MeasuredPage:
        self.check(visit)
        return self._cached_page(visit, document_ids(self._archive, visit))

    def selection(self, example: Example) -> tuple[MeasuredPage, list[Node]] | None:
        """An example's page and nodes; None if that document cannot be read."""
        try:
            visit = self._archive.catalog.visit(example.visit)
            page = self.page(visit) if visit else None
        except BacktrailError:
            return None
        nodes = self._selected(example, page) if page else []
        return (page, nodes) if page and nodes else None

    def matched_selector(self, bookmark: Bookmark, visit: Visit) -> str:
        found = self._match(bookmark, visit)
        return found.selector if found else ""

    def part(self, bookmark: Bookmark, visit: Visit) -> Part:
        """Find a bookmark's part in a visit, and make it safe to show."""
        found = self._match(bookmark, visit)
        if found is None:
            return Part(visit)
        matcher = Matcher(self._archive, visit)

        def is_held(reference: str) -> bool:
            url = resolve(reference, found.base_url)
            return url is not None and matcher.holds(url)

        excerpt = excerpt_of(
            found.markup, found.base_url, lambda body: choose_pictures(body, is_held)
        )
        shown = excerpt.html, excerpt.text, excerpt.links
        return Part(visit, True, found.confidence, *shown, found.page_size, found.features.is_drawn)

    def _match(self, bookmark: Bookmark, visit: Visit) -> _Found | None:
        if visit.media_type not in HTML_TYPES:
            return None
        self.check(visit)
        examples, rivals = tuple(bookmark.examples), self._rivals(bookmark)

        def find_in(version: Visit, learned: _Found | None) -> _Found | None:
            documents = document_ids(self._archive, version)
            try:
                return self._cached_match(version, documents, examples, rivals, learned)
            except BacktrailError:
                if version is visit:
                    raise
                return None

        if (found := find_in(visit, None)) or not bookmark.has_example:
            return found
        found = find_after_drift(visit, self._since_last_example(bookmark, visit), find_in)
        if found and not any(
            has_similar_size(found.features, e) for e in self._concept(examples).examples
        ):
            return replace(found, confidence=found.confidence / 2)  # only the user can tell
        return found

    def _since_last_example(self, bookmark: Bookmark, visit: Visit) -> list[Visit]:
        """The page's visits between its latest example and this visit."""
        times = (each.time for each in bookmark.examples if page_key(each.url) == visit.page)
        since = max((time for time in times if time <= visit.time), default=None)
        return [
            each
            for each in self._archive.catalog.visits_of(visit.url)
            if each.media_type in HTML_TYPES and each.time < visit.time
            if since is None or each.time > since
        ]

    def _rivals(self, bookmark: Bookmark) -> tuple[Examples, ...]:
        """The examples of other bookmarks that mark a different part of the same visit.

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
            if pairs and not any(_spans_overlap(*map(self._span, pair)) for pair in pairs):
                shared = tuple(theirs for _, theirs in pairs)
                rivals[tuple((each.visit, self._span(each)) for each in shared)] = shared
        return tuple(rivals.values())[:_MAX_RIVALS]

    def _find(
        self,
        visit: Visit,
        documents: DocumentIds,
        examples: Examples,
        rivals: Sequence[Examples],
        learned: _Found | None,
    ) -> _Found | None:
        page = self._cached_page(visit, documents)
        tree, concept = page.features.tree, self._concept(examples)
        if learned:
            concept = replace(concept, examples=[learned.features])
        if own_examples := [e for e in examples if e.visit == visit.id and self._selected(e, page)]:
            # An example from this very document needs no matching.
            selector = ",".join(each.selector for each in own_examples if not each.is_mistake)
            nodes, confidence = tree.select(selector) if selector else [], 1.0
        elif match := find(concept, page.features, [*map(self._concept, rivals)]):
            nodes, confidence = match.nodes, match.confidence
        else:
            nodes = []
        if not nodes:
            return None
        markup, selector = cut_out(nodes), selector_of(nodes)
        return _Found(markup, selector, tree.base_url, confidence, page.size, page.learn(nodes))

    def _selected(self, example: Example, page: MeasuredPage) -> list[Node]:
        """An example's nodes on a page; none if a later snapshot has moved them."""
        nodes = page.features.tree.select(example.selector)
        return nodes if nodes and enclosing_span(nodes) == self._span(example) else []

    def _read_text(self, example: Example) -> str:
        """An example's text or, without its page, its title and the words that were learned."""
        if selection := self.selection(example):
            page, nodes = selection
            return " ".join(leaf.text for leaf in page.features.tree.leaves(nodes) if leaf.text)
        if (features := self.features_of(example)) is None:
            return ""
        words = ", ".join(filter(str.isalpha, features.contents.get("words", ())))
        return ": ".join(filter(None, [features.title, words]))

    def _concept(self, examples: Examples) -> Concept:
        known = [(each, features) for each in examples if (features := self.features_of(each))]
        return Concept(
            [features for each, features in known if not each.is_mistake],
            [features for each, features in known if each.is_mistake],
        )

    def _span(self, example: Example) -> Span:
        features = self.features_of(example)
        return features.span if features else (0, 0)

    def _measure(self, visit: Visit, _documents: DocumentIds) -> MeasuredPage:
        document_id, page, sent = shown_document(self._archive, visit)
        sent_texts = None if page is sent else frozenset(node.text for node in Tree(sent).nodes)
        features = PageFeatures(Tree(page))
        return MeasuredPage(document_id, features, len(page.html.encode()), sent_texts)


def _spans_overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]
