"""What commands can ask of search."""

from datetime import datetime
from typing import Literal, Protocol, TypedDict

from backtrail.page.model import Rendition
from backtrail.progress import OnProgress, unwatched
from backtrail.store.entries import Visit
from backtrail.ui.feature import Interface

Sort = Literal["best", "newest", "oldest"]


class AnswerResult(TypedDict):
    url: str
    title: str
    visited: str
    snippet: str
    highlights: list[tuple[int, int]]
    replay_url: str
    versions: int
    visit: str
    source: str


class Answer(TypedDict):
    results: list[AnswerResult]
    total: int
    corrections: dict[str, str]
    hidden: dict[str, int]
    notes: list[str]


class SearchInterface(Interface, Protocol):
    def settle(self, on_progress: OnProgress = unwatched) -> None:
        """Wait until every visit has been read."""

    def catch_up(self, on_progress: OnProgress = unwatched) -> int:
        """Read the waiting visits, unless that is under way. Returns how many still wait."""

    def search(
        self,
        query: str,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = 10,
        offset: int = 0,
        sort: Sort = "best",
    ) -> Answer:
        """The answer of `search --json` and of `/api/search`."""


class RenderingInterface(Interface, Protocol):
    def rendered(self, visit: Visit) -> Rendition:
        """Render a visit now, ahead of the queue, and return its blocks."""
