"""The embedded back end: tantivy indexes that each hold a range of ids."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, starmap, takewhile
from pathlib import Path

from tantivy import Query

from backtrail.search.backend import Entry, Facet, Hit, T, Weights, essential_terms
from backtrail.search.conditions import AllOf, Between, Condition, Has, NumberField, TextField
from backtrail.search.tantivy_damage import explaining_failures
from backtrail.search.tantivy_part import NOT_PADDING, Hits, Part, translating_errors
from backtrail.search.tantivy_queries import (
    best_of,
    coverage,
    document_of,
    entry_in,
    ids_query,
    query_of,
    scored,
)

PART_SIZE = 8000
# tantivy rewrites a whole part at every eighth commit. So single pages gather in a small part,
# the inbox, and move on together.
INBOX_SIZE = 128
_RARE = 8  # entries
_THREADS, _FEWEST_PARTS_A_THREAD = min(os.cpu_count() or 1, 4), 4


class TantivyBackend:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._inbox = Part(folder / "inbox")
        numbers = sorted(int(path.name) for path in folder.glob("[0-9]*"))
        self._parts = {number: Part(folder / str(number)) for number in numbers}
        self._written: set[Part] = set()
        self._threads = ThreadPoolExecutor(_THREADS, "searching")
        self._recover()

    def write(self, added: Sequence[Entry], deleted: Collection[int]) -> None:
        self._recover()
        waiting, gone = self._waiting_ids(), set(deleted)
        if len(waiting - gone) + len(added) < INBOX_SIZE:
            self._write_parts([], gone - waiting)
            if added or gone & waiting:
                self._written.add(self._inbox)
                self._inbox.write((document_of(e, with_source=True) for e in added), gone & waiting)
        else:
            self._write_past_inbox(added, gone)

    def publish(self) -> None:
        while self._written:
            self._written.pop().publish()

    def expunge(self, deleted: Collection[int]) -> bool:
        parts = [self._parts[number] for number in _by_part(deleted).keys() & self._parts.keys()]
        with ThreadPoolExecutor(_THREADS, "expunging") as threads:  # searches keep their own
            list(threads.map(Part.expunge, [*parts, self._inbox]))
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

    def frequencies(self, field: TextField, tokens: Sequence[str]) -> list[int]:
        """How many entries have each token.

        For speed, a common one's count includes what large parts have deleted.
        """
        with translating_errors(self._folder):
            parts = self._all_parts()
            quick = [part.searcher.doc_freq for part in parts if not part.is_counted_exactly]
            exact = [part for part in parts if part.is_counted_exactly]
            counts = [sum([frequency(field, token) for frequency in quick]) for token in tokens]
            return [
                sum([part.frequency(field, token) for part in parts])
                if 0 < count <= _RARE
                else count + sum([part.frequency(field, token) for part in exact])
                for token, count in zip(tokens, counts, strict=True)
            ]

    def words_from(self, prefix: str) -> dict[str, int]:
        counts: dict[str, int] = {}
        with translating_errors(self._folder):
            for part in self._all_parts():
                for word, count in part.words_from(prefix):
                    counts[word] = counts.get(word, 0) + count
        return {word: count for word, count in counts.items() if count}

    def count(self, condition: Condition) -> int:
        with translating_errors(self._folder):
            counts = self._in_each(self._queries(condition), Part.count)
        return sum(alone for alone, _ in counts) + len(set().union(*(ids for _, ids in counts)))

    def count_by(self, condition: Condition, facet: Facet, limit: int) -> dict[str, int]:
        counts: Counter[str] = Counter()
        shared = defaultdict(set)
        with translating_errors(self._folder):
            found = self._in_each(
                self._queries(condition), lambda part, q: [*part.count_by(q, facet, limit)]
            )
        for value, alone, results in chain.from_iterable(found):
            counts[value] += alone
            shared[value].update(results)
        counts.update({value: len(results) for value, results in shared.items()})
        return dict(counts.most_common(limit))

    def best(self, condition: Condition, weights: Weights, limit: int) -> list[Hit]:
        def search(part: Part, query: Query) -> Hits:
            words = (best_of([part.weighted(*each) for each in group]) for group in weights)
            return part.hits(scored(query, words), limit)

        return self._top(condition, search, limit)

    def coverage(self, ids: Collection[int], condition: Condition, weights: Weights) -> list[Hit]:
        held = {self._parts.get(number): own for number, own in _by_part(ids).items()}
        held[self._inbox], words = list(ids), coverage(weights)

        def search(part: Part, query: Query) -> list[Hit]:
            among = ids_query(held[part]).and_must_match(query)
            return part.named(part.hits(scored(among, words), len(held[part])))

        with translating_errors(self._folder):
            queries = ((part, query) for part, query in self._queries(condition) if part in held)
            return list(chain.from_iterable(self._in_each(queries, search)))

    def reaches(self, weights: Weights, least: float) -> bool:
        query = scored(query_of(Has("terms", essential_terms(weights, least))), coverage(weights))
        with translating_errors(self._folder):
            return any(x >= least for part in self._all_parts() for x, _ in part.hits(query, 1))

    def highest(self, condition: Condition, field: NumberField, limit: int) -> list[Hit]:
        return self._top(condition, lambda part, query: part.hits(query, limit, field), limit)

    def positions(self, ids: Collection[int]) -> dict[int, bytes]:
        with translating_errors(self._folder):
            return self._inbox.stored("positions", ids) | self._in_parts(ids)

    def release_memory(self) -> None:
        for part in set(self._parts.values()) - self._written:
            part.reopen()

    def close(self) -> None:
        self._parts = {}
        self._threads.shutdown()

    def _recover(self) -> None:
        """Catch up with a write that failed half way, perhaps while emptying the inbox."""
        self.publish()
        if moved := self._in_parts(self._waiting_ids()):
            self._inbox.write([], moved)
            self._inbox.publish()

    def _all_parts(self) -> list[Part]:
        """The parts that have entries, the newest first."""
        return [
            part
            for part in (self._inbox, *reversed(self._parts.values()))
            if part.searcher.num_docs
        ]

    def _queries(self, condition: Condition) -> Iterator[tuple[Part, Query]]:
        """Each part's query. Times are compared only in the parts that a period cuts through."""
        whole = condition if isinstance(condition, AllOf) else AllOf((condition,))
        periods = [c for c in whole.conditions if isinstance(c, Between) and c.field == "times"]
        rest = AllOf(tuple(c for c in whole.conditions if c not in periods), whole.excluded)
        query = query_of(rest) if rest.conditions else query_of(rest).and_must_match(NOT_PADDING)
        for part in self._all_parts():
            first, last = part.period if periods else (0, 0)
            if all(period.low <= last and first <= period.high for period in periods):
                cutting = [query_of(p) for p in periods if first < p.low or p.high < last]
                yield part, query.and_must_match(*cutting) if cutting else query

    def _in_each(
        self, queries: Iterable[tuple[Part, Query]], search: Callable[[Part, Query], T]
    ) -> list[T]:
        """Run a search in each part, sharing many among threads: tantivy releases the GIL."""
        pairs = list(queries)
        size = max(-(-len(pairs) // _THREADS), _FEWEST_PARTS_A_THREAD)

        def share(start: int) -> list[T]:
            return list(starmap(search, pairs[start : start + size]))

        others = self._threads.map(share, range(size, len(pairs), size))
        return [*share(0), *chain.from_iterable(others)]

    def _top(
        self, condition: Condition, search: Callable[[Part, Query], Hits], limit: int
    ) -> list[Hit]:
        with translating_errors(self._folder):
            found = self._in_each(self._queries(condition), lambda p, q: (p, search(p, q)))
            values = sorted([value for _, hits in found for value, _ in hits])[-limit:]
            named = [
                hit
                for part, hits in found
                if hits and hits[0][0] >= values[0]
                for hit in part.named([*takewhile(lambda each: each[0] >= values[0], hits)])
            ]
        return sorted(named, key=lambda hit: -hit.value)[:limit]

    def _in_parts(self, ids: Collection[int]) -> dict[int, bytes]:
        found: dict[int, bytes] = {}
        for number, wanted in _by_part(ids).items():
            if number in self._parts:
                found |= self._parts[number].stored("positions", wanted)
        return found

    def _write_past_inbox(self, added: Sequence[Entry], gone: set[int]) -> None:
        """Write straight to the parts, and move the inbox's entries there too."""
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
            documents = (document_of(entries[i], with_source=False) for i in adding[number])
            self._parts[number].write(documents, deleting[number])

    def _waiting_ids(self) -> set[int]:
        with translating_errors(self._folder):
            return {hit.id for hit in self._inbox.named(self._inbox.hits(NOT_PADDING, PART_SIZE))}

    def _waiting_entries(self, ids: Collection[int]) -> list[Entry]:
        with translating_errors(self._folder):
            return list(map(entry_in, self._inbox.stored("source", ids).values()))


def _by_part(ids: Iterable[int]) -> defaultdict[int, list[int]]:
    parts = defaultdict(list)
    for number in ids:
        parts[number // PART_SIZE].append(number)
    return parts
