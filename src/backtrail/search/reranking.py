"""The final order of the first results, by a cross-encoder that reads each beside the query."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from backtrail.page.model import Rendition
from backtrail.search.models import RERANKER
from backtrail.search.results import Result
from backtrail.search.snippets import opening
from backtrail.store.renditions import Renditions

RERANKED = 10
JUDGED = 3  # results, of which one must seem to be about a doubtful query
_SHARES = (0.015, 0.01)  # of the log odds for a page's summary and for its snippet
_UNRELATED = -8.0  # log odds
_LANGUAGE = "en"  # the only one that it knows
_THREADS = 2
_REMEMBERED = 2000


class Reranker:
    """Its methods raise BacktrailError if the model is damaged."""

    def __init__(self, renditions: Renditions) -> None:
        self._renditions = renditions
        self._known: dict[bytes, float] = {}  # by a digest, so that no forgotten text stays

    def reordered(self, query: str, results: Sequence[Result]) -> list[Result]:
        """Pages in other languages keep their places, and each place keeps its score."""
        places = [i for i, each in enumerate(results[:RERANKED]) if each.language == _LANGUAGE]
        if len(places) < 2:
            return list(results)
        odds = self._log_odds(query, [results[i] for i in places])
        points = {
            i: results[i].score + sum(share * x for share, x in zip(_SHARES, pair, strict=True))
            for i, pair in zip(places, odds, strict=True)
        }
        moved = dict(zip(places, sorted(places, key=lambda i: -points[i]), strict=True))
        return [replace(results[moved.get(i, i)], score=x.score) for i, x in enumerate(results)]

    def are_unrelated(self, query: str, results: Sequence[Result]) -> bool:
        return (
            bool(results)
            and all(result.language == _LANGUAGE for result in results)
            and max(map(max, self._log_odds(query, results))) < _UNRELATED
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
        return f"{result.title}. {summary}", f"{result.title}. {result.snippet.text}"

    def _relevance(self, query: str, text: str) -> float:
        digest = hashlib.sha256(f"{query}\0{text}".encode(errors="replace")).digest()
        if (odds := self._known.get(digest)) is None:
            odds = self._known[digest] = RERANKER.relevance(query, text)
        return odds
