"""What `layout.js` saw. It ran in a hostile page, so nothing in it is taken on trust."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from pydantic import FailFast, Field, TypeAdapter, ValidationError

from backtrail.errors import BacktrailError, LimitError
from backtrail.page.limits import MAX_DEPTH, too_deep

MAX_LENGTH = 32 * 2**20
MAX_NODES = 400_000
_VALUES_A_NODE = 13

_Pixels = Annotated[int, Field(ge=0, lt=2**26)]
_Index = Annotated[int, Field(ge=0, le=MAX_NODES)]
_Colour = Annotated[int, Field(ge=0, le=0xFFFFFF)]
_Name = Annotated[str, Field(max_length=1000)]
_Box = tuple[_Pixels, _Pixels, _Pixels, _Pixels] | None


class Style(NamedTuple):
    font_size: _Pixels
    bold: bool
    colour: _Colour
    background: _Colour  # of the nearest ancestor that has one
    borders: _Index  # one bit each for top, right, bottom and left


class Element(NamedTuple):
    parent: int
    tag: str
    position: _Index  # among its parent's elements, from 1, or 0 in a shadow tree; only recorded
    id: _Name
    classes: _Name
    role: _Name
    # "lines" keeps line breaks; "" is not displayed.
    flow: Literal["", "block", "lines", "inline", "inline-lines"]
    box: _Box
    look: _Index | None


class Text(NamedTuple):
    parent: int
    text: str
    box: _Box


@dataclass(frozen=True, slots=True)
class Layout:
    title: _Name
    width: _Pixels  # of the window
    height: _Pixels  # of the page
    looks: Annotated[list[Style], FailFast()]
    nodes: Annotated[list[Text | Element], Field(max_length=MAX_NODES, fail_fast=True)]


_LAYOUT = TypeAdapter(Layout)


def read_layout(snapshot: str) -> Layout:
    if len(snapshot) > MAX_LENGTH or snapshot.count(",") > MAX_NODES * _VALUES_A_NODE:
        raise LimitError("The page's layout is too large.")
    try:
        layout = _LAYOUT.validate_json(snapshot)
    except ValidationError:
        raise _malformed() from None  # the cause quotes the page
    _check_tree(layout)
    return layout


def _check_tree(layout: Layout) -> None:
    """Raise unless the nodes are one tree in reading order, under an element."""
    if not layout.nodes or isinstance(layout.nodes[0], Text):
        raise _malformed()
    ancestors = [-1]
    for index, node in enumerate(layout.nodes):
        while ancestors and ancestors[-1] != node.parent:
            ancestors.pop()
        if not ancestors or (index and node.parent < 0):
            raise _malformed()
        if isinstance(node, Element):
            if not node.tag or (node.look is not None and node.look >= len(layout.looks)):
                raise _malformed()
            ancestors.append(index)
            if len(ancestors) - 1 > MAX_DEPTH:
                raise too_deep()


def _malformed() -> BacktrailError:
    return BacktrailError("The page's layout snapshot is malformed.")
