"""The ledger's numbers as arrays, for filtering, folding and counting all matches at once."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from backtrail.page.languages import LANGUAGES
from backtrail.search.ledger import Ledger
from backtrail.search.regrouping import State
from backtrail.search.series import MAX_PARTS
from backtrail.store.sql import IN_LIST, listed

_VERSION = np.dtype(
    [(name, "i8") for name in ("number", "page", "site", "tie", "series")]
    + [("language", "u1"), ("is_portal", "?"), ("continues", "?"), ("is_bare", "?")],
    align=True,
)
_VISIT = np.dtype(
    [("number", "i8"), ("page", "i8"), ("time", "i8"), ("key", "i8"), ("weight", "f8")]
)
_HOLD = np.dtype([("number", "i8"), ("page", "i8"), ("piece", "i8")])
_SOURCES = (
    (_VERSION, "versions WHERE EXISTS (SELECT 1 FROM visits WHERE version = versions.id)"),
    (
        _VISIT,
        "(SELECT number, page, time, key, coalesce(weight, 1) AS weight FROM versions "
        "JOIN visits ON version = versions.id OR attached = versions.id "
        "LEFT JOIN weights ON visit = visits.id) WHERE 1",
    ),
    (
        _HOLD,
        "(SELECT value AS number, page, pieces.id AS piece, state "
        f"FROM pieces, json_each(holders)) WHERE +state = {State.INDEXED}",
    ),
)
NEVER = np.iinfo(np.int64).min
ALWAYS = (NEVER + 1, -NEVER - 1)


@dataclass(frozen=True, slots=True)
class Scope:
    """What a query's filters leave of each version."""

    is_allowed: np.ndarray
    seen: np.ndarray  # its last visit in the time range
    weights: np.ndarray  # of its page's best visit in the time range


class Snapshot:
    """Never changes. Elsewhere a *row* is an index into `versions`."""

    def __init__(self, versions: np.ndarray, visits: np.ndarray, holds: np.ndarray) -> None:
        """Each table is sorted by version number."""
        self.versions, self.visits = versions, visits
        self._row_by_number = np.full(versions["number"].max(initial=0) + 2, -1, np.int32)
        self._row_by_number[versions["number"]] = np.arange(len(versions))
        self._holds = holds.compress(self.rows_of(holds["number"]) >= 0)
        self.visit_rows = self.rows_of(visits["number"])
        self._hold_rows = self.rows_of(self._holds["number"])
        self._hold_pieces = self._holds["piece"].astype(np.int32)

    @classmethod
    def load(cls, ledger: Ledger) -> "Snapshot":
        return cls(*(_by_number(table) for table in _read(ledger, "", [])))

    def refreshed(self, ledger: Ledger, pages: Collection[int]) -> "Snapshot":
        fresh = _read(ledger, f"AND page {IN_LIST}", [listed(pages)])
        kept = (
            table.compress(~np.isin(table["page"], list(pages)))
            for table in (self.versions, self.visits, self._holds)
        )
        return Snapshot(*(_by_number(np.concatenate(t)) for t in zip(kept, fresh, strict=True)))

    def rows_of(self, numbers: np.ndarray) -> np.ndarray:
        """The rows of these versions; -1 for one that is gone."""
        return self._row_by_number.take(numbers, mode="clip")

    def scope(self, passes: np.ndarray, is_within: np.ndarray) -> Scope:
        """`passes` has a truth value for each version, and `is_within` for each visit."""
        seen, weights = self._of_visits(is_within)
        return Scope(passes & (seen != NEVER), seen, weights)

    def holders(self, pieces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row that holds one of `pieces`, in order, and which one that is."""
        position = np.full(max(pieces.max(initial=0), self._hold_pieces.max(initial=0)) + 1, -1)
        position[pieces] = np.arange(len(pieces))
        which = position[self._hold_pieces]
        held = np.flatnonzero(which >= 0)
        return self._hold_rows[held], which[held]

    def pieces_of(self, row: int) -> list[int]:
        start, end = self._hold_rows.searchsorted(np.array([row, row + 1], np.int32))
        return list(self._hold_pieces[start:end].tolist())

    def _of_visits(self, is_within: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        seen = np.full(len(self.versions), NEVER)
        np.maximum.at(seen, self.visit_rows, np.where(is_within, self.visits["time"], NEVER))
        weights = np.zeros(len(self.versions))
        np.maximum.at(weights, self._pages[self.visit_rows], is_within * self.visits["weight"])
        return seen, weights[self._pages]

    @cached_property
    def _pages(self) -> np.ndarray:
        """For each version, a small number that stands for its page."""
        return np.unique(self.versions["page"], return_inverse=True)[1]

    @cached_property
    def piece_counts(self) -> dict[str, int]:
        """By language, for the languages that the archive has."""
        language = np.full(self._hold_pieces.max(initial=0) + 1, len(LANGUAGES))
        language[self._hold_pieces] = self.versions["language"][self._hold_rows]
        counts = np.bincount(language).tolist()
        return {name: count for name, count in zip(LANGUAGES, counts, strict=False) if count}

    @cached_property
    def documents(self) -> np.ndarray:
        """For each version, what its result stands for: its page, or the article it is part of."""
        pages, series = self.versions["page"], self.versions["series"]
        parts = np.flatnonzero(np.isin(series, series[self.versions["continues"]]))
        parts = parts[~self.versions["is_portal"][parts]]
        # A page belongs to one article, even if its title changed between versions.
        page_of, article_of = np.unique([pages[parts], series[parts]], axis=1)
        articles, sizes = np.unique(article_of, return_counts=True)
        is_part = np.isin(article_of, articles[(sizes > 1) & (sizes <= MAX_PARTS)])
        page_of, article_of = page_of[is_part], article_of[is_part]
        documents = pages.copy()
        folded = np.isin(pages, page_of)
        documents[folded] = article_of[page_of.searchsorted(pages[folded])]
        return documents


def _read(ledger: Ledger, condition: str, parameters: list[str]) -> list[np.ndarray]:
    tables = []
    for layout, source in _SOURCES:
        sql = f"SELECT {', '.join(layout.names or ())} FROM {source} {condition}"
        tables.append(np.fromiter(map(tuple, ledger.database.rows(sql, parameters)), layout))
    return tables


def _by_number(table: np.ndarray) -> np.ndarray:
    return table.take(np.argsort(table["number"], kind="stable"))
