"""Looks up an archived page: its visits, body, blocks, Markdown and changes."""

from datetime import UTC, datetime, timedelta

from backtrail.errors import NotArchivedError
from backtrail.ingest.address import ServerAddress
from backtrail.ingest.documents import Document, shown_document
from backtrail.ingest.reading import read_visit
from backtrail.page.changes import Changes, compare
from backtrail.page.model import Rendition
from backtrail.page.quotes import TextQuote
from backtrail.page.urls import likely_meant
from backtrail.replay.interface import LibraryInterface
from backtrail.replay.links import is_route, permalink
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_body
from backtrail.store.entries import Capture, Visit
from backtrail.store.pages import HTML_TYPES

_AS_NEAR = timedelta(minutes=1)


def best_rendition(archive: Archive, visit: Visit) -> Rendition:
    known = archive.versions.rendition_of(visit.id)
    return known if known and known.blocks else read_visit(archive, visit)


class Library(LibraryInterface):
    """The service that looks up visits by address and time, and reads them."""

    def __init__(self, archive: Archive, server: ServerAddress) -> None:
        self._server = server
        self._archive = archive

    def visit(self, url: str, at: datetime | None = None) -> Visit:
        if (visit := self._nearest_visit(url, at)) is None:
            raise self._absent(url, "is not a page in the archive")
        return visit

    def body(self, url: str, at: datetime | None = None) -> tuple[bytes, bool]:
        catalog = self._archive.catalog
        captures = catalog.copies_of(url, at or datetime.max.replace(tzinfo=UTC))
        answers = [
            each for each in captures if each.status not in (101, 204, 206, *range(300, 400))
        ]
        # A whole page, if there ever was one, before an error or a broken-off download.
        best = min(
            answers,
            key=lambda each: (each.method != "GET", each.status >= 400, each.truncated),
            default=None,
        )
        visit = self._nearest_visit(url, at)
        chosen: Capture | Visit | Document | None = best or visit
        # The page may have been read nearer to that time under an address with tracking parameters.
        if at and best and visit and abs(visit.time - at) + _AS_NEAR < abs(best.time - at):
            chosen = visit
        if visit and is_route(visit.url) and visit.media_type in HTML_TYPES:
            chosen = shown_document(self._archive, visit)  # every route is sent the same shell
        if chosen is None:
            if any(each.status == 206 for each in captures):
                raise NotArchivedError(f"{url} is only partly archived.")
            if not captures:
                raise self._absent(url, "is not in the archive")
        exchange = self._archive.read((chosen or captures[0]).id)
        return decoded_body(exchange), not exchange.truncated

    def rendition(self, visit: Visit) -> Rendition:
        return best_rendition(self._archive, visit)

    def markdown(self, visit: Visit) -> str:
        from backtrail.replay.markdown import as_markdown  # slow to import, and seldom wanted

        return as_markdown(self._archive, visit, self.rendition(visit))

    def permalink(self, url: str, time: datetime, passage: str = "") -> str:
        return permalink(self._server.url, url, time, TextQuote(passage))

    def earlier_version(self, visit: Visit) -> Visit | None:
        version_of = self._archive.versions.version_of
        version = version_of(visit.id)
        earlier = [v for v in self._archive.catalog.visits_of(visit.url) if v.time < visit.time]
        return next((v for v in reversed(earlier) if version_of(v.id) != version), None)

    def changes(self, old: Visit, new: Visit) -> Changes:
        return compare(self.rendition(old), self.rendition(new))

    def _nearest_visit(self, url: str, at: datetime | None) -> Visit | None:
        visits = (self._archive.catalog.nearest_visit(each, at) for each in likely_meant(url))
        return next(filter(None, visits), None)

    def _absent(self, url: str, otherwise: str) -> NotArchivedError:
        if self._archive.catalog.is_in_history(url):
            otherwise = (
                "is only in your history, with no archived copy. `backtrail add` fetches one"
            )
        return NotArchivedError(f"{url} {otherwise}.")
