"""The versions that match a query, folded into one document for each page or article."""

from dataclasses import dataclass

import numpy as np

from backtrail.search.backend import Backend
from backtrail.search.block_groups import LEVEL_STRENGTHS
from backtrail.search.query_terms import Needs, by_need
from backtrail.search.snapshot import Scope, Snapshot


@dataclass(frozen=True, slots=True)
class Candidates:
    """Documents, numbered in the order of their hashes. Most arrays have one value for each."""

    hashes: np.ndarray
    coverage: np.ndarray  # the share of the query that it has
    rough_score: np.ndarray
    parts: np.ndarray  # the chosen row of each page, document by document
    starts: np.ndarray  # where each document begins in `parts`, and where the last ends
    matching: np.ndarray  # all rows that match as well as their page's chosen one

    @property
    def leaders(self) -> np.ndarray:
        """The row of each document's best part."""
        return np.asarray(self.parts[self.starts[:-1]])

    def parts_of(self, document: int) -> list[int]:
        return list(self.parts[self.starts[document] : self.starts[document + 1]].tolist())


def find_candidates(
    snapshot: Snapshot, backend: Backend, needs: Needs, scope: Scope, regardless: np.ndarray
) -> Candidates:
    """The versions in scope that have a selective term, and the rows `regardless`."""
    pieces, piece_levels = np.zeros(0, np.int64), np.zeros((0, 0), np.int64)
    if needs.terms:
        pieces, piece_levels = backend.levels(needs.terms, needs.selective)
    holders, which = snapshot.holders(pieces)
    is_allowed = scope.is_allowed[holders]
    holders, which = holders[is_allowed], which[is_allowed]
    is_candidate = np.zeros(len(snapshot.versions), bool)
    is_candidate[holders] = is_candidate[regardless] = True
    rows = np.flatnonzero(is_candidate)
    columns = is_candidate.cumsum()[holders] - 1
    levels = np.zeros((len(needs.terms), len(rows)), piece_levels.dtype)
    for term, row_levels in enumerate(levels):
        np.maximum.at(row_levels, columns, piece_levels[which, term])
    present, strengths = (by_need(x, needs.weights) for x in (levels > 0, LEVEL_STRENGTHS[levels]))
    return _fold(snapshot, rows, scope.seen[rows], present, strengths)


def _fold(
    snapshot: Snapshot,
    rows: np.ndarray,
    seen: np.ndarray,
    present: np.ndarray,
    strengths: np.ndarray,
) -> Candidates:
    """`present` and `strengths` are tables of needs by `rows`."""
    pages, is_bare, ties = (snapshot.versions[name][rows] for name in ("page", "is_bare", "tie"))
    documents, coverage = snapshot.documents[rows], present.sum(axis=0)
    # Of a page's versions that have the most of the query, the newest with a body.
    order = _grouped(pages, -coverage, is_bare, -seen, ties)
    is_first = _is_first(pages[order])
    chosen = order[is_first]
    matching = order[coverage[order] == coverage[chosen][is_first.cumsum() - 1]]
    chosen = chosen[_grouped(documents[chosen], -coverage[chosen], -seen[chosen], pages[chosen])]
    starts = np.flatnonzero(_is_first(documents[chosen]))

    def over_parts(table: np.ndarray) -> np.ndarray:
        if len(starts) == len(chosen):  # no article in several parts, as is usual
            return np.asarray(table.sum(axis=0)[chosen])
        return np.asarray(np.maximum.reduceat(table[:, chosen], starts, axis=1).sum(axis=0))

    return Candidates(
        hashes=documents[chosen[starts]],
        coverage=over_parts(present),
        rough_score=over_parts(strengths),
        parts=rows[chosen],
        starts=np.append(starts, len(chosen)),
        matching=rows[matching],
    )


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
