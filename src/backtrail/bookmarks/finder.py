"""Applies the method to archived pages. Imported late, since it takes a while."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache

from backtrail.bookmarks.interface import Bookmark, Example, Part
from backtrail.bookmarks.method.excerpts import cut_out, excerpt_of
from backtrail.bookmarks.method.finding import Concept, find
from backtrail.bookmarks.method.learning import learn
from backtrail.bookmarks.method.page_features import PageFeatures
from backtrail.bookmarks.method.sketch import Gaps, Sketch
from backtrail.bookmarks.method.tree import Span, Tree, selector_of
from backtrail.bookmarks.store import Store
from backtrail.errors import BacktrailError, NotArchivedError
from backtrail.page.text import decode_text
from backtrail.page.urls import resolve
from backtrail.replay.article import choose_pictures
from backtrail.replay.matching import Matcher
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_body
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.store.pages import HTML_TYPES

_MOST_RIVALS = 8
_EMPTY_SHELL = 500  # characters of text

Examples = tuple[Example, ...]


@dataclass(frozen=True, slots=True)
class _Copy:
    visit: Visit
    snapshot: str  # the id of the extension's first, which may come a while after the visit


@dataclass(frozen=True, slots=True)
class _Cutting:
    """A match, without the page that it was cut from."""

    markup: str
    selector: str
    base_url: str
    confidence: float
    page_size: int


class Finder:
    """Remembers pages and matches, so it is thrown away when anything is forgotten."""

    def __init__(self, archive: Archive, store: Store) -> None:
        self._archive = archive
        self._store = store
        self._features = lru_cache(maxsize=2)(self._measure)
        self._cutting = lru_cache(maxsize=256)(self._cut)
        self._sketch = lru_cache(maxsize=256)(self._load)

    def check(self, visit: Visit) -> None:
        if visit.source is Source.HISTORY:
            raise NotArchivedError(f"{visit.url} is known from a history, and has no copy.")
        if visit.media_type not in HTML_TYPES:
            raise BacktrailError(f"{visit.url} is not an HTML page, so it has no parts.")

    def tree(self, visit: Visit) -> Tree:
        """A tree of the caller's own, to change as it likes."""
        return self._read(self._copy(visit))[0]

    def learn(self, visit: Visit, selector: str) -> str:
        """The sketch of what a selector names, as it is stored."""
        page, _ = self._page(visit)
        return json.dumps(asdict(learn(page, page.tree.require(selector), selector)))

    def overlap(self, visit: Visit, selector: str, other: str) -> bool:
        tree = self._page(visit)[0].tree
        return not set(tree.leaves(tree.select(selector))).isdisjoint(
            tree.leaves(tree.select(other))
        )

    def matched_selector(self, bookmark: Bookmark, visit: Visit) -> str:
        cutting = self._match(bookmark, visit)
        return cutting.selector if cutting else ""

    def part(self, bookmark: Bookmark, visit: Visit) -> Part:
        cutting = self._match(bookmark, visit)
        if cutting is None:
            return Part(visit)
        matcher = Matcher(self._archive)

        def is_held(reference: str) -> bool:
            url = resolve(reference, cutting.base_url)
            return url is not None and matcher.holds(visit, url)

        excerpt = excerpt_of(
            cutting.markup, cutting.base_url, lambda body: choose_pictures(body, is_held)
        )
        shown = excerpt.html, excerpt.text, excerpt.links
        return Part(visit, True, cutting.confidence, *shown, cutting.page_size)

    def _match(self, bookmark: Bookmark, visit: Visit) -> _Cutting | None:
        if visit.media_type not in HTML_TYPES:
            return None
        return self._cutting(self._copy(visit), tuple(bookmark.examples), self._rivals(bookmark))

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

    def _cut(self, copy: _Copy, examples: Examples, rivals: Sequence[Examples]) -> _Cutting | None:
        page, size = self._features(copy)
        if told := [each for each in examples if each.visit == copy.visit.id]:
            # What the user said of this very visit stands.
            selector = ",".join(each.selector for each in told if not each.is_mistake)
            nodes, confidence = page.tree.select(selector) if selector else [], 1.0
        elif match := find(self._concept(examples), page, [*map(self._concept, rivals)]):
            nodes, confidence = match.nodes, match.confidence
        else:
            nodes = []
        if not nodes:
            return None
        return _Cutting(cut_out(nodes), selector_of(nodes), page.tree.base_url, confidence, size)

    def _concept(self, examples: Examples) -> Concept:
        known = [(each, sketch) for each in examples if (sketch := self._sketch(each))]
        return Concept(
            [sketch for each, sketch in known if not each.is_mistake],
            [sketch for each, sketch in known if each.is_mistake],
        )

    def _span(self, example: Example) -> Span:
        sketch = self._sketch(example)
        return sketch.span if sketch else (0, 0)

    def _load(self, example: Example) -> Sketch | None:
        stored = self._store.sketch(example)
        if stored is None:
            return None
        fields = json.loads(stored)
        return Sketch(**fields | {"span": tuple(fields["span"]), "gaps": Gaps(*fields["gaps"])})

    def _copy(self, visit: Visit) -> _Copy:
        self.check(visit)
        snapshots = self._archive.catalog.events(visit.id, "snapshot")
        return _Copy(visit, snapshots[0].id if snapshots else "")

    def _page(self, visit: Visit) -> tuple[PageFeatures, int]:
        return self._features(self._copy(visit))

    def _measure(self, copy: _Copy) -> tuple[PageFeatures, int]:
        tree, size = self._read(copy)
        return PageFeatures(tree), size

    def _read(self, copy: _Copy) -> tuple[Tree, int]:
        """The page as it was sent, which is what a refresh gets, unless scripts wrote it all."""
        tree, size = self._parse(copy.visit.url, copy.visit.id)
        if copy.snapshot and sum(len(node.text) for node in tree.nodes) < _EMPTY_SHELL:
            return self._parse(copy.visit.url, copy.snapshot)
        return tree, size

    def _parse(self, url: str, capture_id: str) -> tuple[Tree, int]:
        exchange = self._archive.read(capture_id)
        body = decoded_body(exchange)
        html = decode_text(body, exchange.response_headers.get("content-type"))
        return Tree(url, html), len(body)


def _meet(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]
