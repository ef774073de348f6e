"""Searching as pages, commands and other features do it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from backtrail.core import Core
from backtrail.ingest.reading import parse_visit, read_visit
from backtrail.ingest.worker import result_or_error
from backtrail.page.model import Rendition
from backtrail.progress import OnProgress, unwatched
from backtrail.search.engine import SearchEngine
from backtrail.search.enrichments import Enricher, merged
from backtrail.search.indexing.indexer import Indexer
from backtrail.search.interface import Answer, AnswerResult, SearchInterface, Sort
from backtrail.search.literal import has_words
from backtrail.search.query import parse_query
from backtrail.search.results import Result, Results
from backtrail.search.searching import Request
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.store.inference.related_requests import RelatedRequests
from backtrail.store.selecting import selected
from backtrail.store.selection import Selection
from backtrail.ui.replay_hosts import replay_url
from backtrail.ui.times import iso


class SearchHook:
    """A service with a say in searches."""

    @property
    def is_listening(self) -> bool:
        """Whether the user has let it hear of their searches."""
        return False

    def reorder(self, results: Sequence[Result]) -> Sequence[Result]:
        """One page of results, in the order in which to show them."""
        return results

    def on_search(self, query: str, results: Sequence[Result]) -> None:
        """The user has searched in the app."""


class Searcher(SearchInterface):
    def __init__(self, core: Core) -> None:
        self._core = core
        self._archive = core.archive
        self._engine = core.get(SearchEngine)
        self._pipeline = core.pipeline

    def settle(self, on_progress: OnProgress = unwatched) -> None:
        self._core.get(Indexer).settle(on_progress, strict=False)

    def catch_up(self, on_progress: OnProgress = unwatched) -> int:
        if not self._pipeline.is_started:
            self.settle(on_progress)
        return self._archive.tasks.count("words")

    def find(self, query: str, **options: Any) -> Results:
        """Search. The options are the fields of a `Request`."""
        hidden = [label for each in self._core.all(Enricher) for label in each.hidden_labels]
        request = Request(hidden_labels=hidden, **options)
        found = self._engine.search(query, request)
        for hook in self._core.all(SearchHook) if request.sort == "best" else ():
            found = replace(found, results=tuple(hook.reorder(found.results)))
        return found

    def search(
        self,
        query: str,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = 10,
        offset: int = 0,
        sort: Sort = "best",
    ) -> Answer:
        found = self.find(query, since=since, until=until, limit=limit, offset=offset, sort=sort)
        results: list[AnswerResult] = [
            {
                "url": result.url,
                "title": result.title,
                "visited": iso(result.visited),
                "snippet": result.snippet.text,
                "highlights": list(result.snippet.highlights),
                "replay_url": self._archived_url(result),
                "versions": len(result.versions),
                "visit": result.visit_id,
                "source": result.source,
            }
            for result in map(self._with_copy, found.results)
        ]
        return {
            "results": results,
            "total": found.total,
            "corrections": dict(found.corrections),
            "hidden": dict(found.hidden),
            "notes": list(found.notes),
        }

    def select(self, selection: Selection) -> list[str]:
        """The ids of the captures that a selection names."""
        self._core.eraser.await_catalog()
        with_words = None
        if selection.query is not None:
            self.settle()
            with_words = self._engine.visits_with_words(selection.query)
            with_words.update(self._unindexed_with_words(selection.query))
            with_words.update(self._framing_words(selection.query))
        return list(selected(self._archive, selection, with_words))

    def _framing_words(self, query: str) -> Iterator[str]:
        """The visits with a frame that has the words, which a rule may keep out of the index."""
        archive, words = self._archive, [w for each in parse_query(query).wanted for w in each]
        frames = {frame.id: frame for frame in RelatedRequests(archive).frames_with(words)}
        for frame_id, visit_ids in archive.uses.users_of(frames).items():
            frame = frames[frame_id]
            as_page = Visit(frame.id, frame.url, "", frame.time, Source.IMPORTED, frame.media_type)
            if isinstance(rendition := result_or_error(parse_visit, archive, as_page), Rendition):
                visits = archive.catalog.visits(visit_ids)
                yield from (
                    visit.id for visit in visits if self._has_words(query, visit, rendition)
                )

    def _unindexed_with_words(self, query: str) -> Iterator[str]:
        """The visits with the words that a rule keeps out of the index. Each is read again."""
        for visit in self._archive.catalog.visits(self._archive.versions.untitled_visits()):
            rendition = result_or_error(read_visit, self._archive, visit)
            if isinstance(rendition, Rendition) and self._has_words(query, visit, rendition):
                yield visit.id

    def _has_words(self, query: str, visit: Visit, rendition: Rendition) -> bool:
        notes = (each.enrichments([visit]).get(visit.id) for each in self._core.all(Enricher))
        return has_words(query, visit, rendition, merged(filter(None, notes)).labels)

    def _with_copy(self, result: Result) -> Result:
        """Point a line of history to a copy of its page, or of where that has moved to."""
        is_line = result.source is Source.HISTORY
        copy = self._archive.catalog.nearest_visit(result.url, result.visited) if is_line else None
        return replace(result, visit_id=copy.id, source=copy.source) if copy else result

    def _archived_url(self, result: Result) -> str:
        if result.source is Source.HISTORY:  # there is no copy; this page says so
            return f"{self._core.server.url}/page/{result.visit_id}"
        return replay_url(self._core, result.visit_id, result.snippet.passage)
