"""What commands can ask of the search log."""

from dataclasses import dataclass
from typing import Protocol

from backtrail.ui.feature import Interface


@dataclass(frozen=True, slots=True)
class Tally:
    kind: str
    rounds: int
    found: int
    queries: int
    clicks: int


class SearchLogInterface(Interface, Protocol):
    def tallies(self) -> list[Tally]: ...

    def query_set(self) -> str:
        """Every query whose aim is known, as the JSON lines that the search benchmark reads."""
