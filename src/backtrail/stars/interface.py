"""What commands can ask of the stars, and what they answer."""

from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Protocol

from backtrail.ingest.annotations import Annotation, Highlight
from backtrail.progress import OnProgress, unwatched
from backtrail.ui.amounts import counted
from backtrail.ui.feature import Interface
from backtrail.ui.times import iso


@dataclass(frozen=True, slots=True)
class StarredVisit:
    """A star as it is listed, with its visit's title."""

    visit_id: str
    url: str
    title: str
    visited: datetime
    starred: datetime
    has_copy: bool
    tags: tuple[str, ...]
    note: str
    highlights: tuple[Highlight, ...]

    @property
    def quotes(self) -> list[str]:
        return [each.selector.exact for each in self.highlights]

    def as_json(self) -> dict[str, object]:
        return {
            "url": self.url,
            "title": self.title,
            "visited": iso(self.visited),
            "starred": iso(self.starred),
            "tags": list(self.tags),
            "note": self.note,
            "quotes": self.quotes,
            "highlights": [asdict(h.selector) | {"comment": h.comment} for h in self.highlights],
        }


class StarsInterface(Interface, Protocol):
    def star(self, url: str, at: datetime | None, added: Annotation) -> StarredVisit:
        """Star the visit nearest `at`, or the latest. A quote that is not on it is refused."""

    def unstar(self, url: str, at: datetime | None = None) -> list[StarredVisit]:
        """Remove a page's stars, or the one nearest `at`. Returns them as they were."""

    def remove_parts(
        self, url: str, at: datetime | None, tags: list[str], quotes: list[str], note: bool
    ) -> list[StarredVisit]:
        """Remove only these tags, quotes or note from the stars that `unstar` would remove.

        Returns the stars as they are left.
        """

    def listed(self, tag: str | None = None) -> list[StarredVisit]:
        """The stars, or those with a tag, the last starred first."""


@dataclass(slots=True)
class Completion:
    """What completing a visit fetched, and what it could not."""

    pictures: int = 0
    parts: int = 0
    media: int = 0
    missed: dict[str, str] = field(default_factory=dict)  # the reason, by address

    @property
    def summary(self) -> str:
        counts = {"picture": self.pictures, "further part": self.parts, "media file": self.media}
        fetched = ", ".join(counted(number, noun) for noun, number in counts.items() if number)
        if fetched:
            return f"Fetched {fetched}."
        return "Nothing was fetched." if self.missed else "Nothing was missing."


class CompletionInterface(Interface, Protocol):
    def complete(
        self, url: str, at: datetime | None = None, on_progress: OnProgress = unwatched
    ) -> Completion:
        """Fetch what a visit did not load, from the live site."""
