"""Conditions and weights in OpenSearch's query language."""

from typing import Any

from backtrail.search.backend import Weights
from backtrail.search.conditions import AllOf, AnyOf, Between, Condition, Has, HasPhrase, HasPrefix

Json = dict[str, Any]


def query_of(condition: Condition) -> Json:
    match condition:
        case Has(field, tokens):
            return {"terms": {field: tokens}}
        case HasPhrase(field, tokens):
            return {"match_phrase": {field: " ".join(tokens)}}
        case HasPrefix(field, prefix):
            return {"prefix": {field: prefix}}
        case Between(field, low, high):
            return {"range": {field: {"gte": low, "lte": high}}}
        case AnyOf(conditions, at_least):
            either = [*map(query_of, conditions)] or [{"match_none": {}}]
            return {"bool": {"should": either, "minimum_should_match": at_least}}
        case AllOf(conditions, excluded):
            required = [*map(query_of, conditions)] or [{"match_all": {}}]
            return {"bool": {"filter": required, "must_not": [*map(query_of, excluded)]}}


def scored(condition: Condition, weights: Weights, *, by_frequency: bool) -> Json:
    def weighted(term: str, weight: float) -> Json:
        if by_frequency:
            return {"term": {"terms": {"value": term, "boost": weight}}}
        return {"constant_score": {"filter": {"term": {"terms": term}}, "boost": weight}}

    groups = [{"dis_max": {"queries": [weighted(*each) for each in group]}} for group in weights]
    return {"bool": {"filter": query_of(condition), "should": groups}}
