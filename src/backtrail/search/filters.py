"""What a query requires of a version, as opposed to what it hopes for."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from backtrail.page.words import has_unspaced, term_of
from backtrail.search.backend import Backend, Field
from backtrail.search.ledger import Ledger
from backtrail.search.query import Phrase, Query, Site
from backtrail.search.snapshot import ALWAYS, Snapshot
from backtrail.store.sql import to_micros


def time_range(query: Query, since: datetime | None, until: datetime | None) -> tuple[int, int]:
    """The overlap of all the limits, in microseconds, both ends included."""
    return (
        max((to_micros(time) for time in (*query.since, since) if time), default=ALWAYS[0]),
        min((to_micros(time) for time in (*query.until, until) if time), default=ALWAYS[1]),
    )


class Filters:
    """Its methods return a truth value for each of the snapshot's versions."""

    def __init__(self, snapshot: Snapshot, backend: Backend, ledger: Ledger) -> None:
        self._snapshot, self._backend, self._ledger = snapshot, backend, ledger

    def passing(self, query: Query) -> np.ndarray:
        passes = np.ones(len(self._snapshot.versions), bool)
        if wanted := [site for site in query.sites if not site.is_excluded]:
            passes &= self._on(wanted)
        passes &= ~self._on([site for site in query.sites if site.is_excluded])
        for phrase in dict.fromkeys(query.phrases):
            passes &= self._having_any_form(phrase) != phrase.is_excluded
        return passes

    def visits(
        self, times: tuple[int, int], labels: Sequence[str], excluded: Sequence[str]
    ) -> np.ndarray:
        """Unlike the others, a truth value for each of the snapshot's visits."""
        visits = self._snapshot.visits
        passes = (visits["time"] >= times[0]) & (visits["time"] <= times[1])
        for label in labels:
            passes &= np.isin(visits["key"], self._ledger.keys_labelled(label))
        for label in excluded:
            passes &= ~np.isin(visits["key"], self._ledger.keys_labelled(label))
        return np.asarray(passes)

    def having(self, field: Field, tokens: Sequence[str]) -> np.ndarray:
        return self._among(self._snapshot.holders(self._backend.matching(field, tokens))[0])

    def _having_any_form(self, phrase: Phrase) -> np.ndarray:
        has = self.having(phrase.field, phrase.words)
        if len(phrase.words) == 1 and not phrase.is_quoted and not has_unspaced(phrase.words[0]):
            field: Field = "title" if phrase.field == "title" else "terms"
            for language in self._snapshot.piece_counts:
                has |= self.having(field, [term_of(phrase.words[0], language)])
        return has

    def _on(self, sites: list[Site]) -> np.ndarray:
        numbers = [n for site in sites for n in self._ledger.versions_at(site.host, site.path)]
        rows = self._snapshot.rows_of(np.array(numbers, np.int64))
        return self._among(rows[rows >= 0])

    def _among(self, rows: np.ndarray) -> np.ndarray:
        is_among = np.zeros(len(self._snapshot.versions), bool)
        is_among[rows] = True
        return is_among
