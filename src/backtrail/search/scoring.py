"""Scoring the candidates from their terms in order: whole page, best blocks, title, proximity."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from backtrail.page.subwords import MARK
from backtrail.search.positions import Positions
from backtrail.search.query_terms import QueryTerms, by_query_term
from backtrail.search.sections import FULL_WEIGHT, REPEATS, Kind

K1, B = 1.2, 0.75  # BM25's usual constants
PAGE_LENGTH = 750  # a fixed "average", so that a page's score does not depend on its neighbours
WINDOW = 200  # CombPS cuts a longer block into windows of this many words, overlapping by half
_STEP = WINDOW // 2
_NEAR = 20  # a word this far from another counts half as close
_SHORTEST_TITLE = 4  # one word is too little to recognise a title by
_SHARES = {"page": 1.0, "window": 0.2, "proximity": 0.7, "title": 0.4}


@dataclass(frozen=True, slots=True)
class MatchLocation:
    """Where a candidate matches best."""

    part: int  # which of the candidate's entries
    checksum: int  # of the section
    size: int  # of its text
    fraction: float  # how far into the section


@dataclass(frozen=True, slots=True)
class Scored:
    score: float
    location: MatchLocation | None  # None if only the title or address matches


def score(candidates: Sequence[Sequence[bytes]], query: QueryTerms) -> list[Scored]:
    """Score candidates, each given as its entries' positions: an article has one for each part."""
    if not any(candidates):
        return [Scored(0.0, None)] * len(candidates)
    hits = _Hits(candidates, query)
    window, proximity = hits.window_scores(), hits.proximities()
    signals = {
        "page": hits.page_scores(),
        "window": hits.best(window),
        "title": hits.title_shares(),
        "proximity": hits.best(proximity),
    }
    total = sum(_SHARES[name] * signal for name, signal in signals.items()) / sum(_SHARES.values())
    # Rounded, because the order of a sum may differ between two builds of the same index.
    locations = hits.best_locations((window + proximity).round(9))
    return [
        Scored(points, locations.get(i)) for i, points in enumerate(np.round(total, 9).tolist())
    ]


class _Hits:
    """Every occurrence of a query term in the candidates, as parallel arrays."""

    def __init__(self, candidates: Sequence[Sequence[bytes]], query: QueryTerms) -> None:
        self._weights, self._size = query.weights, len(candidates)
        self._is_whole = np.array([MARK not in term for term in query.terms])
        positions = Positions([part for candidate in candidates for part in candidate])
        self._sections, sizes = positions.sections, positions.section_counts
        self._owners = np.repeat([i for i, c in enumerate(candidates) for _ in c], sizes)
        self._parts = np.repeat([i for c in candidates for i in range(len(c))], sizes)
        self._lengths = self._sections["length"].astype(np.int64)
        self._words = self._lengths - self._sections["subwords"]

        self._position, self._term = positions.find(query.terms)
        ends = np.cumsum(self._lengths)
        self._section = ends.searchsorted(self._position, side="right")
        self._offset = self._position - (ends - self._lengths)[self._section]
        self._owner = self._owners[self._section]
        self._weight = self._sections["weight"][self._section] / FULL_WEIGHT
        self._kind = self._sections["kind"][self._section]

    def page_scores(self) -> np.ndarray:
        """BM25 of the whole page, with its title and address."""
        weighted = self._words * self._sections["weight"] / FULL_WEIGHT
        lengths = np.bincount(self._owners, weighted, self._size)
        each = self._weight * np.take(REPEATS, self._kind)
        counts = self._counts(self._owner, self._term, self._size, each)
        return self._worth(_saturation(counts, lengths / PAGE_LENGTH))

    def title_shares(self) -> np.ndarray:
        """How much of each title the query says."""
        is_title = self._sections["kind"] == Kind.TITLE
        lengths = np.bincount(self._owners, self._words * is_title, self._size)
        counts = self._counts(self._owner, self._term, self._size, self._kind == Kind.TITLE)
        return np.asarray(
            (counts[self._is_whole] > 0).sum(axis=0) / np.maximum(lengths, _SHORTEST_TITLE)
        )

    def window_scores(self) -> np.ndarray:
        """For each hit, the BM25 score of the better of the two windows that it is in."""
        last = np.maximum((self._lengths - 1) // _STEP - 1, 0)
        first_id = (np.cumsum(last + 1) - last - 1)[self._section]
        step = self._offset // _STEP
        later, earlier = np.minimum(step, last[self._section]), np.maximum(step - 1, 0)
        ids = np.concatenate([first_id + later, first_id + earlier])
        windows, where = np.unique(ids, return_inverse=True)
        once = np.concatenate([np.ones(len(step)), earlier != later])
        counts = self._counts(where, np.tile(self._term, 2), len(windows), once)
        # No reward for being short: a lone heading is no better than the paragraph under it.
        scores = self._worth(_saturation(counts, 1.0))[where].reshape(2, -1)
        return np.asarray(scores.max(axis=0) * self._weight)

    def proximities(self) -> np.ndarray:
        """For each hit, the share of the query that is close to it."""
        total = np.zeros(len(self._position))
        for weights in self._weights.T:
            worth = weights[self._term]
            if not len(meeting := np.flatnonzero(worth)):
                continue
            following = np.cumsum(worth > 0)
            sides = meeting.take([following - 1, following], mode="clip")
            closeness = 1 / (1 + np.abs(self._position[sides] - self._position) / _NEAR)
            total += (worth[sides] * closeness * (self._section[sides] == self._section)).max(
                axis=0
            )
        return np.asarray(total * self._weight)

    def best(self, values: np.ndarray) -> np.ndarray:
        best = np.zeros(self._size)
        np.maximum.at(best, self._owner, values)
        return best

    def best_locations(self, values: np.ndarray) -> dict[int, MatchLocation]:
        in_text = self._kind == Kind.TEXT
        values = values * in_text
        tied = np.flatnonzero((values == self.best(values)[self._owner]) & in_text)
        sections = self._sections[self._section[tied]]
        # Among equals the longest block says the most.
        order = np.lexsort((self._offset[tied], sections["checksum"], -sections["length"]))
        owners, firsts = np.unique(self._owner[tied[order]], return_index=True)
        hits, sections = tied[order[firsts]], sections[order[firsts]]
        parts, fractions = (
            self._parts[self._section[hits]],
            self._offset[hits] / sections["length"],
        )
        columns = (owners, parts, sections["checksum"], sections["size"], fractions)
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return {owner: MatchLocation(*location) for owner, *location in rows}

    def _counts(self, at: np.ndarray, term: np.ndarray, size: int, each: np.ndarray) -> np.ndarray:
        """The weighted number of hits, in a table of terms by places."""
        return np.bincount(term * size + at, each, len(self._weights) * size).reshape(
            len(self._weights), size
        )

    def _worth(self, strengths: np.ndarray) -> np.ndarray:
        return np.asarray(by_query_term(strengths, self._weights).sum(axis=0))


def _saturation(count: np.ndarray, relative_length: np.ndarray | float) -> np.ndarray:
    """BM25's term frequency, scaled to stay below 1."""
    return np.asarray(count / (count + K1 * (1 - B + B * relative_length)))
