"""A page's template as a tree of tags: how far two are apart, and how they merge."""

import math
import zlib
from collections import Counter
from dataclasses import dataclass

from rapidfuzz.distance import Indel, Levenshtein

from backtrail.page.outline import Part

# Chawathe's representation: the nodes in preorder, each a tag and its depth, here in one number.
TagTree = tuple[int, ...]

_DEPTHS = 64
_MAX_NODES = 1000
_MEMORY = 10  # a centroid follows about this many pages, so it keeps up with a changing site
_FADED = 0.05


def tag_tree_of(root: Part) -> TagTree:
    """A page's tag tree. Like siblings count once, so its number of paragraphs does not matter."""
    return _tag_tree(root, 0)


def distance(first: TagTree, second: TagTree) -> float:
    """The insertions, deletions and updates between two trees, as a share of their nodes.

    The more often a tag occurs, the more its nodes weigh.
    """
    tags = Counter(node // _DEPTHS for node in first + second)
    weights = {tag: 1 + math.log(count) for tag, count in tags.items()}
    edited = []
    for edit in Levenshtein.editops(first, second):
        if edit.tag != "insert":
            edited.append(first[edit.src_pos])
        if edit.tag != "delete":
            edited.append(second[edit.dest_pos])
    whole = sum(weights[tag] * count for tag, count in tags.items())
    return sum(weights[node // _DEPTHS] for node in edited) / whole


def fingerprints(tag_tree: TagTree, limit: int) -> list[int]:
    """The lowest hashes of a tree's paths from the root. Similar trees share most of them."""
    above = [0] * (_DEPTHS + 1)
    paths = set()
    for node in tag_tree:
        depth = node % _DEPTHS
        above[depth + 1] = zlib.crc32(node.to_bytes(4), above[depth])
        paths.add(above[depth + 1])
    return sorted(paths)[:limit]


@dataclass(frozen=True, slots=True)
class Centroid:
    """A cluster's merged tag trees, with the share of its pages that have each node."""

    nodes: TagTree = ()
    shares: tuple[float, ...] = ()
    pages: int = 0

    @property
    def tag_tree(self) -> TagTree:
        return tuple(n for n, share in zip(self.nodes, self.shares, strict=True) if share >= 0.5)

    def merged(self, tag_tree: TagTree) -> "Centroid":
        rate = 1 / min(self.pages + 1, _MEMORY)
        merged = []
        for span in Indel.opcodes(self.nodes, tag_tree):
            if span.tag == "insert":
                merged += [(node, rate) for node in tag_tree[span.dest_start : span.dest_end]]
                continue
            gain = rate if span.tag == "equal" else 0
            for index in range(span.src_start, span.src_end):
                merged.append((self.nodes[index], self.shares[index] * (1 - rate) + gain))
        nodes, shares = zip(*(pair for pair in merged if pair[1] > _FADED), strict=True)
        return Centroid(nodes, shares, self.pages + 1)


def _tag_tree(unit: Part, depth: int) -> TagTree:
    nodes = [zlib.crc32(unit.tag.encode(errors="replace")) % 2**24 * _DEPTHS + depth]
    if depth + 1 < _DEPTHS:
        for child in dict.fromkeys(
            _tag_tree(each, depth + 1) for each in unit.children if each.tag
        ):
            nodes += child
    return tuple(nodes[:_MAX_NODES])
