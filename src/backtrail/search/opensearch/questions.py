"""What is asked of the cluster. Any number of questions go in one request."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Protocol, TypeVar

import numpy as np

from backtrail.search.backend import Field
from backtrail.search.levels import LEVEL_FIELDS, SCORE_BITS, level_score, levels_in
from backtrail.search.opensearch.connection import BusyError, Connection
from backtrail.search.opensearch.schema import vocabulary_field

T = TypeVar("T", covariant=True)
Json = dict[str, Any]

_MAX_WORDS = 10_000  # of more with one prefix, the commonest
# Ranking wants every hit, and a search gives 10,000 at most. This gives all, as one number each.
_EVERY_HIT = {
    "scripted_metric": {
        "init_script": "state.hits = []",
        "map_script": f"state.hits.add(doc.id.value << {SCORE_BITS} | (long) _score)",
        "combine_script": "state.hits",
        "reduce_script": "states",
    }
}


class Question(Protocol[T]):
    @property
    def stand_in(self) -> T:
        """An answer to go on with while the real one is not known."""

    def search(self) -> Json: ...

    def answer(self, reply: Json) -> T: ...


@dataclass(frozen=True, slots=True)
class Count:
    field: Field
    token: str

    @property
    def stand_in(self) -> int:
        # A word that seemed rare would raise costly questions about its spelling.
        return 2**31 if self.field == "words" else 1

    def search(self) -> Json:
        return {"query": {"term": {self.field: self.token}}, "track_total_hits": True}

    def answer(self, reply: Json) -> int:
        return int(reply["hits"]["total"]["value"])


@dataclass(frozen=True, slots=True)
class RareCounts:
    """One search for many words. It visits each entry with any of them, which a Count does not."""

    words: tuple[str, ...]

    @property
    def stand_in(self) -> list[int]:
        return [0] * len(self.words)

    def search(self) -> Json:
        each = {"filters": {"filters": [{"term": {"words": word}} for word in self.words]}}
        return {"query": {"terms": {"words": self.words}}, "aggs": {"found": each}}

    def answer(self, reply: Json) -> list[int]:
        return [bucket["doc_count"] for bucket in reply["aggregations"]["found"]["buckets"]]


@dataclass(frozen=True, slots=True)
class WordsFrom:
    prefix: str

    @property
    def stand_in(self) -> dict[str, int]:
        return {}

    def search(self) -> Json:
        field = vocabulary_field(self.prefix)
        # Not `.*`, for which OpenSearch 2.19 has a shortcut that fails at the end of the alphabet.
        words = {"field": field, "include": f'"{self.prefix}"[^ ]*', "size": _MAX_WORDS}
        return {"query": {"prefix": {"words": self.prefix}}, "aggs": {"found": {"terms": words}}}

    def answer(self, reply: Json) -> dict[str, int]:
        buckets = reply["aggregations"]["found"]["buckets"]
        return {bucket["key"]: bucket["doc_count"] for bucket in buckets}


@dataclass(frozen=True, slots=True)
class Matching:
    field: Field
    phrase: tuple[str, ...]

    @property
    def stand_in(self) -> np.ndarray:
        return np.zeros(0, np.int64)

    def search(self) -> Json:
        phrase = {"match_phrase": {self.field: " ".join(self.phrase)}}
        return {"query": {"bool": {"filter": phrase}}, "aggs": {"found": _EVERY_HIT}}

    def answer(self, reply: Json) -> np.ndarray:
        return np.asarray(_hits(reply) >> SCORE_BITS)


@dataclass(frozen=True, slots=True)
class Levels:
    terms: tuple[str, ...]
    any_of: tuple[str, ...]

    @property
    def stand_in(self) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(0, np.int64), np.zeros((0, len(self.terms)), np.int64)

    def search(self) -> Json:
        scoring = [
            {"constant_score": {"filter": {"term": {field: term}}, "boost": level_score(i)}}
            for i, term in enumerate(self.terms)
            for field in LEVEL_FIELDS
        ]
        query = {"filter": {"terms": {"terms": self.any_of}}, "should": scoring}
        return {"query": {"bool": query}, "aggs": {"found": _EVERY_HIT}}

    def answer(self, reply: Json) -> tuple[np.ndarray, np.ndarray]:
        hits = _hits(reply)
        return hits >> SCORE_BITS, levels_in(hits, len(self.terms))


def ask(connection: Connection, alias: str, questions: Sequence[Question[T]]) -> list[T]:
    searches = (json.dumps(question.search() | {"size": 0}) for question in questions)
    body = "".join(f"{{}}\n{search}\n" for search in searches).encode()
    replies = connection.request("POST", f"/{alias}/_msearch", body)["responses"]
    for reply in replies:
        if "error" in reply:
            raise connection.refusal(reply["status"], reply["error"])
        if reply["timed_out"] or reply["_shards"]["successful"] < reply["_shards"]["total"]:
            raise BusyError(f"A part of the index on {connection.cluster} is out of reach.")
    return [question.answer(reply) for question, reply in zip(questions, replies, strict=True)]


def _hits(reply: Json) -> np.ndarray:
    shards = reply["aggregations"]["found"]["value"]
    return np.sort(np.fromiter(chain.from_iterable(filter(None, shards)), np.int64))
