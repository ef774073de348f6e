"""What commands can ask of the bookmarks, and what they answer."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Protocol

from backtrail.bookmarks.method.example_features import MIN_CONFIDENCE
from backtrail.page.urls import page_key
from backtrail.store.entries import Visit
from backtrail.ui.amounts import counted
from backtrail.ui.feature import Interface

MAX_EXPORT_BYTES = 50_000_000
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


@dataclass(frozen=True, slots=True)
class Example:
    """A part of a visit that the user selected, or rejected, to teach a bookmark."""

    id: int
    visit: str
    url: str
    time: datetime
    selector: str
    is_mistake: bool  # a match that the user called wrong


@dataclass(frozen=True, slots=True)
class FollowedPage:
    """A page that a bookmark follows."""

    url: str
    reached: str  # where its redirects last ended
    tried: datetime | None = None
    problem: str = ""  # why that refresh failed
    seen: str = ""  # the visit that the digest last showed
    seen_before: str = ""  # and the one before that

    def is_at(self, url: str) -> bool:
        return page_key(url) in (page_key(self.url), page_key(self.reached))


@dataclass(frozen=True, slots=True)
class Bookmark:
    """A named part of a page, defined by examples, and the pages on which it is followed."""

    id: int
    name: str
    feed_secret: str
    every: timedelta | None
    examples: list[Example]
    sites: list[FollowedPage]

    @property
    def has_example(self) -> bool:
        return any(not each.is_mistake for each in self.examples)

    @property
    def feed_path(self) -> str:
        return f"/feeds/{self.feed_secret}.atom"


@dataclass(frozen=True, slots=True)
class Part:
    """A bookmark's part of one visit."""

    visit: Visit
    found: bool = False
    confidence: float = 0
    html: str = ""
    text: str = ""
    links: dict[str, str] = field(default_factory=dict)  # the text of each, by address
    page_size: int = 0  # bytes of HTML
    is_drawn: bool = False  # by scripts

    @property
    def is_guess(self) -> bool:
        return self.found and self.confidence < MIN_CONFIDENCE

    @property
    def size(self) -> int:
        return len(self.html.encode())


@dataclass(frozen=True, slots=True)
class DigestEntry:
    """The latest part of one followed page, and what is new in it."""

    url: str
    part: Part | None  # None if the page is not archived, or cannot be read
    problem: str = ""  # with a part, this makes it stale
    new_links: frozenset[str] = frozenset()
    has_changed: bool = False
    lacking: Visit | None = None  # the latest visit, if `part` is from an earlier one


def format_period(period: timedelta) -> str:
    """Write a period as it reads after "every": `hour`, `90 minutes`."""
    seconds = round(period.total_seconds())
    unit, length = next((unit, length) for unit, length in _UNITS if seconds % length == 0)
    return unit if seconds == length else counted(seconds // length, unit)


class BookmarksInterface(Interface, Protocol):
    def all(self) -> list[Bookmark]: ...

    def named(self, name: str) -> Bookmark: ...

    def visit(self, url: str, at: datetime | None = None, *, fetch: bool = False) -> Visit:
        """The archived visit nearest to `at`. With `fetch`, a page that has none is fetched."""

    def add(self, name: str, visit: Visit, selector: str) -> Part:
        """Add an example to a bookmark, which may be new, and follow that page.

        Like a correction, it overrules the page's earlier examples that contradict it.
        """

    def correct(self, name: str, visit: Visit, selector: str | None) -> Part:
        """Correct the match on a visit. `selector` is the right part, or None if it is absent."""

    def get(self, name: str, visit: Visit) -> Part: ...

    def example_texts(self, name: str) -> list[str]:
        """The start of the text of each of a bookmark's examples."""

    def remove_example(self, name: str, example_id: int) -> None: ...

    def rename(self, name: str, new_name: str) -> None: ...

    def delete(self, name: str) -> None: ...

    def renew_feed(self, name: str) -> None: ...

    def feed_url(self, name: str) -> str: ...

    def follow(self, name: str, url: str) -> Part:
        """Add a page to the digest, and fetch it if it has never been archived."""

    def unfollow(self, name: str, url: str) -> None: ...

    def refresh(self, name: str | None = None) -> dict[str, str]:
        """Fetch the pages of one bookmark, or of all. Returns each address's problem, if any."""

    def schedule(self, name: str, every: timedelta | None) -> None: ...

    def digest(self, name: str) -> list[DigestEntry]:
        """The latest part of each followed page.

        What is new stays so until a later visit has been shown.
        """

    def export(self) -> str: ...

    def import_(self, data: bytes) -> list[str]:
        """Merge an export into these bookmarks. Returns the names that it held."""
