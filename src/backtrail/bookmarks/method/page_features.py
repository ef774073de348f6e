"""Measurements of a page, taken once, from which those of any span follow by subtraction."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from backtrail.bookmarks.method.partition import Kind, Partition, Types, analyse, walk
from backtrail.bookmarks.method.titles import titles_of
from backtrail.bookmarks.method.tree import Node, Span, Tag, Tree
from backtrail.page.model import Role
from backtrail.page.roles import declared_role
from backtrail.page.tags import HEADINGS
from backtrail.page.urls import host_of, site_of
from backtrail.page.words import words_of

Floats = NDArray[np.float64]
Numbers = NDArray[np.intp]

CONTENTS = ("names", "words", "paths")  # the indexes that say what a span holds
MAX_TOKENS = 48  # of each kind, that an example keeps
_LONGEST_RUN = 16  # siblings; a longer run is a candidate only as a node of the partition tree
_MAIN = ("main", "role=main")
_LANDMARKS = (Role.NAVIGATION, Role.HEADER, Role.FOOTER, Role.ASIDE)
_NUMBER = re.compile(r"^[^\w\s]?\d[^\sa-zA-Z]{0,12}")
_DIGITS = re.compile(r"\d+")
_REPEATS = 3  # a teaser links to its story several times, with at most so many links between
_LONGEST_VALUE = 80  # longer ones are data or prose
_NAMING = ("id", "class", "role", "name", "itemprop", "aria-label", "aria-labelledby", "data-")
_WORD = re.compile(r"[^\W\d_][^\W\dA-Z_]{2,}")


def prefix_sums(values: Floats) -> Floats:
    """The sum of what comes before each position, and last the sum of all."""
    return np.concatenate([[0], np.cumsum(values)])


class Index(defaultdict[str, list[int]]):
    """An inverted index: the numbers of the nodes that have each word or name."""

    def __init__(self, tokens: Iterable[tuple[int, Iterable[str]]], size: int) -> None:
        super().__init__(list)
        self.size = size
        for number, own in tokens:
            for token in own:
                self[token].append(number)

    def rarity(self, token: str) -> float:
        return math.log(1 + self.size / max(len(self.get(token, ())), 1))

    def marks(self, token: str) -> Floats:
        marks = np.zeros(self.size)
        marks[self.get(token, [])] = 1
        return marks


@dataclass(frozen=True)
class Spans:
    """Runs of siblings, as arrays: the first and last of each, and the number after its end."""

    starts: Numbers
    lasts: Numbers
    ends: Numbers

    def meeting(self, span: Span) -> NDArray[np.bool_]:
        return (self.starts < span[1]) & (self.ends > span[0])

    def total(self, values: Floats) -> Floats:
        """Sum a per-node value over each span."""
        sums = prefix_sums(values)
        return np.asarray(sums[self.ends] - sums[self.starts])


@dataclass(slots=True)
class _Link:
    url: str
    number: int
    letters: int = 0


class PageFeatures:
    """A page's measurements, as arrays and indexes by node number."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.site = site_of(host_of(tree.url))
        nodes, size = tree.nodes, len(tree.nodes)
        tags = [node.tags() for node in nodes]
        self.names = [_names_of(own) for own in tags]
        links = _links(nodes)
        self.indexes = {
            "names": Index(enumerate(self.names), size),
            "hints": Index(enumerate(map(cache(hints_in), self.names)), size),
            "words": Index(((n.start, _words(n.text)) for n in nodes if n.text), size),
            "paths": Index(((a.number, set(words_of(_path(a.url)))) for a in links), size),
        }
        self.parents = np.array([node.parent.start if node.parent else -1 for node in nodes])
        self.ends = np.array([node.end for node in nodes])

        self.is_leaf = self._column((node.start, 1) for node in nodes if not node.children)
        self.letters = self._column((node.start, len(node.text)) for node in nodes)
        self.is_link = self._column((link.number, 1) for link in links)
        self.is_picture = self.indexes["names"].marks("img")
        in_heading = self._within([not HEADINGS.isdisjoint(names) for names in self.names])
        self.is_away = self._column(
            (link.number, site_of(host_of(link.url)) != self.site) for link in links
        )
        self.link_text = self._column((a.number, math.log1p(a.letters)) for a in links)
        self.link_path = self._column((a.number, math.log1p(len(_path(a.url)))) for a in links)
        roles = [{declared_role(*tag) for tag in own} for own in tags]
        self.landmarks = self._landmarks(roles)
        self.titles = titles_of(tree, self.is_link.tolist(), in_heading.tolist())
        self.title_ends = self._column((number, title.end) for number, title in self.titles.items())
        self.is_title = np.minimum(self.title_ends, 1)

    @cached_property
    def template(self) -> list[str]:
        """The page's commonest classes, which identify its template."""
        names = self.indexes["names"]
        classes = sorted(name for name in names if name.startswith("."))
        return sorted(classes, key=lambda name: -len(names[name]))[:MAX_TOKENS]

    def spans(self, spans: Iterable[Span]) -> Spans:
        return self._spans(map(self._first_and_last, spans))

    def candidates(self, also: Iterable[Span] = ()) -> Spans:
        """The spans to score: each node, each group or pattern of siblings, and short runs."""
        return self._spans(sorted(self._candidates.union(map(self._first_and_last, also))))

    def _within(self, values: Iterable[float] | Floats) -> Floats:
        """For each node, whether it or an ancestor has a value."""
        numbers = np.flatnonzero(np.fromiter(values, float))
        steps = np.bincount(numbers, minlength=len(self.ends) + 1)
        steps -= np.bincount(self.ends[numbers], minlength=len(self.ends) + 1)
        return (np.cumsum(steps)[:-1] > 0).astype(float)

    @cached_property
    def _candidates(self) -> set[tuple[int, int]]:
        nodes = self.tree.nodes
        # Nothing that people mean joins a page's whole main part with its surroundings.
        mains = [number for name in _MAIN for number in self.indexes["names"].get(name, [])]
        around_main = set(self.parents[mains].tolist())
        parents = (
            node for node in nodes if len(node.children) > 2 and node.start not in around_main
        )
        runs = (self._runs(node.children) for node in parents)
        return {(node.start, node.start) for node in nodes}.union(*runs)

    def _first_and_last(self, span: Span) -> tuple[int, int]:
        return span[0], self.tree.members(span)[-1].start

    def _spans(self, firsts_and_lasts: Iterable[tuple[int, int]]) -> Spans:
        starts, lasts = np.array(list(firsts_and_lasts)).T
        return Spans(starts, lasts, self.ends[lasts])

    def _runs(self, siblings: list[Node]) -> set[tuple[int, int]]:
        types = Types()
        parts = [
            Partition(Kind.LEAF, types[_style(node)], (node.start, node.start)) for node in siblings
        ]
        runs = {part.span for part in walk(analyse(parts, types))}
        for i, part in enumerate(parts):
            if i == 0 or parts[i - 1].type != part.type:
                runs.update((part.span[0], last.start) for last in siblings[i : i + _LONGEST_RUN])
        return runs - {(siblings[0].start, siblings[-1].start)}  # which is their parent

    def _landmarks(self, roles: list[set[Role | None]]) -> dict[str, Floats]:
        """Whether each node is in a menu, header, footer or aside of the page."""
        in_content = self._within([Role.CONTENT in own for own in roles])
        # A wrapper of the whole page is often named after one thing that it holds.
        sizes = prefix_sums(self.letters)
        is_small = sizes[self.ends] - sizes[:-1] <= sizes[-1] / 2
        landmarks = {}
        for role in _LANDMARKS:
            declares = np.array([role in own for own in roles]) & is_small
            if role in (Role.HEADER, Role.FOOTER):
                declares &= in_content == 0
            landmarks[role.value] = self._within(declares)
        return landmarks

    def _column(self, values: Iterable[tuple[int, float]]) -> Floats:
        column = np.zeros(len(self.tree.nodes))
        for number, value in values:
            column[number] = value
        return column


