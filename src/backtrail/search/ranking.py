"""Ordering the candidates: all of them roughly, then the best by their blocks and meaning."""

from dataclasses import dataclass

import numpy as np

from backtrail.page.languages import LANGUAGES
from backtrail.search.backend import Backend
from backtrail.search.candidates import find_candidates
from backtrail.search.meaning import Closeness
from backtrail.search.query_terms import Needs
from backtrail.search.scoring import Scored, Spot, score
from backtrail.search.snapshot import Scope, Snapshot

RESCORED = 40
_PORTAL_SHARE = 0.7
# Unless some page has this much of the query, nothing was found. A page has more of it by chance
# the more pages there are in its language, so the bar rises between these numbers of them.
_LEAST_COVERAGE, _ARCHIVE_SIZES = (0.3, 0.55), (50, 2000)
_SHORT_QUERY = 5  # words; of a longer one, chance gives less
_LEAST_SHARE_OF_BEST = 0.25
_MEANING_SHARE = 0.6
_CLOSE = 0.38  # the cosine from which a page is about the query, even without its words
_NEARLY_AS_CLOSE = 0.75


@dataclass(frozen=True, slots=True)
class Found:
    row: int
    score: float
    spot: Spot | None
    passage: int | None  # the closest in meaning, if no block has any of the words


class Ranking:
    """The documents that answer one query, best first, and newest first among equals."""

    def __init__(
        self,
        snapshot: Snapshot,
        backend: Backend,
        needs: Needs,
        scope: Scope,
        closeness: Closeness | None,
        *,
        lists_all: bool,
    ) -> None:
        """With `lists_all`, whatever is in scope is a result, with or without the words."""
        self._snapshot, self._backend, self._needs = snapshot, backend, needs
        self._closeness = closeness
        self._scored: dict[int, Scored] = {}
        nearest = closeness.nearest if closeness else np.zeros(0, np.int64)
        regardless = np.flatnonzero(scope.is_allowed) if lists_all else nearest
        self._candidates = candidates = find_candidates(snapshot, backend, needs, scope, regardless)
        leaders = candidates.leaders
        is_portal = snapshot.versions["is_portal"][leaders]
        priors = scope.weights[leaders] * np.where(is_portal, _PORTAL_SHARE, 1)
        self._points = candidates.rough_score * priors
        order = np.lexsort((-scope.seen[leaders], -self._points))
        most = candidates.coverage.max(initial=0)
        is_listed = (candidates.coverage >= _LEAST_SHARE_OF_BEST * most) & self._is_answered()

        is_best = np.isin(candidates.hashes, snapshot.documents[nearest])
        is_best[order[:RESCORED]] = True
        best, rest = np.flatnonzero(is_best), order[~is_best[order]]
        points = np.array([scored.score for scored in self._score(best)])
        if closeness and len(best):
            cosines = self._cosines(closeness, best, points)
            is_listed[best] |= cosines >= max(_CLOSE, _NEARLY_AS_CLOSE * cosines.max())
            points += _MEANING_SHARE * np.maximum(cosines, 0)
        points *= priors[best]
        self._points[best] = points
        if len(rest) and (top_of_rest := self._points[rest[0]]):
            self._points[rest] *= points.min() / top_of_rest  # so that scores never rise
        order = np.concatenate([best[np.lexsort((-scope.seen[leaders[best]], -points))], rest])
        self._order = order[is_listed[order] | lists_all]

    def __len__(self) -> int:
        return len(self._order)

    def leaders(self) -> np.ndarray:
        """One row for each result, in order."""
        return np.asarray(self._candidates.leaders[self._order])

    def matching(self) -> np.ndarray:
        """The rows of every version that a result could be shown by."""
        candidates = self._candidates
        is_listed = np.zeros(len(candidates.hashes), bool)
        is_listed[self._order] = True
        documents = candidates.hashes.searchsorted(self._snapshot.documents[candidates.matching])
        return np.asarray(candidates.matching[is_listed[documents]])

    def found(self, offset: int, limit: int) -> list[Found]:
        documents = self._order[offset : offset + limit]
        found = []
        for document, scored in zip(documents.tolist(), self._score(documents), strict=True):
            parts = self._candidates.parts_of(document)
            row, passage = parts[0], None
            if scored.spot:
                row = [r for r in parts for _ in self._snapshot.pieces_of(r)][scored.spot.piece]
            elif self._closeness and (measured := self._closeness.measure([row])):
                passage = measured[row].passage
            found.append(Found(row, round(float(self._points[document]), 6), scored.spot, passage))
        return found

    def _is_answered(self) -> bool:
        coverage, snapshot = self._candidates.coverage, self._snapshot
        if not coverage.any():
            return False
        language = LANGUAGES[
            snapshot.versions["language"][self._candidates.leaders[coverage.argmax()]]
        ]
        size = np.log(snapshot.piece_counts[language])
        highest = np.interp(size, np.log(_ARCHIVE_SIZES), _LEAST_COVERAGE)
        worth = self._needs.weights.max(axis=0)  # of the words that some page has
        # Nearly all that is to be had is enough, and so is one word of two.
        plenty = 0.9 * (worth.sum() if self._needs.length > 2 else worth.max())
        bar = np.clip(plenty, _LEAST_COVERAGE[0], highest)
        return bool(coverage.max() >= bar * min(1, _SHORT_QUERY / self._needs.length) ** 0.5)

    def _score(self, documents: np.ndarray) -> list[Scored]:
        if not self._needs.terms:
            return [Scored(0.0, None)] * len(documents)
        pieces = {
            document: [
                piece
                for row in self._candidates.parts_of(document)
                for piece in self._snapshot.pieces_of(row)
            ]
            for document in documents.tolist()
            if document not in self._scored
        }
        if pieces:
            layouts = self._backend.layouts([piece for own in pieces.values() for piece in own])
            texts = [[layouts[p] for p in own if p in layouts] for own in pieces.values()]
            self._scored.update(zip(pieces, score(texts, self._needs), strict=True))
        return [self._scored[document] for document in documents.tolist()]

    def _cosines(self, closeness: Closeness, best: np.ndarray, points: np.ndarray) -> np.ndarray:
        measured = [closeness.measure(self._candidates.parts_of(d)) for d in best.tolist()]
        cosines = np.array([max((m.cosine for m in x.values()), default=np.nan) for x in measured])
        # A page without vectors is taken to be as close as its words suggest, so that it neither
        # gains nor loses by waiting for the model.
        expected = np.nanmax([0, *cosines]) * points / (points.max() or 1)
        return np.where(np.isnan(cosines), expected, cosines)
