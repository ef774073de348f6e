"""From a query to an ordered list of documents: filter, match, fold, then score the best."""

from dataclasses import dataclass

import numpy as np

from backtrail.search.backend import Backend
from backtrail.search.meaning import Closeness
from backtrail.search.needs import Needs
from backtrail.search.pieces import LEVEL_STRENGTHS
from backtrail.search.scoring import Scored, Spot, by_need, score
from backtrail.search.snapshot import NEVER, Snapshot

RESCORED = 40
_PORTAL_SHARE = 0.8
_LEAST_COVERAGE = 0.3  # unless some page has this much of the query, nothing was found
_LEAST_SHARE_OF_BEST = 0.25
_MEANING_SHARE = 0.5
_CLOSE = 0.35  # the cosine from which a page is about the query, even without its words


@dataclass(frozen=True, slots=True)
class Found:
    row: int
    spot: Spot | None
    passage: int | None  # which of its passages is closest in meaning, if that says more


class Ranking:
    """The documents that answer one query, best first.

    `seen` holds each version's last visit in the time filter, or NEVER if a filter rules it out.
    """

    def __init__(self, snapshot: Snapshot, backend: Backend, needs: Needs, seen: np.ndarray):
        self._snapshot, self._backend, self._needs, self._seen = snapshot, backend, needs, seen
        self._scored: dict[int, Scored] = {}
        self._passages: dict[int, int] = {}
        self.matching = self._leaders = self._parts = self._documents = self.order = np.zeros(
            0, np.int64
        )

    def list_recent(self) -> None:
        self.matching = np.flatnonzero(self._seen != NEVER)
        self._fold(self.matching, *np.zeros((2, 1, len(self.matching))))
        self._parts = self._leaders
        self._documents = self._snapshot.documents[self._parts]
        self._starts = np.arange(len(self._parts) + 1)
        self.order = self._sorted(np.arange(len(self._parts)), np.zeros(len(self._parts)))

    def rank(self, closeness: Closeness | None, *, is_filtered_by_words: bool) -> None:
        rows, present, strengths = self._match(closeness, is_filtered_by_words)
        coverage, rough = self._fold(rows, present, strengths)
        everything = np.arange(len(rough))
        rough *= self._priors(everything)
        order = self._sorted(everything, rough)
        best = order[:RESCORED]
        if closeness:
            nominated = self._snapshot.documents[closeness.nearest]
            best = np.union1d(best, np.flatnonzero(np.isin(self._documents, nominated)))
        points = np.array([scored.score for scored in self._score(best)])
        is_listed = coverage >= _LEAST_SHARE_OF_BEST * coverage.max(initial=0)
        is_listed &= coverage.max(initial=0) >= _LEAST_COVERAGE
        if closeness and len(best):
            cosines = self._cosines(closeness, best, points)
            is_listed[best] |= cosines >= max(_CLOSE, 0.75 * cosines.max())
            points += _MEANING_SHARE * cosines
        order = np.concatenate(
            [self._sorted(best, points * self._priors(best)), order[~np.isin(order, best)]]
        )
        self.order = order if is_filtered_by_words else order[is_listed[order]]
        is_shown = np.isin(self._snapshot.documents[self.matching], self._documents[self.order])
        self.matching = self.matching[is_shown]

    @property
    def leaders(self) -> np.ndarray:
        """One row for each result, in order."""
        return np.asarray(self._leaders[self.order])

    def found(self, offset: int, limit: int) -> list[Found]:
        documents = self.order[offset : offset + limit]
        found = []
        for document, scored in zip(documents.tolist(), self._score(documents), strict=True):
            row = int(self._leaders[document])
            if scored.spot:
                parts = self._parts_of(document)
                row = [r for r in parts for _ in self._snapshot.pieces_of(r)][scored.spot.piece]
            found.append(Found(row, scored.spot, None if scored.spot else self._passages.get(row)))
        return found

    def _match(
        self, closeness: Closeness | None, keep_all: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The candidate rows, and tables of needs by rows: what each has, and how strongly."""
        needs, is_allowed = self._needs, self._seen != NEVER
        is_candidate = is_allowed & keep_all
        if closeness:
            is_candidate[closeness.nearest] = True
        if not needs.terms:
            rows = np.flatnonzero(is_candidate)
            return rows, np.zeros((1, len(rows))), np.zeros((1, len(rows)))
        pieces, piece_levels = self._backend.levels(needs.terms, needs.selective)
        holders, which = self._snapshot.holders(pieces)
        holders, which = holders[is_allowed[holders]], which[is_allowed[holders]]
        is_candidate[holders] = True
        rows = np.flatnonzero(is_candidate)
        levels = np.zeros((len(needs.terms), len(rows)), piece_levels.dtype)
        columns = rows.searchsorted(holders)
        for term, row_levels in enumerate(levels):
            np.maximum.at(row_levels, columns, piece_levels[which, term])
        strengths = by_need(LEVEL_STRENGTHS[levels], needs.weights)
        return rows, by_need(levels > 0, needs.weights), strengths

    def _fold(
        self, rows: np.ndarray, present: np.ndarray, strengths: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Choose a version of each page, and gather the parts of each document.

        Returns each document's coverage and rough score.
        """
        versions, documents = self._snapshot.versions, self._snapshot.documents[rows]
        coverage, pages = present.sum(axis=0), versions["page"][rows]
        # The newest of the versions that have the most of the query.
        order = _grouped(pages, -coverage, -self._seen[rows], versions["tie"][rows])
        is_first = _is_first(pages[order])
        chosen = order[is_first]
        self.matching = rows[order[coverage[order] == coverage[chosen][is_first.cumsum() - 1]]]
        keys = (-coverage[chosen], -self._seen[rows[chosen]], pages[chosen])
        chosen = chosen[_grouped(documents[chosen], *keys)]
        starts = np.flatnonzero(_is_first(documents[chosen]))
        self._parts, self._starts = rows[chosen], np.append(starts, len(chosen))
        self._leaders, self._documents = self._parts[starts], documents[chosen[starts]]
        return (
            np.maximum.reduceat(present[:, chosen], starts, axis=1).sum(axis=0),
            np.maximum.reduceat(strengths[:, chosen], starts, axis=1).sum(axis=0),
        )

    def _parts_of(self, document: int) -> list[int]:
        return list(self._parts[self._starts[document] : self._starts[document + 1]].tolist())

    def _score(self, documents: np.ndarray) -> list[Scored]:
        pieces = {
            document: [p for row in self._parts_of(document) for p in self._snapshot.pieces_of(row)]
            for document in documents.tolist()
            if document not in self._scored
        }
        wanted = [piece for own in pieces.values() for piece in own] if self._needs.terms else []
        layouts = self._backend.layouts(wanted) if wanted else {}
        candidates = [
            [layouts[piece] for piece in own if piece in layouts] for own in pieces.values()
        ]
        self._scored.update(zip(pieces, score(candidates, self._needs), strict=True))
        return [self._scored[document] for document in documents.tolist()]

    def _cosines(self, closeness: Closeness, best: np.ndarray, points: np.ndarray) -> np.ndarray:
        parts = [self._parts_of(document) for document in best.tolist()]
        measured = closeness.measure([row for rows in parts for row in rows])
        self._passages = {row: passage for row, (_, passage) in measured.items()}
        cosines = np.array(
            [max((measured[r][0] for r in rows if r in measured), default=np.nan) for rows in parts]
        )
        # A page without vectors is taken to be as close as its words suggest, so that it neither
        # gains nor loses by waiting for the model.
        expected = np.nanmax([0, *cosines]) * points / (points.max() or 1)
        return np.where(np.isnan(cosines), expected, cosines)

    def _priors(self, documents: np.ndarray) -> np.ndarray:
        """What is known of a document whatever the query."""
        is_portal = self._snapshot.versions["is_portal"][self._leaders[documents]]
        return np.where(is_portal, _PORTAL_SHARE, 1.0)

    def _sorted(self, documents: np.ndarray, points: np.ndarray) -> np.ndarray:
        seen = self._seen[self._leaders[documents]]
        # Documents are numbered in the order of their hashes, which settles the last ties.
        return np.asarray(documents[np.lexsort((documents, -seen, -points))])


def _grouped(groups: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """An order by group, then by `keys`. Most groups have one member, and skip the slow sort."""
    order = np.argsort(groups)
    is_first = _is_first(groups[order])
    crowded = np.flatnonzero(~(is_first & np.roll(is_first, -1)))
    members = order[crowded]
    order[crowded] = members[np.lexsort([key[members] for key in (*reversed(keys), groups)])]
    return order


def _is_first(values: np.ndarray) -> np.ndarray:
    is_first = np.ones(len(values), bool)
    is_first[1:] = values[1:] != values[:-1]
    return is_first
