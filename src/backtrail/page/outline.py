"""A page reduced to its paragraphs and the elements that group them.

Both segmenters read this tree, one built from the markup and the other from a layout snapshot.
"""

from typing import TYPE_CHECKING

from msgspec import Struct, field

from backtrail.page.model import Box, Role

if TYPE_CHECKING:
    from backtrail.page.layout import Style

MAX_TITLE_LENGTH = 300
_STOPS = tuple("!?:,%)")
BREAK = "\N{PARAGRAPH SEPARATOR}"


class Part(Struct, eq=False, gc=False):
    """A block-level element, or (with no tag) a run of text and inline elements.

    A page has thousands, so each is a Struct, which is quick to make, and none knows its parent,
    so that they go with the page and the garbage collector need not look at them.
    """

    tag: str
    children: list["Part"] = field(default_factory=list)
    text: str = ""
    size: int = 0  # characters of text, all the way down
    linked: int = 0  # those of them inside links
    role: Role | None = None
    node: int = 0  # the `mem_id` of its element, if it was read from a DOM
    mixed: bool = False  # whether anything inside has another role
    shown: int = 0  # characters on display, where that is known
    box: Box | None = None  # around what it displays
    look: "Style | None" = None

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

    def end(self) -> Part | None:
        """Return the gathered text as a part, if there is any, and start again."""
        raw = "".join(self.pieces)
        self.pieces.clear()
        if self.readings:
            raw = " ".join([raw, *self.readings])
            self.readings.clear()
        text = "\n".join(filter(None, map(tidy, raw.split(BREAK)))) if BREAK in raw else tidy(raw)
        size, linked = len(text), 0
        if self.linked:
            linked = size if self.linked == [raw] else min(len(tidy(" ".join(self.linked))), size)
            self.linked.clear()
        return Part("", [], text, size, linked) if text else None


def are_two_words(before: str, after: str) -> bool:
    """Guess whether text that touches across a tag is two words, set apart by a style sheet."""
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
    """The runs of text in these parts, in reading order."""
    runs = []
    pending = parts[::-1]
    while pending:
        part = pending.pop()
        if part.text:
            runs.append(part)
        else:
            pending += part.children[::-1]
    return runs
