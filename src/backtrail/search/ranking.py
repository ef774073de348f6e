"""Ordering the back end's best candidates by their blocks and their meaning."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from backtrail.search.backend import Backend
from backtrail.search.candidates import Candidate
from backtrail.search.ledger import EntryRow
from backtrail.search.meaning import Measured
from backtrail.search.query_terms import QueryTerms
from backtrail.search.scoring import Scored, Spot, score

RESCORED = 100
_PORTAL_SHARE = 0.7
_MEANING_SHARE = 0.6

Measure = Callable[[Collection[int]], dict[int, Measured]]  # by version


@dataclass(frozen=True, slots=True)
class Found:
    entry: EntryRow
    score: float
    spot: Spot | None
    passage: int | None  # the closest in meaning, if no block has any of the words


class Ranker:
    def __init__(self, backend: Backend, query: QueryTerms, measure: Measure) -> None:
        self._backend, self._query, self._measure = backend, query, measure
        self._scored: dict[int, Scored] = {}

    def ranked(self, best: list[Candidate], rest: list[Candidate]) -> list[Candidate]:
        """The `best` are scored anew, the newest first among equals. The `rest` follow as is."""
        points = np.array([scored.score for scored in self._score(best)])
        points += _MEANING_SHARE * np.maximum(self._cosines(best, points), 0)
        for candidate, own in zip(best, points.tolist(), strict=True):
            share = _PORTAL_SHARE if candidate.parts[0].is_portal else 1
            candidate.score = own * share * candidate.weight
        best = sorted(best, key=lambda each: (-each.score, -each.seen, each.parts[0].version))
        if best and rest and rest[0].score:
            scale = best[-1].score / rest[0].score  # so that scores never rise
            for candidate in rest:
                candidate.score *= scale
        return best + rest

    def found(self, candidates: Sequence[Candidate]) -> list[Found]:
        """With the place in each that matches best."""
        found = []
        for candidate, scored in zip(candidates, self._score(candidates), strict=True):
            entry, passage = candidate.parts[scored.spot.part if scored.spot else 0], None
            if not scored.spot and (measured := self._measure([entry.version])):
                passage = measured[entry.version].passage
            found.append(Found(entry, round(candidate.score, 6), scored.spot, passage))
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
        own = ([measured.get(part.version) for part in each.parts] for each in candidates)
        cosines = np.array([max((m.cosine for m in x if m), default=np.nan) for x in own])
        # A page without vectors is taken to be as close as its words suggest, so that it neither
        # gains nor loses by waiting for the model.
        expected = np.nanmax([0, *cosines]) * points / (points.max(initial=0) or 1)
        return np.where(np.isnan(cosines), expected, cosines)
