"""Leaves out of a match what its example skipped between its elements, such as adverts."""

from collections import Counter
from collections.abc import Iterable, Sequence

from backtrail.bookmarks.method.example_features import ExampleFeatures, Gaps
from backtrail.bookmarks.method.page_features import PageFeatures
from backtrail.bookmarks.method.similarity import is_of_site
from backtrail.bookmarks.method.tree import Node, Span, enclosing_span

_MAX_KINDS = 24
_MIN_SIMILARITY = 0.5


def gaps_in(page: PageFeatures, selected: list[Node]) -> Gaps:
    """Find the elements that a selection skips, and name them, the selected and their holders."""
    chosen = set(selected)
    above = {holder for node in selected for holder in node.above()}
    holders: list[Node] = []
    skipped: list[Node] = []
    pending = page.tree.members(enclosing_span(selected))
    for node in pending:
        if node in above:
            holders.append(node)
            pending += node.children
        elif node not in chosen:
            skipped.append(node)
    if not skipped:
        return Gaps([], [], [])
    return Gaps(_kinds(page, selected), _kinds(page, holders), _kinds(page, skipped))


def without_gaps(examples: Sequence[ExampleFeatures], page: PageFeatures, span: Span) -> list[Node]:
    """The nodes of a span, without those whose names resemble what the examples skipped."""
    gaps = [each.gaps for each in examples if each.gaps.skipped and is_of_site(each, page)]
    members = page.tree.members(span)
    if not gaps:
        return members
    kept, pending = [], members[::-1]
    while pending:
        node = pending.pop()
        names = page.names[node.start]
        selected = _similarity(names, (sort for each in gaps for sort in each.selected))
        holding = _similarity(names, (sort for each in gaps for sort in each.holding))
        skipped = _similarity(names, (sort for each in gaps for sort in each.skipped))
        if skipped > max(selected, holding, _MIN_SIMILARITY):
            continue
        if node.children and holding > max(selected, _MIN_SIMILARITY):
            pending += node.children[::-1]
        else:
            kept.append(node)
    return kept or members


def _kinds(page: PageFeatures, nodes: list[Node]) -> list[list[str]]:
    counts = Counter(page.names[node.start] for node in nodes)
    return [sorted(names) for names, _ in counts.most_common(_MAX_KINDS)]


def _similarity(names: frozenset[str], sorts: Iterable[list[str]]) -> float:
    return max(
        (len(names.intersection(sort)) / max(len(names.union(sort)), 1) for sort in sorts),
        default=0,
    )
