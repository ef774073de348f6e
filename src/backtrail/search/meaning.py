"""Search by meaning: what a worker embeds, and how close each page is to a query."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from backtrail.errors import BacktrailError
from backtrail.search import models
from backtrail.search.ledger import Ledger
from backtrail.search.models import ENGLISH, MULTILINGUAL, RERANKER, Model, sentence_model
from backtrail.search.passages import passages_of
from backtrail.search.vectors import Vectors, quantise
from backtrail.store.renditions import Renditions
from backtrail.store.sql import IN_LIST, listed

QueryVectors = Mapping[Model, np.ndarray]

_CHOSEN_BY_SIGNS = 100
_NEAREST = 20
# The cosine from which a page is about the query, even without its words.
_CLOSE = {ENGLISH: 0.38, MULTILINGUAL: 0.38}
SURELY_CLOSE = 0.5
_NEARLY_AS_CLOSE = 0.75
# The multilingual model is large. It is fetched for this share of the archive's pages, but for no
# fewer than the first number, and at the latest for the second.
_WORTH_FETCHING, _FEWEST_PAGES, _PLENTY_OF_PAGES = 0.01, 10, 200
_WAITING = "FROM versions WHERE NOT is_embedded AND NOT is_bare AND (language = 'en') = ?"


@dataclass(frozen=True, slots=True)
class Passages:
    version: int
    model: Model
    texts: list[str]


@dataclass(frozen=True, slots=True)
class Embedded:
    version: int
    model: Model
    vectors: bytes


@dataclass(frozen=True, slots=True)
class Similarity:
    cosine: float
    passage: int  # the closest one


def embed(batch: Sequence[Passages]) -> list[Embedded]:
    """Embed passages, in a worker. Downloads the models if need be, or raises BacktrailError."""
    if not models.is_installed():
        raise BacktrailError("Search by meaning needs the extra: install backtrail[meaning].")
    for model in {each.model for each in batch}:
        model.download()
    if any(each.model == ENGLISH for each in batch):
        _fetch_reranker()
    return [Embedded(e.version, e.model, quantise(e.model.embed(e.texts))) for e in batch]


@cache
def _fetch_reranker() -> None:
    """Download the reranker. A failure is left for the next worker to try again."""
    with suppress(BacktrailError):
        RERANKER.download()


class Embeddings:
    """Keeps the vectors in step with the ledger's versions."""

    def __init__(self, folder: Path, ledger: Ledger, renditions: Renditions, is_on: bool) -> None:
        """While it is off, no query loads a model, but vectors still go with their pages."""
        self._is_on = is_on
        self._ledger, self._renditions = ledger, renditions
        self._stores = {model: Vectors(folder, model.name) for model in (ENGLISH, MULTILINGUAL)}
        self._is_checked = False

    def count_waiting(self) -> int:
        self._notice_losses()
        sql = f"SELECT count(*) {_WAITING}"
        return sum(self._ledger.database.value(sql, [m == ENGLISH]) for m in self._wanted_models())

    def waiting(self, limit: int) -> list[Passages]:
        """The next versions to embed, newest first.

        English comes first, since the other model takes long to download.
        """
        self._notice_losses()
        sql = f"SELECT key, id {_WAITING} ORDER BY rowid DESC LIMIT ?"
        for model in self._wanted_models():
            while rows := self._ledger.database.rows(sql, [model == ENGLISH, limit]):
                known = self._stores[model].having([row["key"] for row in rows])
                self._mark(known, embedded=True)
                if new := [row for row in rows if row["key"] not in known]:
                    return [Passages(row["key"], model, self._passages(row["id"])) for row in new]
        return []

    def store(self, batch: Iterable[Embedded]) -> None:
        """Store vectors, except those of versions that were removed meanwhile."""
        embedded = {each.version: each for each in batch}
        sql = f"SELECT key, page, language FROM versions WHERE key {IN_LIST}"
        rows = self._ledger.database.rows(sql, [listed(embedded)])
        for model, store in self._stores.items():
            if own := [
                (key, page, embedded[key].vectors)
                for key, page, language in rows
                if embedded[key].model == model == sentence_model(language)
            ]:
                store.put(own)
                self._mark([key for key, _, _ in own], embedded=True)

    def drop(self, versions: Collection[int]) -> None:
        for store in self._stores.values():
            store.drop(versions)

    def erase(self, pages: Collection[int]) -> None:
        for store in self._stores.values():
            store.erase(pages, kept=self._ledger.versions_of(pages))

    def query_vectors(self, text: str) -> QueryVectors:
        """Embed a query with each model that is here and has pages. It never downloads one."""
        vectors = {}
        for model, store in self._stores.items():
            if self._is_on and store and model.is_usable():
                with suppress(BacktrailError):  # the worker reports a damaged model
                    vectors[model] = model.embed([text])[0]
        return vectors

    def measure(self, query: QueryVectors, versions: Collection[int]) -> dict[int, Similarity]:
        """How close each version that has vectors is to the query."""
        measured = {}
        for model, vector in query.items():
            known = self._stores[model].having(versions)
            for version, vectors in self._stores[model].get(known).items():
                cosines, total = (vectors @ vector).tolist(), vectors.sum(axis=0)
                # The best passage answers a query for a detail; the start and the whole, a gist.
                whole = sum(cosines) / float(total @ total) ** 0.5
                best = max(cosines)
                measured[version] = Similarity(
                    (best + max(cosines[:2]) + whole) / 3, cosines.index(best)
                )
            if unread := known - measured.keys():
                self._mark(unread - self._stores[model].having(unread), embedded=False)
        return measured

    def neighbours(self, query: QueryVectors) -> dict[int, float]:
        """The versions in the whole archive that are about the query, and their cosines."""
        close: dict[int, float] = {}
        for model, vector in query.items():
            likely = self._stores[model].nearest(vector, _CHOSEN_BY_SIGNS)
            measured = self.measure({model: vector}, likely)
            close |= {key: m.cosine for key, m in measured.items() if m.cosine >= _CLOSE[model]}
        nearest = sorted(close, key=lambda key: (-close[key], key))[:_NEAREST]
        return {k: close[k] for k in nearest if close[k] >= _NEARLY_AS_CLOSE * close[nearest[0]]}

    def _wanted_models(self) -> list[Model]:
        """The models to use. The multilingual one waits until enough pages need it."""
        share = int(sum(self._ledger.sizes().values()) * _WORTH_FETCHING)
        enough = min(max(share, _FEWEST_PAGES), _PLENTY_OF_PAGES)
        sql = f"SELECT count(*) FROM (SELECT DISTINCT page {_WAITING} LIMIT ?)"
        if MULTILINGUAL.is_downloaded() or self._ledger.database.value(sql, [0, enough]) == enough:
            return [ENGLISH, MULTILINGUAL]
        return [ENGLISH]

    def _passages(self, version: str) -> list[str]:
        rendition = self._renditions.get(version)
        return passages_of(rendition) if rendition else []

    def _notice_losses(self) -> None:
        """If files of vectors were lost, mark every version to be looked up in what is left."""
        if not self._is_checked:
            self._is_checked, database = True, self._ledger.database
            stored = sum(map(len, self._stores.values()))
            if stored < database.value("SELECT count(*) FROM versions WHERE is_embedded"):
                database.execute("UPDATE versions SET is_embedded = 0")

    def _mark(self, versions: Collection[int], *, embedded: bool) -> None:
        if versions:
            sql = f"UPDATE versions SET is_embedded = ? WHERE key {IN_LIST}"
            self._ledger.database.execute(sql, [embedded, listed(versions)])
