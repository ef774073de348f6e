"""The final order of the first results, by a cross-encoder that reads each beside the query."""

import hashlib
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from backtrail.errors import BacktrailError
from backtrail.page.model import Rendition
from backtrail.page.urls import host_of
from backtrail.search.matching import Doubt
from backtrail.search.models import RERANKER
from backtrail.search.query import Query
from backtrail.search.ranking import RERANKED
from backtrail.search.results import Result, Results
from backtrail.search.searching import Request
from backtrail.search.snippets import opening
from backtrail.store.renditions import Renditions

_JUDGED = 3  # results, of which one must seem to be about a doubtful query
_SHARE = 0.015  # of the log odds for a page's summary, and of those for its snippet
_LEAST_LOG_ODDS = {Doubt.SOME: -8.0, Doubt.MUCH: -6.0}
_LANGUAGE = "en"  # the only one that it knows
_THREADS = 2
_REMEMBERED = 2000

FirstSearch = Callable[[Query, Request], tuple[Results, Doubt]]


class Reranker:
    def __init__(self, renditions: Renditions) -> None:
        self._renditions = renditions
        self._known: dict[bytes, float] = {}  # by a digest, so that no forgotten text stays

    def results(self, query: Query, request: Request, search: FirstSearch) -> Results:
        """Search and rerank. It lists nothing if the query seems unrelated to the whole archive."""
        is_reordered = request.sort == "best" and request.offset < RERANKED
        end = request.offset + request.limit
        wider = replace(request, offset=0, limit=max(end, RERANKED)) if is_reordered else request
        found, doubt = search(query, wider)
        results = list(found.results)
        with suppress(BacktrailError):  # if the model is damaged, the order so far stands
            if found.total and doubt and not request.with_unrelated:
                # Judged in the whole archive, or a filter could bring back what this leaves out.
                best = search(query.unfiltered, Request(limit=_JUDGED))[0].results
                if self._are_unrelated(query.text, best, doubt):
                    return Results(unrelated=found.total, notes=found.notes)
            if is_reordered:
                results = self._reordered(query.text, results)
        shown = results[request.offset : end] if is_reordered else results
        return replace(found, results=tuple(shown))

    def _reordered(self, query: str, results: Sequence[Result]) -> list[Result]:
        """Reorder the first results by the cross-encoder. Each place keeps its score."""
        first, rest = results[:RERANKED], results[RERANKED:]
        places = [i for i, each in enumerate(first) if each.language == _LANGUAGE]
        if len(places) < 2:
            return list(results)
        odds = self._log_odds(query, [first[i] for i in places])
        sums = dict(zip(places, map(sum, odds), strict=True))
        usual = statistics.median(sums.values())  # stands in for a page that the model cannot read
        points = [each.score + _SHARE * sums.get(i, usual) for i, each in enumerate(first)]
        order = sorted(range(len(first)), key=lambda i: -points[i])
        return [*(replace(first[i], score=first[at].score) for at, i in enumerate(order)), *rest]

    def _are_unrelated(self, query: str, results: Sequence[Result], doubt: Doubt) -> bool:
        return (
            bool(results)
            and all(result.language == _LANGUAGE for result in results)
            and max(map(max, self._log_odds(query, results))) < _LEAST_LOG_ODDS[doubt]
        )

    def _log_odds(self, query: str, results: Sequence[Result]) -> list[tuple[float, float]]:
        texts = [text for result in results for text in self._texts(result)]
        if len(self._known) > _REMEMBERED:
            self._known = {}
        RERANKER.load()  # once, before the threads would each do so
        with ThreadPoolExecutor(_THREADS, "reranking") as threads:
            odds = list(threads.map(lambda text: self._relevance(query, text), texts))
        return list(zip(odds[::2], odds[1::2], strict=True))

    def _texts(self, result: Result) -> tuple[str, str]:
        rendition = self._renditions.get(result.version) or Rendition("", ())
        summary = f"{rendition.description} {opening(rendition).text}".strip()
        host = host_of(result.url).removeprefix("www.")
        return f"{result.title} ({host}). {summary}", f"{result.title}. {result.snippet.text}"

    def _relevance(self, query: str, text: str) -> float:
        digest = hashlib.sha256(f"{query}\0{text}".encode(errors="replace")).digest()
        if (odds := self._known.get(digest)) is None:
            odds = self._known[digest] = RERANKER.relevance(query, text)
        return odds
