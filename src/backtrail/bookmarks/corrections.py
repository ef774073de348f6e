"""What a new example or a correction adds to a bookmark, and which earlier ones it overrules."""

from dataclasses import dataclass, field

from backtrail.bookmarks.finder import Finder, MeasuredPage
from backtrail.bookmarks.interface import Bookmark, Example
from backtrail.bookmarks.method.example_features import ExampleFeatures
from backtrail.bookmarks.method.matching import Concept, find
from backtrail.bookmarks.method.tree import Node
from backtrail.page.urls import page_key
from backtrail.store.entries import Visit

# How much two parts must overlap to be the same. A correction may be about a part's very extent.
_SAME_PART, _SAME_EXTENT = 0.5, 0.8


@dataclass(frozen=True, slots=True)
class Revision:
    """The examples to add to a bookmark, and the earlier ones to remove."""

    added: list[tuple[Example, ExampleFeatures]] = field(default_factory=list)
    overruled: list[Example] = field(default_factory=list)


def revision_for_correction(
    finder: Finder, bookmark: Bookmark, visit: Visit, selector: str | None
) -> Revision:
    """The changes that a correction makes. No selector means that the part is absent."""
    if selector is None:
        made_here = [e for e in bookmark.examples if e.visit == visit.id and not e.is_mistake]
        revision = Revision(overruled=made_here)
    else:
        revision = revision_for_example(finder, bookmark.examples, visit, selector, _SAME_EXTENT)
    if wrong_selector := finder.matched_selector(bookmark, visit):
        page = finder.page(visit)
        select = page.features.tree.select
        wrong = select(wrong_selector)
        # A match that was only too wide or too narrow is nothing to avoid.
        if selector is None or not _overlap(page, wrong, select(selector)):
            mistake = Example(0, visit.id, visit.url, visit.time, wrong_selector, is_mistake=True)
            revision.added.append((mistake, page.learn(wrong, wrong_selector)))
    return revision


def revision_for_example(
    finder: Finder,
    earlier: list[Example],
    visit: Visit,
    selector: str,
    least_overlap: float = _SAME_PART,
) -> Revision:
    """The changes that a new example makes to a bookmark."""
    page = finder.page(visit)
    right = page.features.tree.require(selector)
    features = page.learn(right, selector)

    def is_overruled(example: Example) -> bool:
        if example.visit == visit.id:
            there = page.features.tree.select(example.selector)
            return not example.is_mistake or _overlap(page, there, right) > 0
        if page_key(example.url) != visit.page or not (old := finder.features_of(example)):
            return False  # another page has its own examples
        # Each is looked for in the other's page, since a redesign can blind either one.
        overlaps = [_agreement(old, page, right)]
        if selection := finder.selection(example):
            overlaps.append(_agreement(features, *selection))
        overlap = max((each for each in overlaps if each is not None), default=None)
        if overlap is None:
            return False
        return overlap >= _SAME_PART if example.is_mistake else overlap < least_overlap

    example = Example(0, visit.id, visit.url, visit.time, selector, is_mistake=False)
    return Revision([(example, features)], list(filter(is_overruled, earlier)))


def _agreement(example: ExampleFeatures, page: MeasuredPage, nodes: list[Node]) -> float | None:
    """The overlap of `nodes` with what an example finds on a page; None if it finds nothing."""
    match = find(Concept([example]), page.features)
    return _overlap(page, match.nodes, nodes) if match else None


def _overlap(page: MeasuredPage, one: list[Node], other: list[Node]) -> float:
    """Dice's coefficient of the leaves under two lists of nodes."""
    first, second = (set(page.features.tree.leaves(nodes)) for nodes in (one, other))
    return 2 * len(first & second) / (len(first) + len(second))
