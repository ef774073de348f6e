"""What the bookmarks tell their faces. Light and picklable."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from backtrail.archive.entries import Visit
from backtrail.bookmarks.sketch import SURE
from backtrail.page.urls import page_key
from backtrail.service.amounts import counted

MAX_EXPORT_BYTES = 50_000_000
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


@dataclass(frozen=True, slots=True)
class Example:
    id: int
    visit: str
    url: str
    time: datetime
    selector: str
    is_mistake: bool  # a match that the user called wrong


@dataclass(frozen=True, slots=True)
class Site:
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
    id: int
    name: str
    feed_secret: str
    every: timedelta | None
    examples: list[Example]
    sites: list[Site]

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

    @property
    def is_guess(self) -> bool:
        return self.found and self.confidence < SURE

    @property
    def size(self) -> int:
        return len(self.html.encode())


@dataclass(frozen=True, slots=True)
class Entry:
    """One site in a digest."""

    url: str
    part: Part | None  # None if the page is not archived, or cannot be read
    problem: str = ""  # with a part, this makes it stale
    new_links: frozenset[str] = frozenset()
    has_changed: bool = False


def format_period(period: timedelta) -> str:
    """What follows "every": `hour`, `90 minutes`."""
    seconds = round(period.total_seconds())
    unit, length = next((unit, length) for unit, length in _UNITS if seconds % length == 0)
    return unit if seconds == length else counted(seconds // length, unit)
