"""The OpenSearch back end. It connects only when it has to, so a home always opens."""

import base64
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from backtrail.errors import UnavailableError
from backtrail.search.backend import Entry, Facet, Hit, Weights
from backtrail.search.conditions import Condition, NumberField, TextField
from backtrail.search.opensearch import bulk
from backtrail.search.opensearch.connection import BusyError, Connection
from backtrail.search.opensearch.expunging import Expunger
from backtrail.search.opensearch.questions import (
    Count,
    CountBy,
    Frequency,
    Question,
    RareFrequencies,
    Reaches,
    Top,
    WordsFrom,
    ask,
)
from backtrail.search.opensearch.record import IndexRecord
from backtrail.store.config import Cluster

T = TypeVar("T")


class OpenSearchBackend:
    def __init__(self, record: IndexRecord, cluster: Cluster | None) -> None:
        """Without a `cluster`, the user has taken it out of the settings: nothing goes there."""
        self._record, self._cluster = record, cluster
        self._alias = record.alias
        self._connection: Connection | None = None
        self._connecting = threading.Lock()
        self._expunger = Expunger(record.alias)
        self._is_written = False
        self._is_stale = True  # the last process may have ended between a write and its publishing
        self._known: dict[Question[Any], Any] = {}
        self._unanswered: set[Question[Any]] | None = None  # only while gathering

    def write(self, added: Sequence[Entry], deleted: Collection[int]) -> None:
        connection = self._connect()
        if not (added or deleted):
            ask(connection, self._alias, [Frequency("words", "a")])  # to tell whether it could
        elif refused := bulk.write(connection, self._alias, added, deleted):
            self._record.refused += refused
            self._record.save()
        self._is_written = True

    def publish(self) -> None:
        if self._is_written:
            self._is_written, self._is_stale = False, True
            with suppress(UnavailableError):  # the next reading tries again
                self._refreshed()

    def expunge(self, deleted: Collection[int]) -> bool:
        return not deleted or self._expunger.expunge(self._refreshed(), deleted)

    def compact(self) -> None:
        """Do nothing: a cluster merges its own segments."""

    def gather(self, read: Callable[[], T]) -> T:
        """Run `read` on placeholders and ask all its questions at once, until none is new."""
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

    def frequencies(self, field: TextField, tokens: Sequence[str]) -> list[int]:
        if field == "words" and len(tokens) > 1:  # possible spellings, of which few exist
            return list(self._answers([RareFrequencies(tuple(tokens))])[0])
        return self._answers([Frequency(field, token) for token in tokens])

    def words_from(self, prefix: str) -> dict[str, int]:
        return dict(self._answers([WordsFrom(prefix)])[0])

    def count(self, condition: Condition) -> int:
        return self._answers([Count(condition)])[0]

    def count_by(self, condition: Condition, facet: Facet, limit: int) -> dict[str, int]:
        return dict(self._answers([CountBy(condition, facet, limit)])[0])

    def best(self, condition: Condition, weights: Weights, limit: int) -> list[Hit]:
        return self._answers([Top(condition, limit, weights=weights, by_frequency=True)])[0]

    def coverage(self, ids: Collection[int], condition: Condition, weights: Weights) -> list[Hit]:
        among = tuple(sorted(ids))
        return self._answers([Top(condition, len(among), weights=weights, among=among)])[0]

    def reaches(self, weights: Weights, least: float) -> bool:
        return self._answers([Reaches(weights, least)])[0]

    def highest(self, condition: Condition, field: NumberField, limit: int) -> list[Hit]:
        return self._answers([Top(condition, limit, field)])[0]

    def positions(self, ids: Collection[int]) -> dict[int, bytes]:
        if not ids:
            return {}
        connection = self._refreshed()
        path = f"/{self._alias}/_mget?stored_fields=positions&realtime=false"
        positions = {}
        for found in connection.request("POST", path, {"ids": list(ids)})["docs"]:
            if "error" in found:
                raise connection.refusal(503, found["error"])
            if found["found"]:
                positions[int(found["_id"])] = base64.b64decode(found["fields"]["positions"][0])
        return positions

    def release_memory(self) -> None:
        """Do nothing: a cluster manages its own memory."""

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _answers(self, questions: Sequence[Question[T]]) -> list[T]:
        if self._unanswered is None:
            return self._ask(questions)
        self._unanswered.update(each for each in questions if each not in self._known)
        return [self._known.get(each, each.placeholder) for each in questions]

    def _ask(self, questions: Sequence[Question[T]]) -> list[T]:
        return ask(self._refreshed(), self._alias, questions) if questions else []

    def _refreshed(self) -> Connection:
        connection = self._connect()
        if self._is_stale:
            if connection.request("POST", f"/{self._alias}/_refresh")["_shards"]["failed"]:
                raise BusyError(f"A part of the index on {connection.cluster} is out of reach.")
            self._is_stale = False
        return connection

    def _connect(self) -> Connection:
        if self._cluster is None:
            raise UnavailableError(
                f"The index is on {self._record.cluster}, which config.toml no longer names. "
                "Run `backtrail index --rebuild` to move it here."
            )
        with self._connecting:
            self._connection = self._connection or Connection(self._cluster)
            self._record.claim(self._connection)
        return self._connection
