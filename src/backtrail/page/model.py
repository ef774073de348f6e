"""The one model of a page that every feature reads."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple


class Role(StrEnum):
    CONTENT = "content"
    NAVIGATION = "navigation"
    HEADER = "header"
    FOOTER = "footer"
    ASIDE = "aside"
    ADVERT = "advert"


class Box(NamedTuple):
    """CSS pixels from the top left of the page."""

    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class Block:
    """A coherent part of a page. Its text has one line for each paragraph, heading or item."""

    text: str
    role: Role = Role.CONTENT
    link_share: float = 0.0  # how much of the text is inside links
    box: Box | None = None
    attention: float = 1.0  # above 1 if it was read, below if it never came into view

    def __reduce__(self) -> tuple[type["Block"], tuple[object, ...]]:
        """Several times as quick to pickle as a dataclass's own way."""
        return Block, (self.text, self.role, self.link_share, self.box, self.attention)


@dataclass(frozen=True, slots=True)
class Rendition:
    """A page as parsed from its bytes, as we rendered it, or as its reader's browser had it."""

    title: str
    blocks: tuple[Block, ...]
    kind: Literal["parsed", "rendered", "seen"] = "parsed"
    language: str = ""  # the primary subtag that the page declares, such as "de"
    next_url: str | None = None
    resources: tuple[str, ...] = ()  # absolute addresses of what it embeds, frames included
    frames: tuple[str, ...] = ()
    is_redirect: bool = False  # it has next to no text, and sends the browser on at once
    description: str = ""  # the summary that it gives for search engines

    @property
    def texts(self) -> list[str]:
        """The title, then each block's text."""
        return [self.title, *(block.text for block in self.blocks)]
