"""Gives each item of a feed a block of its own. By sight alone, like items run together."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from selectolax.lexbor import LexborHTMLParser, LexborNode

from backtrail.page.model import Block

_FEEDS = "[data-backtrail-feed], [role=feed]"  # the extension marks what it saw grow
_START_LENGTH = 40  # a shorter item is a button or an entry in a menu
_MAX_ITEMS = 5000


class Feeds:
    """Splits feeds into items.

    Give it snapshots newest first: a feed is known once it has grown.
    """

    def __init__(self) -> None:
        self._names: set[tuple[str, str, str]] = set()

    def divide(self, tree: LexborHTMLParser, blocks: Iterable[Block]) -> Iterator[Block]:
        tree.strip_tags(["style"])
        starts = {_start([item.text()]) for item in self._items(tree)[:_MAX_ITEMS]}
        for block in blocks:
            lines = block.text.split("\n")
            first = 0
            for at in range(1, len(lines)):
                start = _start(lines[at : at + _START_LENGTH])
                if len(start) == _START_LENGTH and start in starts:
                    yield replace(block, text="\n".join(lines[first:at]))
                    first = at
            yield replace(block, text="\n".join(lines[first:]))

    def _items(self, tree: LexborHTMLParser) -> list[LexborNode]:
        feeds = tree.css(_FEEDS)
        self._names |= set(map(_name, feeds)) - {("div", "", "")}
        if self._names:
            feeds += (node for node in tree.css("body, body *") if _name(node) in self._names)
        return [*tree.css("article"), *(item for feed in feeds for item in feed.iter())]


def _name(node: LexborNode) -> tuple[str, str, str]:
    return node.tag or "", node.id or "", node.attrs.get("class") or ""


def _start(lines: list[str]) -> str:
    return "".join("".join(line[:1000] for line in lines).split())[:_START_LENGTH]