def _names_of(tags: list[Tag]) -> frozenset[str]:
    """An element's tags, classes and naming attributes, exactly as its template has them."""
    names = set()
    for tag, attributes in tags:
        if tag not in ("div", "span"):
            names.add(tag)
        for key, value in attributes.items():
            if key == "class":
                names.update(f".{name[:_LONGEST_VALUE]}" for name in (value or "").split())
            elif key.startswith(_NAMING) and len(value or "") <= _LONGEST_VALUE:
                names.add(f"{key}={value}")
    return frozenset(names)


def hints_in(names: frozenset[str]) -> frozenset[str]:
    """The words within names, such as "nav" and "top", which other templates use too."""
    values = " ".join(name.rpartition("=")[2] for name in names)
    return frozenset(map(str.lower, _WORD.findall(values)))


def _links(nodes: list[Node]) -> list[_Link]:
    links: list[_Link] = []
    for node in nodes:
        if node.link and not node.children:
            link = next((each for each in links[-_REPEATS:] if each.url == node.link), None)
            if link is None:
                links.append(link := _Link(node.link, node.start))
            link.letters += len(node.text)
    return links


def _words(text: str) -> set[str]:
    """A text's words, and the form of a leading number such as a time, price or rank."""
    return {*words_of(text), *(f"#{_DIGITS.sub('0', number)}" for number in _NUMBER.findall(text))}


def _path(url: str) -> str:
    return url.partition("://")[2].partition("/")[2].partition("?")[0]


def _style(node: Node) -> tuple[str | None, str | None]:
    element = node.element
    return element.tag, element.attributes.get("class") if element.is_element_node else None
