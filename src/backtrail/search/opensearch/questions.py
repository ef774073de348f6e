"""What is asked of the cluster. Any number of questions go in one request.

No answer grows with the number of entries that match.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from backtrail.search.backend import Facet, Hit, Weights, essential_terms
from backtrail.search.conditions import Condition, Has, NumberField, TextField
from backtrail.search.opensearch.connection import BusyError, Connection
from backtrail.search.opensearch.queries import Json, query_of, scored
from backtrail.search.opensearch.schema import MAX_HITS, vocabulary_field

T = TypeVar("T", covariant=True)

_MAX_WORDS = 10_000  # of more with one prefix, the commonest
# Results with several entries are counted once. Past this many of them, that is an estimate.
_DISTINCT = {
    "shared": {
        "filter": {"term": {"is_alone": False}},
        "aggs": {"results": {"cardinality": {"field": "result", "precision_threshold": 10_000}}},
    }
}


class Question(Protocol[T]):
    @property
    def placeholder(self) -> T:
        """An answer to go on with while the real one is not known."""

    def search(self) -> Json: ...

    def answer(self, reply: Json) -> T: ...


@dataclass(frozen=True, slots=True)
class Frequency:
    field: TextField
    token: str

    @property
    def placeholder(self) -> int:
        # A word that seemed rare would raise costly questions about its spelling.
        return 2**31 if self.field == "words" else 1

    def search(self) -> Json:
        return {"query": {"term": {self.field: self.token}}, "track_total_hits": True}

    def answer(self, reply: Json) -> int:
        return int(reply["hits"]["total"]["value"])


@dataclass(frozen=True, slots=True)
class RareFrequencies:
    """One search for many words. It visits each entry with any of them, unlike a Frequency."""

    words: tuple[str, ...]

    @property
    def placeholder(self) -> list[int]:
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
    def placeholder(self) -> dict[str, int]:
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
class Count:
    condition: Condition

    @property
    def placeholder(self) -> int:
        return 0

    def search(self) -> Json:
        return {"query": query_of(self.condition), "track_total_hits": True, "aggs": _DISTINCT}

    def answer(self, reply: Json) -> int:
        return _distinct(reply["hits"]["total"]["value"], reply["aggregations"])


@dataclass(frozen=True, slots=True)
class CountBy:
    condition: Condition
    facet: Facet
    limit: int

    @property
    def placeholder(self) -> dict[str, int]:
        return {}

    def search(self) -> Json:
        found = {"terms": {"field": self.facet, "size": self.limit}, "aggs": _DISTINCT}
        return {"query": query_of(self.condition), "aggs": {"found": found}}

    def answer(self, reply: Json) -> dict[str, int]:
        buckets = reply["aggregations"]["found"]["buckets"]
        return {bucket["key"]: _distinct(bucket["doc_count"], bucket) for bucket in buckets}


@dataclass(frozen=True, slots=True)
class Top:
    """The first entries by `field` or, without one, by `weights`."""

    condition: Condition
    limit: int
    field: NumberField | None = None
    weights: Weights = ()
    by_frequency: bool = False
    among: tuple[int, ...] = ()  # if any, the ids of the only entries to look at

    @property
    def placeholder(self) -> list[Hit]:
        return []

    def search(self) -> Json:
        query = scored(self.condition, self.weights, by_frequency=self.by_frequency)
        if self.among:
            query = {
                "bool": {"must": query, "filter": {"ids": {"values": [*map(str, self.among)]}}}
            }
        return {
            "query": query,
            "size": min(self.limit, MAX_HITS),
            "sort": [{self.field or "_score": "desc"}, {"id": "desc"}],
            "stored_fields": "_none_",
            "docvalue_fields": ["result"],
        }

    def answer(self, reply: Json) -> list[Hit]:
        hits = reply["hits"]["hits"]
        return [Hit(hit["sort"][1], hit["fields"]["result"][0], hit["sort"][0]) for hit in hits]


@dataclass(frozen=True, slots=True)
class Reaches:
    weights: Weights
    least: float

    @property
    def placeholder(self) -> bool:
        return True

    def search(self) -> Json:
        terms = essential_terms(self.weights, self.least)
        query = scored(Has("terms", terms), self.weights, by_frequency=False)
        return {"query": query, "min_score": self.least, "track_total_hits": 1}

    def answer(self, reply: Json) -> bool:
        return bool(reply["hits"]["total"]["value"])


def ask(connection: Connection, alias: str, questions: Sequence[Question[T]]) -> list[T]:
    searches = (json.dumps({"size": 0} | question.search()) for question in questions)
    body = "".join(f"{{}}\n{search}\n" for search in searches).encode()
    replies = connection.request("POST", f"/{alias}/_msearch", body)["responses"]
    for reply in replies:
        if "error" in reply:
            raise connection.refusal(reply["status"], reply["error"])
        if reply["timed_out"] or reply["_shards"]["successful"] < reply["_shards"]["total"]:
            raise BusyError(f"A part of the index on {connection.cluster} is out of reach.")
    return [question.answer(reply) for question, reply in zip(questions, replies, strict=True)]


def _distinct(entries: int, aggregations: Json) -> int:
    shared = aggregations["shared"]
    return int(entries - shared["doc_count"] + shared["results"]["value"])
