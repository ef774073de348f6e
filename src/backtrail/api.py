"""Backtrail from Python.

with open_archive("~/archive") as archive:
    archive.import_files("crawl.warc.gz")
    for page in archive.search("heat pump"):
        print(page.visited, page.url)
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from os import PathLike
from pathlib import Path

from backtrail.app.session import session
from backtrail.capture.importers.interface import ImportInterface, ImportReport
from backtrail.errors import BacktrailError, NotArchivedError
from backtrail.page.urls import typed_url
from backtrail.replay.interface import LibraryInterface
from backtrail.search.interface import SearchInterface
from backtrail.stars.interface import StarsInterface
from backtrail.store.home import Home
from backtrail.ui.feature import Session

__all__ = [
    "Archive",
    "BacktrailError",
    "ImportReport",
    "NotArchivedError",
    "Page",
    "Star",
    "open_archive",
]


@dataclass(frozen=True, slots=True)
class Page:
    """A search result: a page, at its latest visit that matches."""

    url: str
    title: str
    visited: datetime
    snippet: str
    replay_url: str  # opens while the service runs
    versions: int


@dataclass(frozen=True, slots=True)
class Star:
    """A starred visit, with its tags, note and highlighted quotes."""

    url: str
    title: str
    visited: datetime
    tags: list[str]
    note: str
    quotes: list[str]


class Archive:
    """An archive opened by `open_archive`, for one thread. A time without a zone is local."""

    def __init__(self, backtrail: Session) -> None:
        self._backtrail = backtrail

    def import_files(self, *paths: str | PathLike[str]) -> ImportReport:
        """Import files, as `backtrail import` does.

        What could not be read is in the report's `problems`.
        """
        return self._backtrail.get(ImportInterface).import_files(
            [Path(path).expanduser().absolute() for path in paths]
        )

    def search(
        self,
        query: str = "",
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = 10,
    ) -> list[Page]:
        self._backtrail.get(SearchInterface).catch_up()
        answer = self._backtrail.get(SearchInterface).search(
            query, _zoned(since), _zoned(until), limit
        )
        return [
            Page(
                url=result["url"],
                title=result["title"],
                visited=datetime.fromisoformat(result["visited"]),
                snippet=result["snippet"],
                replay_url=result["replay_url"],
                versions=result["versions"],
            )
            for result in answer["results"]
        ]

    def stars(self, tag: str | None = None) -> list[Star]:
        """The stars, or those with a tag, the last starred first."""
        return [
            Star(each.url, each.title, each.visited, list(each.tags), each.note, each.quotes)
            for each in self._backtrail.get(StarsInterface).listed(tag)
        ]

    def link(self, url: str, at: datetime | None = None, passage: str = "") -> str:
        """A lasting link that opens a visit at a passage, while the service runs."""
        library = self._backtrail.get(LibraryInterface)
        visit = library.visit(typed_url(url), _zoned(at))
        return library.permalink(visit.url, visit.time, passage)

    def body(self, url: str, at: datetime | None = None) -> bytes:
        """The archived body of `url`, decoded, as `backtrail cat` prints it."""
        return self._backtrail.get(LibraryInterface).body(typed_url(url), _zoned(at))[0]

    def markdown(self, url: str, at: datetime | None = None) -> str:
        """A page's main content as Markdown."""
        library = self._backtrail.get(LibraryInterface)
        return library.markdown(library.visit(typed_url(url), _zoned(at)))


@contextmanager
def open_archive(folder: str | PathLike[str] | None = None) -> Iterator[Archive]:
    """Open a data folder, by default the command's. It works beside a running service."""
    with session(Home.at(None if folder is None else Path(folder))) as backtrail:
        yield Archive(backtrail)


def _zoned(time: datetime | None) -> datetime | None:
    return time and time.astimezone()
