"""What commands can ask of the search log."""

from dataclasses import dataclass
from typing import Protocol

from backtrail.ui.feature import Interface


@dataclass(frozen=True, slots=True)
class Tally:
    """The totals of one level of the game, or of real searches."""

    kind: str
    rounds: int
    found: int
    queries: int
    clicks: int


class SearchLogInterface(Interface, Protocol):
    def tallies(self) -> list[Tally]: ...

    def query_set(self) -> str:
        """Every query whose target page is known, as JSON lines for the search benchmark."""
