"""The short texts that head a part of a page: the paper's "constant" beside a group of items."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

from backtrail.bookmarks.method.tree import Node, Tree
from backtrail.page.words import spaced

_LONGEST_TITLE = 32


@dataclass(frozen=True, slots=True)
class Title:
    text: str
    end: int  # of what it heads


def titles_of(tree: Tree, is_link: Iterable[float], in_heading: list[float]) -> dict[int, Title]:
    """A page's titles, by node number. A short line within a single teaser is not one."""
    nodes = tree.nodes
    links = [0, *accumulate(is_link)]
    texts = [0, *accumulate(bool(node.text) for node in nodes)]
    long_texts = [0, *accumulate(len(node.text) > _LONGEST_TITLE for node in nodes)]
    to_stories = {node.link for node in nodes if len(node.text) > _LONGEST_TITLE} - {""}
    holders: dict[Node | None, Node] = {None: tree.root}  # the nearest with a long text and a link
    opened: dict[Node | None, Node] = {}  # the widest whose first text this would be
    titles = {}
    for node in nodes:
        parent = node.parent
        holds = (
            long_texts[node.end] > long_texts[node.start] and links[node.end] > links[node.start]
        )
        holder = holders[node] = node if holds else holders[parent]
        opens = parent and texts[parent.start] == texts[node.start]
        scope = opened[node] = opened[parent] if opens else node
        if len(node.text) > _LONGEST_TITLE or not any(map(str.isalpha, node.text)):
            continue
        is_teaser = holder.parent and links[holder.end] - links[holder.start] <= 1 + bool(node.link)
        if is_teaser or node.link in to_stories:
            continue
        if in_heading[node.start] or (scope.start <= holder.start and holder is not tree.root):
            is_alone = texts[scope.end] - texts[scope.start] == 1
            titles[node.start] = Title(node.text, ((is_alone and scope.parent) or scope).end)
    return titles


def resemblance(one: str, other: str) -> float:
    """The cosine of two titles' letter triples: "Most read" resembles "Most-read stories"."""
    first, second = _triples(one), _triples(other)
    return len(first & second) / math.sqrt(len(first) * len(second) or 1)


def _triples(title: str) -> frozenset[str]:
    padded = spaced(title)
    return frozenset(padded[i : i + 3] for i in range(len(padded) - 2))
