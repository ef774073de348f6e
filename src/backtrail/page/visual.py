"""Reads the outline of a page from a layout snapshot."""

from collections.abc import Iterable

from backtrail.page import tags
from backtrail.page.layout import Element, Layout, Style, Text
from backtrail.page.model import Box
from backtrail.page.outline import BREAK, Part, Run, are_two_words
from backtrail.page.roles import declared_role

_PICTURES = frozenset(["canvas", "embed", "iframe", "img", "input", "object", "svg", "video"])


def visual_outline(layout: Layout) -> Part:
    """The outline of a layout.

    Only what is displayed has a box, and pictures and rules are parts without text.
    """
    reader = _Reader(layout.looks)
    for index, node in enumerate(layout.nodes):
        while reader.open and reader.open[-1][0] != node.parent:
            reader.leave()
        if isinstance(node, Text):
            reader.add_text(node)
        else:
            reader.enter(index, node)
    while reader.open:
        reader.leave()
    return reader.blocks[0]


def enclosing(boxes: Iterable[Box | None]) -> Box | None:
    present = [box for box in boxes if box]
    if len(present) < 2:
        return present[0] if present else None
    left, top = min(box.x for box in present), min(box.y for box in present)
    right = max(box.x + box.width for box in present)
    bottom = max(box.y + box.height for box in present)
    return Box(left, top, right - left, bottom - top)


class _Reader:
    def __init__(self, looks: list[Style]) -> None:
        self.open: list[tuple[int, Element, Part]] = []
        self.blocks: list[Part] = []
        self._looks = looks
        self._run = Run()
        self._boxes: list[Box] = []  # of the run
        self._main_text: tuple[int, Style | None] = (0, None)  # its longest piece
        self._links = 0
        self._just_closed = ""
        self._seam = False  # whether a tag came between that the layout says nothing about

    def enter(self, index: int, element: Element) -> None:
        tag = element.tag
        part = Part(tag)
        part.look = None if element.look is None else self._looks[element.look]
        if not self.open or _is_block(element):
            self._end_run()
            self.blocks.append(part)
        elif tag == "br":
            self._run.pieces.append(BREAK)
        elif tag in tags.WORD_BREAKING or tag == self._just_closed == "a":
            self._run.pieces.append(" ")
        elif tag == "sup" or (not element.flow and tag not in tags.IN_WORDS):
            self._seam = True
        if tag in _PICTURES and element.box and part is not self.blocks[-1]:
            self._boxes.append(Box(*element.box))
        self._links += element.role == "link"
        self._just_closed = ""
        self.open.append((index, element, part))

    def add_text(self, text: Text) -> None:
        _, element, part = self.open[-1]
        keeps_lines = element.flow.endswith("lines") or element.tag in tags.PREFORMATTED
        content = text.text.replace("\n", BREAK) if keeps_lines else text.text
        pieces = self._run.readings if element.tag == "rt" else self._run.pieces
        if self._seam and pieces and not keeps_lines and are_two_words(pieces[-1], content):
            pieces.append(" ")
        pieces.append(content)
        if self._links:
            self._run.linked.append(content)
        if text.box:
            self._boxes.append(Box(*text.box))
            if len(content) > self._main_text[0]:
                self._main_text = len(content), part.look
        self._just_closed, self._seam = "", False

    def leave(self) -> None:
        _, element, part = self.open.pop()
        self._links -= element.role == "link"
        self._just_closed = element.tag
        self._seam |= not element.flow and element.tag not in tags.IN_WORDS
        if part is not self.blocks[-1]:
            if element.tag in tags.WORD_BREAKING:
                self._run.pieces.append(" ")
            return
        self._end_run()
        part.box = enclosing(child.box for child in part.children)
        part.shown = sum(child.shown for child in part.children)
        if element.box and (element.tag == "hr" or element.tag in _PICTURES):
            part.box = Box(*element.box)
        if self.open:
            names = {"id": element.id, "class": element.classes, "role": element.role}
            part.role = declared_role(element.tag, names)
            self.blocks.pop()
            if part.size or part.box:
                self.blocks[-1].adopt(part)

    def _end_run(self) -> None:
        if not self.blocks:
            return
        block = self.blocks[-1]
        run = self._run.end() if self._run.pieces else None
        if self._boxes:
            run = run or Part("")
            run.box, run.look = enclosing(self._boxes), self._main_text[1] or block.look
            run.shown = run.size
        if run:
            block.adopt(run)
        self._boxes, self._main_text = [], (0, None)


def _is_block(element: Element) -> bool:
    """Whether an element has lines of its own. List items and cells do, whatever their style."""
    return element.flow in ("block", "lines") or element.tag in tags.BLOCK_LEVEL
