"""Ordering the back end's best candidates by their blocks and their meaning."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from backtrail.search.backend import Backend, Hit
from backtrail.search.candidates import Candidate
from backtrail.search.ledger import EntryRow
from backtrail.search.meaning import Similarity
from backtrail.search.query_terms import QueryTerms
from backtrail.search.scoring import MatchLocation, Scored, score

FEWEST_RESCORED, MOST_RESCORED = 40, 100
_RESCORED_SHARE = 0.6  # of the best BM25 score; below it a page hardly ever rises to the top
RERANKED, _NEAREST_TO_RERANK = 12, 5
_PORTAL_SHARE = 0.7
# Meaning may count more where the cross-encoder follows, since that restores the exact matches.
_MEANING_SHARE, _MEANING_SHARE_TO_RERANK = 0.6, 1.2

Measure = Callable[[Collection[int]], dict[int, Similarity]]  # by version


@dataclass(frozen=True, slots=True)
class RankedEntry:
    entry: EntryRow
    score: float
    location: MatchLocation | None
    passage: int | None  # the closest in meaning, if no block has any of the words


def count_to_rescore(hits: Sequence[Hit]) -> int:
    """How many of the back end's best hits to score anew."""
    close = sum(hit.value >= _RESCORED_SHARE * hits[0].value for hit in hits[:MOST_RESCORED])
    return max(close, FEWEST_RESCORED)


class Ranker:
    def __init__(self, backend: Backend, query: QueryTerms, measure: Measure) -> None:
        self._backend, self._query, self._measure = backend, query, measure
        self._scored: dict[int, Scored] = {}

    def ranked(
        self, best: list[Candidate], rest: list[Candidate], *, is_for_reranking: bool
    ) -> list[Candidate]:
        """Score the `best` anew and sort them, the newest first among equals.

        The `rest` follow as they are.
        """
        points = np.array([scored.score for scored in self._score(best)])
        cosines = np.maximum(self._cosines(best, points), 0)
        points += cosines * (_MEANING_SHARE_TO_RERANK if is_for_reranking else _MEANING_SHARE)
        for candidate, own, cosine in zip(best, points.tolist(), cosines.tolist(), strict=True):
            share = _PORTAL_SHARE if candidate.parts[0].is_portal else 1
            candidate.score, candidate.cosine = own * share * candidate.weight, cosine
        best = sorted(best, key=lambda each: (-each.score, -each.seen, each.parts[0].version))
        if is_for_reranking:
            best = _followed_by(*_with_nearest(best))
        return _followed_by(best, rest)

    def found(self, candidates: Sequence[Candidate]) -> list[RankedEntry]:
        """The candidates, each with the place in it that matches best."""
        found = []
        for candidate, scored in zip(candidates, self._score(candidates), strict=True):
            entry, passage = candidate.parts[scored.location.part if scored.location else 0], None
            if not scored.location and (measured := self._measure([entry.version])):
                passage = measured[entry.version].passage
            found.append(RankedEntry(entry, round(candidate.score, 6), scored.location, passage))
        return found

    def _score(self, candidates: Sequence[Candidate]) -> list[Scored]:
        if not self._query.terms:
            return [Scored(0.0, None)] * len(candidates)
        if new := [each for each in candidates if each.parts[0].id not in self._scored]:
            positions = self._backend.positions([part.id for each in new for part in each.parts])
            texts = [[positions[p.id] for p in each.parts if p.id in positions] for each in new]
            ids = (each.parts[0].id for each in new)
            self._scored.update(zip(ids, score(texts, self._query), strict=True))
        return [self._scored[each.parts[0].id] for each in candidates]

    def _cosines(self, candidates: Sequence[Candidate], points: np.ndarray) -> np.ndarray:
        measured = self._measure([part.version for each in candidates for part in each.parts])
        if not measured:
            return np.zeros(len(candidates))
        own = ([measured.get(part.version) for part in each.parts] for each in candidates)
        cosines = np.array([max((m.cosine for m in x if m), default=np.nan) for x in own])
        # A page without vectors is taken to be as close as its words suggest, so that it neither
        # gains nor loses by waiting for the model.
        expected = np.nanmax([0, *cosines]) * points / (points.max(initial=0) or 1)
        return np.where(np.isnan(cosines), expected, cosines)


def _with_nearest(ranked: list[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
    """Split off those to rerank, which include the nearest in meaning whatever their words."""
    nearest = sorted(range(len(ranked)), key=lambda i: -ranked[i].cosine)[:_NEAREST_TO_RERANK]
    chosen = sorted([*dict.fromkeys([*nearest, *range(len(ranked))])][:RERANKED])
    return [ranked[i] for i in chosen], [x for i, x in enumerate(ranked) if i not in chosen]


def _followed_by(first: list[Candidate], rest: list[Candidate]) -> list[Candidate]:
    """Join the lists, scaling the scores of the `rest` so that scores never rise."""
    if first and rest and rest[0].score:
        scale = first[-1].score / rest[0].score
        for candidate in rest:
            candidate.score *= scale
    return first + rest
