"""A page reduced to its paragraphs and the elements that group them.

Both segmenters read this tree, one built from the markup and the other from a layout snapshot.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from backtrail.page.model import Block, Box, Role

# Deeper elements go by their ancestor's path, so that paths cannot outgrow the page.
_MAX_PATH_LENGTH = 600
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,80}")

# Stands where two elements touch. Style sheets often set them apart, but some do split a word.
SEAM = "\0"
_SEAM = re.compile(r"(.{0,3})\0+(?=(.?))")


class Look(NamedTuple):
    font_size: int
    bold: bool
    colour: int
    background: int  # of the nearest ancestor that has one
    borders: int  # one bit each for top, right, bottom and left


@dataclass(slots=True, eq=False)
class Part:
    """An element, or (with no tag) a run of text and inline elements."""

    tag: str
    parent: "Part | None" = None
    position: int = 0  # among its parent's elements, from 1
    id: str = ""
    children: list["Part"] = field(default_factory=list)
    text: str = ""
    size: int = 0  # characters of text, all the way down
    linked: int = 0  # those of them inside links
    role: Role | None = None
    mixed: bool = False  # whether anything inside has another role
    box: Box | None = None
    look: Look | None = None
    path: str = ""

    def adopt(self, child: "Part") -> None:
        self.children.append(child)
        self.size += child.size
        self.linked += child.linked

    def walk(self) -> Iterator["Part"]:
        """This part and all inside it, in reading order."""
        pending = [self]
        while pending:
            part = pending.pop()
            yield part
            pending += part.children[::-1]


def tidy(raw: str) -> str:
    """Text on one line, with single spaces."""
    if SEAM in raw:
        raw = _SEAM.sub(_close_seam, raw).replace(SEAM, "")
    return " ".join(raw.replace("\N{SOFT HYPHEN}", "").split())


def tidy_lines(raw: str) -> str:
    return "\n".join(filter(None, map(tidy, raw.splitlines())))


def block_of(parts: list[Part], role: Role, box: Box | None = None) -> Block:
    text = "\n".join(inner.text for part in parts for inner in part.walk() if inner.text)
    link_share = min(1, sum(part.linked for part in parts) / sum(part.size for part in parts))
    return Block(text, role, _path_of(_holder(parts)), round(link_share, 3), box)


def _close_seam(match: re.Match[str]) -> str:
    before, after = match.groups()
    last = before[-1:]
    if after.isupper():
        apart = last.islower() or last.isdigit() or last in ".!?:,%)"
    else:
        apart = after.isdigit() and len(before) == 3 and before.isalpha()
    return before + " " if apart else before


def _holder(parts: list[Part]) -> Part:
    """The innermost element that holds them all."""
    holder = parts[0] if parts[0].tag else parts[0].parent or parts[0]
    if len(parts) == 1:
        return holder
    line = list(_lineage(holder))
    height = {part: steps for steps, part in enumerate(line)}
    return line[max(next(height[up] for up in _lineage(part) if up in height) for part in parts)]


def _lineage(part: Part | None) -> Iterable[Part]:
    while part:
        yield part
        part = part.parent


def _path_of(element: Part) -> str:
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
