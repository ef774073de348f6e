"""Reading the archive: searching it, and getting at a page's body, blocks and changes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from backtrail.archive.archive import Archive
from backtrail.archive.belongings import Belongings
from backtrail.archive.bodies import decoded_body
from backtrail.archive.entries import Visit
from backtrail.archive.exchange import Source
from backtrail.archive.export import export
from backtrail.archive.selection import Selection
from backtrail.errors import BacktrailError, NotArchivedError
from backtrail.page.changes import Changes, compare
from backtrail.page.model import Rendition
from backtrail.search.engine import SearchEngine
from backtrail.search.literal import has_words
from backtrail.search.results import Result, Results
from backtrail.service.background.jobs import parse_visit, read_visit
from backtrail.service.background.pipeline import Pipeline
from backtrail.service.background.worker import outcome
from backtrail.service.presence import Presence
from backtrail.service.reports import OnProgress, iso, unwatched

_AS_NEAR = timedelta(minutes=1)


class Library:
    def __init__(
        self, archive: Archive, engine: SearchEngine, pipeline: Pipeline, presence: Presence
    ) -> None:
        self._archive = archive
        self._engine = engine
        self._pipeline = pipeline
        self._presence = presence
        self.break_ties: Callable[[Sequence[Result]], Sequence[Result]] = tuple

    def settle(self, on_progress: OnProgress = unwatched) -> None:
        """Wait until every visit has been read."""
        self._pipeline.settle(on_progress, strict=False)

    def catch_up(self, on_progress: OnProgress = unwatched) -> None:
        """Read the visits that a crash left waiting, unless that is already under way."""
        if not self._pipeline.is_started:
            self.settle(on_progress)

    def find(
        self,
        query: str,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = 10,
        offset: int = 0,
        *,
        with_counts: bool = False,
    ) -> Results:
        found = self._engine.search(
            query, since=since, until=until, limit=limit, offset=offset, with_counts=with_counts
        )
        return replace(found, results=tuple(self.break_ties(found.results)))

    def search(
        self,
        query: str,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = 10,
        offset: int = 0,
    ) -> dict[str, Any]:
        """The answer of `search --json` and of `/api/search`."""
        found = self.find(query, since, until, limit, offset)
        results = [
            {
                "url": result.url,
                "title": result.title,
                "visited": iso(result.visited),
                "snippet": result.snippet.text,
                "highlights": result.snippet.highlights,
                "replay_url": self._archived_url(result),
                "versions": len(result.versions),
                "visit": result.visit_id,
                "source": result.source,
            }
            for result in found.results
        ]
        return {
            "results": results,
            "total": found.total,
            "corrections": dict(found.corrections),
            "notes": found.notes,
        }

    def visit(self, url: str, at: datetime | None = None) -> Visit:
        if (visit := self._nearest_visit(url, at)) is None:
            raise self._absent(url, "is not a page in the archive")
        return visit

    def body(self, url: str, at: datetime | None = None) -> tuple[bytes, bool]:
        """Any archived response's body, and whether that is all of it."""
        catalog = self._archive.catalog
        captures = catalog.captures_of(url, at or datetime.max.replace(tzinfo=UTC))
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
        chosen = best or visit
        # The page may have been read nearer to that time under an address with tracking parameters.
        if at and best and visit and abs(visit.time - at) + _AS_NEAR < abs(best.time - at):
            chosen = visit
        if chosen is None:
            if any(each.status == 206 for each in captures):
                raise NotArchivedError(f"{url} is only partly archived.")
            if not captures:
                raise self._absent(url, "is not in the archive")
        exchange = self._archive.read((chosen or captures[0]).id)
        return decoded_body(exchange), not exchange.truncated

    def rendition(self, visit: Visit) -> Rendition:
        """The best reading of a visit so far."""
        known = self._archive.versions.rendition_of(visit.id)
        return known if known and known.blocks else parse_visit(self._archive, visit)

    def markdown(self, visit: Visit) -> str:
        from backtrail.replay.markdown import as_markdown  # slow to import, and seldom wanted

        return as_markdown(self._archive.read(visit.id), self.rendition(visit))

    def earlier_version(self, visit: Visit) -> Visit | None:
        """The latest visit before this one that saw something else."""
        version_of = self._archive.versions.version_of
        version = version_of(visit.id)
        earlier = [v for v in self._archive.catalog.visits_of(visit.url) if v.time < visit.time]
        return next((v for v in reversed(earlier) if version_of(v.id) != version), None)

    def changes(self, old: Visit, new: Visit) -> Changes:
        return compare(self.rendition(old), self.rendition(new))

    def select(self, selection: Selection) -> list[str]:
        """The ids of the captures that a selection names."""
        with_words = None
        if selection.query is not None:
            self.settle()
            with_words = self._engine.visits_with_words(selection.query)
            with_words.update(self._unindexed_with_words(selection.query))
        return list(Belongings(self._archive).selected(selection, with_words))

    def export(self, selection: Selection, path: Path) -> int:
        """Write the chosen pages with all that they need. Returns the number of records."""
        belongings = Belongings(self._archive)
        chosen = belongings.by_id(self.select(selection))
        if not selection.is_everything:
            chosen |= belongings.parts(chosen.values(), borrowed=True)
        if not chosen:
            raise BacktrailError("Nothing in the archive matches, so nothing was written.")
        return export(self._archive, self._archive.catalog.captures(chosen), path)

    def _nearest_visit(self, url: str, at: datetime | None) -> Visit | None:
        """People leave out `www.`, as their browser's address bar does."""
        nearest = self._archive.catalog.nearest_visit
        return nearest(url, at) or nearest(url.replace("://", "://www.", 1), at)

    def _unindexed_with_words(self, query: str) -> Iterator[str]:
        """A rule keeps their words out of the index, so each is read again."""
        for visit in self._archive.catalog.visits(self._archive.versions.untitled_visits()):
            rendition = outcome(read_visit, self._archive, visit)
            if isinstance(rendition, Rendition) and has_words(query, visit, rendition):
                yield visit.id

    def _absent(self, url: str, otherwise: str) -> NotArchivedError:
        if self._archive.catalog.is_in_history(url):
            otherwise = (
                "is only in your history, with no archived copy. `backtrail add` fetches one"
            )
        return NotArchivedError(f"{url} {otherwise}.")

    def _archived_url(self, result: Result) -> str:
        if result.source is Source.HISTORY:  # there is no copy; this page says so
            return f"{self._presence.url}/page/{result.visit_id}"
        return self._presence.replay_url(result.visit_id, result.snippet.passage)
