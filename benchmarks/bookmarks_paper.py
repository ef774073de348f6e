"""The paper's method as published (section 2): the baseline in bookmarks.py.

Its analysis of siblings and its resolution are those that Backtrail itself uses.
"""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from statistics import fmean

from backtrail.bookmarks.method.partition import Kind, Partition, Types, analyse, parent_of, walk
from backtrail.bookmarks.method.tree import Node, Span, Tag, Tree
from backtrail.page.languages import is_filler, language_of
from backtrail.page.words import words_of

Feature = str | tuple[str, ...]  # a word, or a structure such as ("link", "text", "text")
_LONGEST_STRUCTURE = 12
_PRESENTATION = ("class", "style", "face", "size", "color", "align", "bgcolor")


def partition_tree(tree: Tree) -> Partition:
    types = Types()
    paths: dict[Node | None, int] = {None: -1}
    for node in tree.nodes:
        paths[node] = types[paths[node.parent], *map(_presentation, node.tags())]
    done: dict[Node, Partition] = {}
    for node in reversed(tree.nodes):
        if node.children:
            done[node] = _join(analyse([done.pop(child) for child in node.children], types), types)
        else:
            done[node] = Partition(Kind.LEAF, paths[node], (node.start, node.end))
    return done[tree.root]


class WeightedTree:
    """A page's partition tree, with the weight of every feature at every node."""

    def __init__(self, tree: Tree) -> None:
        self.nodes = walk([partition_tree(tree)])
        self.weights: dict[Partition, Counter[Feature]] = {}
        words = {leaf.start: words_of(leaf.text) for leaf in tree.leaves([tree.root])}
        language = language_of("", [word for each in words.values() for word in each])
        structures: dict[Partition, tuple[str, ...]] = {}
        for node in reversed(self.nodes):
            if node.kind is Kind.LEAF:
                leaf = tree.nodes[node.span[0]]
                structures[node] = ("link",) if leaf.link else ("text",) if leaf.text else ()
                weights = Counter[Feature](
                    word for word in words[leaf.start] if not is_filler(word, language)
                )
            else:
                structures[node] = _structure(node, structures)
                weights = self._gathered(node)
            if node.kind is not Kind.GROUP and structures[node]:
                weights[structures[node]] += 1
            self.weights[node] = weights

    def nearest(self, span: Span) -> Partition:
        """The node that a person would label to mean this span."""

        def overlap(node: Partition) -> float:
            starts, ends = zip(node.span, span, strict=True)
            return (min(ends) - max(starts)) / (max(ends) - min(starts))

        return max(self.nodes, key=overlap)

    def _gathered(self, node: Partition) -> Counter[Feature]:
        """The children's weights. A constant beside a group counts once for each of its items."""
        items = max((len(c.children) for c in node.children if c.kind is Kind.GROUP), default=1)
        weights: Counter[Feature] = Counter()
        for child in node.children:
            factor = items if node.kind is Kind.PATTERN and child.kind is Kind.LEAF else 1
            for feature, weight in self.weights[child].items():
                weights[feature] += weight * factor if isinstance(feature, str) else weight
        return weights


class Concept:
    """A smoothed multinomial over features, and the two thresholds that its examples show."""

    def __init__(self, examples: Sequence[tuple[WeightedTree, Partition]]) -> None:
        self._counts = sum((page.weights[node] for page, node in examples), Counter[Feature]())
        features = {feature for page, _ in examples for feature in page.weights[page.nodes[0]]}
        self._total = self._counts.total() + len(features) + 1  # one more for all unseen features
        deviations = [_deviations(page, self.likelihoods(page))[node] for page, node in examples]
        # Halfway to "no different" and twice as far, or only the examples themselves would pass.
        self.distant = min(siblings for siblings, _ in deviations) / 2
        self.close = max(children for _, children in deviations) * 2

    def probability(self, feature: Feature) -> float:
        return (self._counts[feature] + 1) / self._total

    def likelihoods(self, page: WeightedTree) -> dict[Partition, float]:
        """Logarithms, for each unit of weight, so that nodes of different sizes compare."""
        unseen = math.log(1 / self._total)
        return {
            node: fmean([math.log(self.probability(f)) for f in weights], list(weights.values()))
            if weights
            else unseen
            for node, weights in page.weights.items()
        }

    def candidates(self, page: WeightedTree) -> dict[Span, float]:
        """The nodes that are distant from their siblings and close to their children."""
        likelihoods = self.likelihoods(page)
        return {
            node.span: likelihoods[node]
            for node, (siblings, children) in _deviations(page, likelihoods).items()
            if node.children and siblings >= self.distant and children <= self.close
        }


def _join(parts: Sequence[Partition], types: Types) -> Partition:
    """One node for what an element holds. A sequence that does not repeat is a single item."""
    if len(parts) == 1:
        return parts[0]
    return parent_of(Kind.PATTERN, types[Kind.PATTERN, tuple(part.type for part in parts)], parts)


def _presentation(tag: Tag) -> Hashable:
    name, attributes = tag
    return name, *map(attributes.get, _PRESENTATION)


def _structure(node: Partition, known: dict[Partition, tuple[str, ...]]) -> tuple[str, ...]:
    """What always recurs in a node: one item of a group, or a pattern less its optional parts."""
    if node.kind is Kind.GROUP:
        return known[node.children[0]]
    required = node.children[: len(node.children) - node.optional]
    return tuple(step for child in required for step in known[child])[:_LONGEST_STRUCTURE]


def _deviations(
    page: WeightedTree, likelihoods: dict[Partition, float]
) -> dict[Partition, tuple[float, float]]:
    """How far each node's likelihood is, on average, from its neighbours' and its children's."""
    neighbours: dict[Partition, list[Partition]] = {node: [] for node in page.nodes}
    for node in page.nodes:
        for before, after in zip(node.children, node.children[1:], strict=False):
            neighbours[before].append(after)
            neighbours[after].append(before)

    def deviation(node: Partition, others: Sequence[Partition]) -> float:
        return fmean([abs(likelihoods[node] - likelihoods[other]) for other in others] or [0])

    return {
        node: (deviation(node, neighbours[node]), deviation(node, node.children))
        for node in page.nodes
    }
