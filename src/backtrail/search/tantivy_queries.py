"""How an entry lies in tantivy, and conditions as its queries."""

from collections.abc import Iterable

import msgspec
import tantivy
import zstandard
from tantivy import FieldType, Occur, Query

from backtrail.search.backend import Entry, Weights
from backtrail.search.conditions import AllOf, AnyOf, Between, Condition, Has, HasPhrase, HasPrefix


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("id", indexed=True, fast=True)
    builder.add_boolean_field("is_shared", indexed=True)
    for name in ("result", "times", "first", "last", "newest", "oldest"):
        builder.add_integer_field(name, fast=True)
    for name in ("words", "title"):
        builder.add_text_field(name, tokenizer_name="whitespace")
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("keys", tokenizer_name="raw", index_option="basic")
    for name in ("site", "months"):
        builder.add_text_field(name, fast=True, tokenizer_name="raw", index_option="basic")
    builder.add_bytes_field("positions", stored=True)
    builder.add_bytes_field("source", stored=True)
    return builder.build()


SCHEMA = _schema()


def document_of(entry: Entry, *, with_source: bool) -> tantivy.Document:
    document, tokens = tantivy.Document(), entry.tokens
    for name in ("id", "result", "newest", "oldest"):
        document.add_integer(name, getattr(entry, name))
    document.add_integer("first", entry.times[0])
    document.add_integer("last", entry.times[-1])
    for time in entry.times:
        document.add_integer("times", time)
    document.add_boolean("is_shared", not entry.is_alone)
    texts = {"words": tokens.words, "title": tokens.title, "terms": [tokens.terms]}
    texts |= {"keys": entry.keys, "site": [entry.site], "months": entry.months}
    for name, values in texts.items():
        for value in values:
            document.add_text(name, value)
    document.add_bytes("positions", tokens.positions)
    if with_source:
        document.add_bytes("source", zstandard.compress(msgspec.msgpack.encode(entry)))
    return document


def entry_in(source: bytes) -> Entry:
    return msgspec.msgpack.decode(zstandard.decompress(source), type=Entry)


def token_query(field: str, token: str | int, index_option: str = "basic") -> Query:
    return Query.term_query(SCHEMA, field, token, index_option=index_option)


def any_query(queries: Iterable[Query], at_least: int = 1) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries], at_least)


def ids_query(ids: Iterable[int]) -> Query:
    """A query for these ids. A term set query would take longer to build than this to run."""
    return any_query(token_query("id", each) for each in ids)


def query_of(condition: Condition) -> Query:
    match condition:
        case Has(field, tokens):
            return any_query(token_query(field, token) for token in tokens)
        case HasPhrase(field, (token,)):
            return token_query(field, token)
        case HasPhrase(field, tokens):
            return Query.phrase_query(SCHEMA, field, list(tokens))
        case HasPrefix(field, prefix):
            return Query.fuzzy_term_query(SCHEMA, field, prefix, distance=0, prefix=True)
        case Between(field, low, high):
            return Query.range_query(SCHEMA, field, FieldType.Integer, low, high)
        case AnyOf(conditions, at_least):
            return any_query(map(query_of, conditions), at_least)
        case AllOf(conditions, excluded):
            required = [*map(query_of, conditions)] or [Query.all_query()]
            clauses = [(Occur.Must, query) for query in required]
            return Query.boolean_query(clauses + [(Occur.MustNot, query_of(c)) for c in excluded])


def scored(matching: Query, words: Iterable[Query]) -> Query:
    """The entries `matching`, each scored by the sum of the `words`."""
    clauses = [(Occur.Should, word) for word in words]
    return Query.boolean_query([(Occur.Must, Query.const_score_query(matching, 0)), *clauses])


def best_of(queries: list[Query]) -> Query:
    return Query.disjunction_max_query(queries) if len(queries) > 1 else queries[0]


def coverage(weights: Weights) -> list[Query]:
    """For each word, a query that scores its weight however often an entry has it."""
    return [
        best_of([Query.const_score_query(token_query("terms", t), weight) for t, weight in group])
        for group in weights
    ]
