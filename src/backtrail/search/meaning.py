"""Search by meaning: what a worker embeds, and how close each page is to a query."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from backtrail.errors import BacktrailError
from backtrail.search import model
from backtrail.search.snapshot import Scope, Snapshot
from backtrail.search.vectors import Vectors, quantise

LANGUAGE = "en"  # the only one that the model knows
_PASSAGES_BY_SIGNS = 150
_NEAREST = 20


@dataclass(frozen=True, slots=True)
class Passages:
    number: int
    version: str
    texts: list[str]


@dataclass(frozen=True, slots=True)
class Embedded:
    number: int
    version: str
    vectors: bytes


@dataclass(frozen=True, slots=True)
class Measured:
    cosine: float
    passage: int  # the closest one


def embed(batch: Sequence[Passages]) -> list[Embedded]:
    """For a worker. Downloads the model if need be; BacktrailError if it cannot be had."""
    if not model.is_installed():
        raise BacktrailError("Search by meaning needs the extra: install backtrail[meaning].")
    model.download()
    return [
        Embedded(each.number, each.version, quantise(_model().embed(each.texts))) for each in batch
    ]


def query_vector(text: str) -> np.ndarray | None:
    """None if the model is not here. A query never downloads it."""
    if not (model.is_downloaded() and model.is_installed()):
        return None
    try:
        return np.asarray(_model().embed([text])[0])
    except BacktrailError:
        return None  # the worker reports a damaged model


class Closeness:
    def __init__(
        self, vector: np.ndarray, vectors: Vectors, snapshot: Snapshot, scope: Scope
    ) -> None:
        self._vector, self._vectors, self._snapshot = vector, vectors, snapshot
        self._measured: dict[int, Measured] = {}
        numbers, distances = vectors.distances(vector)
        rows = snapshot.rows_of(numbers)
        is_allowed = np.append(scope.is_allowed, False)[rows]
        within = np.bincount(distances[is_allowed]).cumsum().searchsorted(_PASSAGES_BY_SIGNS)
        measured = self.measure(np.unique(rows[is_allowed & (distances <= within)]).tolist())
        ties = snapshot.versions["tie"]
        nearest = sorted(
            measured, key=lambda row: (-measured[row].cosine, -scope.seen[row], ties[row])
        )
        self.nearest = np.array(nearest[:_NEAREST], np.int64)

    def measure(self, rows: list[int]) -> dict[int, Measured]:
        """Those of `rows` that have vectors."""
        numbers = self._snapshot.versions["number"]
        new = {int(numbers[row]): row for row in rows if row not in self._measured}
        for number, vectors in self._vectors.get(new).items():
            cosines = vectors @ self._vector
            # The best passage answers a query for a detail; the opening and the whole, for a gist.
            whole = cosines.sum() / np.linalg.norm(vectors.sum(axis=0))
            cosine = float(cosines.max() + cosines[0] + whole) / 3
            self._measured[new[number]] = Measured(cosine, int(cosines.argmax()))
        return {row: self._measured[row] for row in rows if row in self._measured}


_model = cache(model.SentenceModel)
