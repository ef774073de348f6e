"""A page reduced to its paragraphs and the elements that group them.

Both segmenters read this tree, one built from the markup and the other from a layout snapshot.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import reduce
from itertools import zip_longest
from typing import TYPE_CHECKING

from msgspec import Struct, field

from backtrail.page.model import Box, Role

if TYPE_CHECKING:
    from backtrail.page.layout import Look

MAX_TITLE_LENGTH = 300
# Deeper elements go by their ancestor's path, so that paths cannot outgrow the page.
_MAX_PATH_LENGTH = 600
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,80}")

_STOPS = tuple("!?:,%)")
BREAK = "\N{PARAGRAPH SEPARATOR}"


class Part(Struct, eq=False):
    """An element, or (with no tag) a run of text and inline elements.

    A page has thousands, and a Struct is made several times as fast as a dataclass.
    """

    tag: str
    parent: "Part | None" = None
    position: int = 0  # among its parent's elements, from 1
    id: str = ""
    children: list["Part"] = field(default_factory=list)
    text: str = ""
    size: int = 0  # characters of text, all the way down
    linked: int = 0  # those of them inside links
    shown: int = 0  # those on display, where that is known
    role: Role | None = None
    mixed: bool = False  # whether anything inside has another role
    box: Box | None = None  # around what it displays
    look: "Look | None" = None
    path: str = ""

    def adopt(self, child: "Part") -> None:
        self.children.append(child)
        self.size += child.size
        self.linked += child.linked


class Run:
    """Gathers the text between two block-level tags."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.linked: list[str] = []
        self.readings: list[str] = []  # ruby, which would cut into the words it explains

    def end(self, block: Part) -> Part | None:
        """Adds what it has gathered to `block`, and starts again."""
        raw = "".join(self.pieces)
        self.pieces.clear()
        if self.readings:
            raw = " ".join([raw, *self.readings])
            self.readings.clear()
        text = "\n".join(filter(None, map(tidy, raw.split(BREAK)))) if BREAK in raw else tidy(raw)
        linked = 0
        if self.linked:
            linked = len(text if self.linked == [raw] else tidy(" ".join(self.linked)))
            self.linked.clear()
        if not text:
            return None
        run = Part("", block, text=text, size=len(text), linked=min(linked, len(text)))
        block.adopt(run)
        return run


def keep_unique_ids(parts: list[Part]) -> None:
    """An id that is used twice names nothing."""
    uses = Counter(part.id for part in parts)
    for part in parts:
        if uses[part.id] > 1:
            part.id = ""


def are_two_words(before: str, after: str) -> bool:
    """A guess for text that touches across a tag: style sheets often set the two sides apart."""
    first, end = after[:1], before[-3:]
    if first.isupper():
        return (len(end) > 1 and end[-1].isalnum() and not end[-1].isupper()) or end.endswith(
            _STOPS
        )
    return first.isdigit() and len(end) == 3 and end.isalpha()


def tidy(raw: str) -> str:
    """Text on one line, with single spaces."""
    return " ".join(raw.replace("\N{SOFT HYPHEN}", "").split())


def tidy_lines(raw: str) -> str:
    return "\n".join(filter(None, map(tidy, raw.splitlines())))


def runs_of(parts: list[Part]) -> list[Part]:
    """All their text, in reading order."""
    runs = []
    pending = parts[::-1]
    while pending:
        part = pending.pop()
        if part.text:
            runs.append(part)
        else:
            pending += part.children[::-1]
    return runs


def path_of(parts: list[Part]) -> str:
    """A CSS selector for the innermost element that holds them all."""
    elements = (part if part.tag else part.parent or part for part in parts)
    return _selector(reduce(_common_ancestor, elements))


def _common_ancestor(one: Part, other: Part) -> Part:
    """Climbs from both in turn, so that near relatives cost little however deep they are."""
    seen = set()
    for pair in zip_longest(_lineage(one), _lineage(other)):
        for part in filter(None, pair):
            if part in seen:
                return part
            seen.add(part)
    return one


def _lineage(part: Part | None) -> Iterator[Part]:
    while part:
        yield part
        part = part.parent


def _selector(element: Part) -> str:
    unnamed = []
    path = ""
    for part in _lineage(element):
        if path := part.path:
            break
        unnamed.append(part)
    for part in reversed(unnamed):
        tag = part.tag if _PLAIN_NAME.fullmatch(part.tag) else "*"
        if not path:
            path = tag
        elif _PLAIN_NAME.fullmatch(part.id):
            path = f"#{part.id}"
        elif part.position and len(path) < _MAX_PATH_LENGTH:
            path = f"{path}>{tag}:nth-child({part.position})"
        part.path = path
    return path
