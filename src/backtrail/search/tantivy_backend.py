"""The embedded back end: tantivy indexes that each hold a range of ids."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

import numpy as np
import tantivy
import zstandard
from tantivy import Occur, Query

from backtrail.search.backend import Entry, Field, T
from backtrail.search.levels import LEVEL_FIELDS, TERMS_PER_QUERY, level_score, levels_in
from backtrail.search.tantivy_damage import explaining_failures
from backtrail.search.tantivy_part import SCHEMA, Part, token_query

PART_SIZE = 8000
# tantivy rewrites a whole part at every eighth commit. So single pages gather in a small part,
# the inbox, and move on together.
INBOX_SIZE = 128


class TantivyBackend:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._inbox = Part(folder / "inbox")
        self._parts = {int(path.name): Part(path) for path in sorted(folder.glob("[0-9]*"))}
        self._written: set[Part] = set()
        self._recover()

    def write(self, added: Sequence[Entry], deleted: Collection[int]) -> None:
        self._recover()
        waiting, gone = self._waiting_ids(), set(deleted)
        if len(waiting - gone) + len(added) < INBOX_SIZE:
            self._write_parts([], gone - waiting)
            if added or gone & waiting:
                self._written.add(self._inbox)
                self._inbox.write((_document(e, with_source=True) for e in added), gone & waiting)
        else:
            self._write_past_inbox(added, gone)

    def publish(self) -> None:
        while self._written:
            self._written.pop().publish()

    def expunge(self, deleted: Collection[int]) -> bool:
        for number in _by_part(deleted).keys() & self._parts.keys():
            self._parts[number].expunge()
        self._inbox.expunge()
        return True

    def compact(self) -> None:
        self._recover()
        self._write_past_inbox([], set())
        if self._parts:  # the earlier ones were merged when they were full
            last = self._parts[max(self._parts)]
            self._written.add(last)
            last.compact()

    def gather(self, read: Callable[[], T]) -> T:
        with explaining_failures(self._folder):
            return read()

    def counts(self, field: Field, tokens: Sequence[str]) -> list[int]:
        parts = self._all_parts()
        return [sum([part.count(field, token) for part in parts]) for token in tokens]

    def words_from(self, prefix: str) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for part in self._all_parts():
            counts.update(dict(part.words_from(prefix)))
        return +counts

    def matching(self, field: Field, phrase: Sequence[str]) -> np.ndarray:
        if len(phrase) == 1:
            query = token_query(field, phrase[0])
        else:
            query = Query.phrase_query(SCHEMA, field, list(phrase))
        return self._hits(query)[0]

    def levels(self, terms: Sequence[str], any_of: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        required = Query.boolean_query([(Occur.Should, token_query("terms", t)) for t in any_of])
        # The first terms are the rarest, so those that need a query of their own have few hits.
        ends = range(len(terms), 0, -TERMS_PER_QUERY)
        last, *earlier = (slice(max(end - TERMS_PER_QUERY, 0), end) for end in ends)
        ids, scores = self._hits(_scoring(terms[last], required, at_least=0))
        levels = np.zeros((len(ids), len(terms)), np.int64)
        levels[:, last] = levels_in(scores, len(terms[last]))
        for batch in earlier:
            found, scores = self._hits(_scoring(terms[batch], required, at_least=1))
            levels[ids.searchsorted(found), batch] = levels_in(scores, len(terms[batch]))
        return ids, levels

    def layouts(self, ids: Collection[int]) -> dict[int, bytes]:
        return self._inbox.stored("layout", ids) | self._in_parts(ids)

    def close(self) -> None:
        self._parts = {}

    def _recover(self) -> None:
        """Catch up with a write that failed half way, perhaps while emptying the inbox."""
        self.publish()
        if moved := self._in_parts(self._waiting_ids()):
            self._inbox.write([], moved)
            self._inbox.publish()

    def _all_parts(self) -> list[Part]:
        return [part for part in (self._inbox, *self._parts.values()) if part.searcher.num_docs]

    def _hits(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        hits = (part.hits(query) for part in self._all_parts() or [self._inbox])
        ids, scores = map(np.concatenate, zip(*hits, strict=True))
        rising = np.argsort(ids)
        return ids[rising], scores[rising].astype(np.int64)

    def _in_parts(self, ids: Collection[int]) -> dict[int, bytes]:
        found: dict[int, bytes] = {}
        for number, wanted in _by_part(ids).items():
            if number in self._parts:
                found |= self._parts[number].stored("layout", wanted)
        return found

    def _write_past_inbox(self, added: Sequence[Entry], gone: set[int]) -> None:
        """What waits in the inbox goes along."""
        waiting = self._waiting_ids()
        self._write_parts([*self._waiting_entries(waiting - gone), *added], gone | waiting)
        if waiting:
            self._written.add(self._inbox)
            self._inbox.write([], waiting)

    def _write_parts(self, added: Sequence[Entry], deleted: Collection[int]) -> None:
        entries = {entry.id: entry for entry in added}
        adding, deleting = _by_part(entries), _by_part(deleted)
        for number in sorted(adding.keys() | (deleting.keys() & self._parts.keys())):
            if number not in self._parts:  # a new dict, since a search may be reading the old
                self._parts = self._parts | {number: Part(self._folder / str(number))}
                if full := self._parts.get(number - 1):
                    self._written.add(full)
                    full.compact()
            self._written.add(self._parts[number])
            documents = (_document(entries[i], with_source=False) for i in adding[number])
            self._parts[number].write(documents, deleting[number])

    def _waiting_ids(self) -> set[int]:
        return {i for i in self._inbox.hits(Query.all_query())[0].tolist() if i > 0}

    def _waiting_entries(self, ids: Collection[int]) -> list[Entry]:
        layouts = self._inbox.stored("layout", ids)
        return [
            Entry(number, **json.loads(zstandard.decompress(source)), layout=layouts[number])
            for number, source in self._inbox.stored("source", ids).items()
        ]


def _scoring(terms: Sequence[str], required: Query, at_least: int) -> Query:
    clauses = [
        (Occur.Should, Query.const_score_query(token_query(field, term), level_score(i)))
        for i, term in enumerate(terms)
        for field in LEVEL_FIELDS
    ]
    clauses.append((Occur.Must, Query.const_score_query(required, 0)))
    return Query.boolean_query(clauses, at_least)


def _by_part(ids: Iterable[int]) -> defaultdict[int, list[int]]:
    parts = defaultdict(list)
    for number in ids:
        parts[number // PART_SIZE].append(number)
    return parts


def _document(entry: Entry, *, with_source: bool) -> tantivy.Document:
    document = tantivy.Document()
    document.add_integer("id", entry.id)
    document.add_bytes("layout", entry.layout)
    for field, values in (("words", entry.words), ("title", entry.title)):
        for value in values:
            document.add_text(field, value)
    for field, terms in zip(LEVEL_FIELDS, entry.levels, strict=True):
        document.add_text(field, terms)
    if with_source:
        source = {"words": entry.words, "title": entry.title, "levels": entry.levels}
        document.add_bytes("source", zstandard.compress(json.dumps(source).encode()))
    return document
