"""The back end itself. It reaches for the cluster only when it has to, so a home always opens."""

import base64
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from backtrail.errors import UnavailableError
from backtrail.search.backend import Entry, Field
from backtrail.search.levels import TERMS_PER_QUERY
from backtrail.search.opensearch import bulk
from backtrail.search.opensearch.connection import BusyError, Connection
from backtrail.search.opensearch.expunging import Expunger
from backtrail.search.opensearch.questions import (
    Count,
    Levels,
    Matching,
    Question,
    RareCounts,
    WordsFrom,
    ask,
)
from backtrail.search.opensearch.record import IndexRecord
from backtrail.store.config import Cluster

T = TypeVar("T")


class OpenSearchBackend:
    def __init__(self, index_record: IndexRecord, cluster: Cluster | None) -> None:
        """Without a `cluster`, the user has taken it out of the settings: nothing goes there."""
        self._index_record, self._cluster = index_record, cluster
        self._connection: Connection | None = None
        self._connecting = threading.Lock()
        self._expunger = Expunger(index_record.alias)
        self._is_written = False
        self._is_stale = True  # the last process may have ended between a write and its publishing
        self._known: dict[Question[Any], Any] = {}
        self._unanswered: set[Question[Any]] | None = None  # only while gathering

    def write(self, added: Sequence[Entry], deleted: Collection[int]) -> None:
        connection = self._connect()
        if not (added or deleted):
            ask(
                connection, self._index_record.alias, [Count("words", "a")]
            )  # to tell whether it could
        elif refused := bulk.write(connection, self._index_record.alias, added, deleted):
            self._index_record.refused += refused
            self._index_record.save()
        self._is_written = True

    def publish(self) -> None:
        if self._is_written:
            self._is_written, self._is_stale = False, True
            with suppress(UnavailableError):  # the next reading tries again
                self._refreshed()

    def expunge(self, deleted: Collection[int]) -> bool:
        return not deleted or self._expunger.expunge(self._refreshed(), deleted)

    def compact(self) -> None:
        """A cluster merges its segments of itself."""

    def gather(self, read: Callable[[], T]) -> T:
        """Rehearse `read` on stand-ins and ask all its questions at once, until none is new."""
        try:
            while True:
                self._unanswered = set()
                result = read()
                if not self._unanswered:
                    return result
                questions = list(self._unanswered)
                self._known.update(zip(questions, self._ask(questions), strict=True))
        finally:
            self._known, self._unanswered = {}, None

    def counts(self, field: Field, tokens: Sequence[str]) -> list[int]:
        if field == "words" and len(tokens) > 1:  # possible spellings, of which few exist
            return list(self._answers([RareCounts(tuple(tokens))])[0])
        return self._answers([Count(field, token) for token in tokens])

    def words_from(self, prefix: str) -> dict[str, int]:
        return dict(self._answers([WordsFrom(prefix)])[0])

    def matching(self, field: Field, phrase: Sequence[str]) -> np.ndarray:
        return self._answers([Matching(field, tuple(phrase))])[0]

    def levels(self, terms: Sequence[str], any_of: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        starts = range(0, len(terms), TERMS_PER_QUERY)
        batches = (tuple(terms[start : start + TERMS_PER_QUERY]) for start in starts)
        answers = self._answers([Levels(batch, tuple(any_of)) for batch in batches])
        # A replica that has just recovered may show entries that are not published yet.
        ids = answers[0][0]
        for found, _ in answers[1:]:
            ids = np.intersect1d(ids, found, assume_unique=True)
        return ids, np.hstack([levels[found.searchsorted(ids)] for found, levels in answers])

    def layouts(self, ids: Collection[int]) -> dict[int, bytes]:
        if not ids:
            return {}
        connection = self._refreshed()
        path = f"/{self._index_record.alias}/_mget?stored_fields=layout&realtime=false"
        layouts = {}
        for found in connection.request("POST", path, {"ids": list(ids)})["docs"]:
            if "error" in found:
                raise connection.refusal(503, found["error"])
            if found["found"]:
                layouts[int(found["_id"])] = base64.b64decode(found["fields"]["layout"][0])
        return layouts

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _answers(self, questions: Sequence[Question[T]]) -> list[T]:
        if self._unanswered is None:
            return self._ask(questions)
        self._unanswered.update(each for each in questions if each not in self._known)
        return [self._known.get(each, each.stand_in) for each in questions]

    def _ask(self, questions: Sequence[Question[T]]) -> list[T]:
        return ask(self._refreshed(), self._index_record.alias, questions) if questions else []

    def _refreshed(self) -> Connection:
        connection = self._connect()
        if self._is_stale:
            if connection.request("POST", f"/{self._index_record.alias}/_refresh")["_shards"][
                "failed"
            ]:
                raise BusyError(f"A part of the index on {connection.cluster} is out of reach.")
            self._is_stale = False
        return connection

    def _connect(self) -> Connection:
        if self._cluster is None:
            raise UnavailableError(
                f"The index is on {self._index_record.cluster}, which config.toml no longer names. "
                "Run `backtrail index --rebuild` to move it here."
            )
        with self._connecting:
            self._connection = self._connection or Connection(self._cluster)
            self._index_record.claim(self._connection)
        return self._connection
