"""The texts, pictures and links of a parsed page, and the elements that group them.

It is finer than the page's outline, because people point at single links and pictures. Empty
elements are left out, and a wrapper around a single thing is one node with that thing.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode, SelectolaxError

from backtrail.errors import BacktrailError, UsageError
from backtrail.page.outline import tidy
from backtrail.page.parsed import ParsedPage
from backtrail.page.tags import UNSHOWN
from backtrail.page.urls import resolve

Span = tuple[int, int]  # the nodes from one number up to another, in document order
Tag = tuple[str, dict[str, str | None]]  # an element's name and attributes


@dataclass(slots=True, eq=False)
class Node:
    """A text, picture, link or group of them, with the elements that wrap only it."""

    elements: list[LexborNode]  # innermost first; the first may be a text
    text: str = ""
    link: str = ""  # where a click on it leads
    children: list["Node"] = field(default_factory=list)
    parent: "Node | None" = None
    start: int = 0  # its number
    end: int = 0  # the first number after its descendants

    @property
    def element(self) -> LexborNode:
        return self.elements[-1]

    def above(self) -> Iterator["Node"]:
        node = self
        while node.parent:
            node = node.parent
            yield node

    def tags(self) -> list[Tag]:
        return [(each.tag or "", each.attributes) for each in self.elements if each.is_element_node]


class Tree:
    """A page's visible nodes, numbered in document order."""

    def __init__(self, page: ParsedPage) -> None:
        self.url, self.dom, self.base_url = page.url, page.dom, page.base_url
        self.root = _read(self.dom.body, self.base_url) if self.dom.body else Node([])
        self.nodes = _number(self.root)
        self._by_element = {each.mem_id: node for node in self.nodes for each in node.elements}

    @property
    def is_blank(self) -> bool:
        """Whether the page shows nothing. Even then it has a root node."""
        return not _shows_something(self.root)

    def select(self, selector: str) -> list[Node]:
        """The outermost of the nodes that a CSS selector names."""
        try:
            elements = self.dom.css(selector)
        except (SelectolaxError, UnicodeError):
            raise UsageError(f"{selector!r} is not a CSS selector.") from None
        if self.is_blank:
            return []
        named = filter(None, (self._by_element.get(element.mem_id) for element in elements))
        outermost: list[Node] = []
        for node in sorted(named, key=lambda node: node.start):
            if not outermost or node.start >= outermost[-1].end:
                outermost.append(node)
        return outermost

    def require(self, selector: str) -> list[Node]:
        if nodes := self.select(selector):
            return nodes
        raise BacktrailError(f"{selector!r} selects no text, picture or link on {self.url}.")

    def members(self, span: Span) -> list[Node]:
        """The siblings that make up a span."""
        members = [self.nodes[span[0]]]
        while members[-1].end < span[1]:
            members.append(self.nodes[members[-1].end])
        return members

    def leaves(self, nodes: Iterable[Node]) -> Iterator[Node]:
        for node in nodes:
            yield from (each for each in self.nodes[node.start : node.end] if not each.children)


def enclosing_span(nodes: Sequence[Node]) -> Span:
    """The shortest run of siblings that holds all these nodes, which are in document order."""
    first, last = nodes[0], nodes[-1]
    while first.parent and first.parent.end < last.end:
        first = first.parent
    while last.parent and last.parent is not first.parent:
        last = last.parent
    whole = first.parent
    if whole and first is whole.children[0] and last is whole.children[-1]:
        return whole.start, whole.end
    return first.start, last.end


def selector_of(nodes: Iterable[Node]) -> str:
    """A CSS selector for just these nodes, on this very page. A bare text goes by its element."""
    places: dict[int, int] = {}
    paths = []
    for node in nodes:
        element = node.element if node.element.is_element_node else node.element.parent
        steps = []
        while element and element.tag != "body" and element.parent:
            if element.mem_id not in places:
                siblings = (each for each in element.parent.iter() if each.is_element_node)
                places |= {each.mem_id: place for place, each in enumerate(siblings, 1)}
            steps.append(f":nth-child({places[element.mem_id]})")
            element = element.parent
        paths.append(">".join(["body", *reversed(steps)]))
    return ",".join(dict.fromkeys(paths))


def _read(body: LexborNode, base_url: str) -> Node:
    """Build the tree without recursion, since pages nest deeper than Python allows."""
    opened = [Node([body])]
    current = body.first_child
    while True:
        if current is None:
            node = opened.pop()
            element = node.element
            if len(node.children) == 1:
                node = node.children[0]
                node.elements.append(element)
            if not opened:
                return node
            if _shows_something(node):
                opened[-1].children.append(node)
            current = element.next
        elif (raw := current.text_content) is not None:
            if text := tidy(raw):
                opened[-1].children.append(Node([current], text, opened[-1].link))
            current = current.next
        elif (tag := current.tag or "-")[0] == "-" or tag in UNSHOWN or tag == "svg":
            current = current.next
        else:
            link = opened[-1].link
            if tag == "a":
                link = destination(current.attrs.get("href") or "", base_url)
            opened.append(Node([current], link=link))
            current = current.first_child


def _shows_something(node: Node) -> bool:
    if node.children or node.text:
        return True
    core = node.elements[0].tag if node.elements else None
    return core == "img" or (core == "a" and bool(node.link))


def destination(href: str, base_url: str) -> str:
    """The page that a link leads to. A fragment counts only if it routes."""
    address, _, fragment = href.strip().partition("#")
    if fragment.startswith(("/", "!")) and fragment[1:]:
        address = href
    return (resolve(address, base_url) or "") if address else ""


def _number(root: Node) -> list[Node]:
    nodes: list[Node] = []
    pending = [root]
    while pending:
        node = pending.pop()
        node.start = len(nodes)
        nodes.append(node)
        for child in reversed(node.children):
            child.parent = node
            pending.append(child)
    for node in reversed(nodes):
        node.end = node.children[-1].end if node.children else node.start + 1
    return nodes
