"""What commands can ask of trails and the interest profile."""

from typing import Protocol

from backtrail.trails.model import Profile, Trail
from backtrail.ui.feature import Interface


class TrailsInterface(Interface, Protocol):
    def find(
        self, query: str = "", limit: int | None = None, offset: int = 0, *, with_text: bool = False
    ) -> list[Trail]:
        """Newest first. With a query, those that have all its words in their links or pages."""


class InterestsInterface(Interface, Protocol):
    def profile(self, months: int = 12) -> Profile: ...

    def prune(self, words: str) -> None:
        """Keep these words, in all their forms, out of the profile from now on."""

    def restore(self, words: str) -> None: ...

    def turn(self, on: bool) -> None: ...
