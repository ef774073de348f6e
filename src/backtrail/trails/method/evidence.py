"""The unweighted text that one followed link gives for the reader's information need."""

from dataclasses import dataclass
from typing import NamedTuple


class Passage(NamedTuple):
    """A run of a page's text that is on a link's topic."""

    text: str
    block: int  # its place in the page's template
    is_close: bool  # whether a unit that holds it passed the paper's threshold
    seconds: float  # in the reader's view


@dataclass(frozen=True)
class Evidence:
    """The queries, link text and passages that one followed link gives for the reader's need."""

    language: str
    queries: tuple[str, ...]  # typed to get the page left, or the page reached
    anchor: str
    context: str
    title: str  # of the page reached, without the name of its site
    new_tab: bool
    seconds: float | None  # of reading the page reached
    left: tuple[Passage, ...]  # from the page with the link
    reached: tuple[Passage, ...]

    @property
    def anchor_text(self) -> str:
        """The words that led to the page, by which search should find it."""
        anchor = "" if self.anchor in self.context else self.anchor
        return "\n".join(filter(None, (*self.queries, anchor, self.context)))
