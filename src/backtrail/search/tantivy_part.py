"""One tantivy index: a part that is small enough to rewrite in seconds."""

import json
import math
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tantivy
from tantivy import Order, Query

from backtrail.errors import BacktrailError
from backtrail.search.backend import Facet, Hit
from backtrail.search.memory import release_freed_memory
from backtrail.search.tantivy_damage import explaining_failures, verify_indexes
from backtrail.search.tantivy_queries import SCHEMA, any_query, ids_query, token_query
from backtrail.store.derived import mark_damaged

_WRITER_BYTES = 64_000_000
_PADDING_ID = 0
_SEGMENTS_PER_MERGE = 8
NOT_PADDING = any_query(token_query("is_shared", each) for each in (False, True))
_SMALL = 4000  # entries
_MAX_BUCKETS = 65_000  # tantivy's limit
_SHARED = token_query("is_shared", True)


Hits = list[tuple[float, tantivy.DocAddress]]


class Part:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        is_new = not (folder / "meta.json").exists()
        if is_new and any(folder.glob("*.idx")):
            raise mark_damaged(folder, "its list of files is missing")
        with translating_errors(self._folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                self._index = tantivy.Index(SCHEMA, str(folder))
            except ValueError as error:
                if is_new:
                    raise
                raise mark_damaged(folder, "it cannot be opened") from error
            self._index.config_reader("manual")  # otherwise a thread polls the folder
        self.publish()

    def publish(self) -> None:
        with translating_errors(self._folder):
            self._index.reload()
            segments = self._segments()
            self._has_deletions = any(segment["deletes"] for segment in segments)
            self._written_documents = sum(segment["max_doc"] for segment in segments)
            self.searcher = self._index.searcher()
            self.is_counted_exactly = self._has_deletions and self.searcher.num_docs < _SMALL
            self._has_shared = bool(self.searcher.doc_freq("is_shared", True))
        self._period: tuple[int, int] | None = None

    def reopen(self) -> None:
        """Reopen the index, since what was read of its mapped files counts as our memory."""
        with translating_errors(self._folder):
            self._index = tantivy.Index(SCHEMA, str(self._folder))
            self._index.config_reader("manual")
            self.searcher = self._index.searcher()

    def write(self, added: Iterable[tantivy.Document], deleted: Iterable[int]) -> None:
        with self._writer() as writer:
            for number in deleted:
                writer.delete_documents_by_query(Query.term_query(SCHEMA, "id", number))
            for document in added:
                writer.add_document(document)

    def expunge(self) -> None:
        """Rewrite the part without its deleted documents."""
        verify_indexes(self._folder)  # a merge would fail, or give damage a sound checksum
        if not self._merge_while(self._holds_deleted):
            raise BacktrailError(f"Cannot erase from {self._folder}. Run `index --rebuild`.")
        self.publish()  # lets go of the old files
        self.write([], [])  # and this deletes them

    def compact(self) -> None:
        """Merge it into one segment, which is smaller and quicker to search."""
        self._merge_while(lambda: len(self._segments()) > 1)

    @property
    def period(self) -> tuple[int, int]:
        """The times of its first and last visit."""
        if self._period is None:
            first, last = (
                self.searcher.search(
                    NOT_PADDING, 1, count=False, order_by_field=field, order=order
                ).hits
                for field, order in (("first", Order.Asc), ("last", Order.Desc))
            )
            self._period = (first[0][0], last[0][0]) if first else (0, -1)
        return self._period

    def hits(self, query: Query, limit: int, field: str | None = None) -> Hits:
        """The highest by score, or by `field`: each one's value, and its address for `named`."""
        limit = min(limit, self.searcher.num_docs) or 1
        return self.searcher.search(query, limit, count=False, order_by_field=field).hits

    def named(self, hits: Hits) -> list[Hit]:
        addresses = [address for _, address in hits]
        ids, results = (self.searcher.fast_field_values(f, addresses) for f in ("id", "result"))
        return list(map(Hit._make, zip(ids, results, (value for value, _ in hits), strict=True)))

    def count(self, query: Query) -> tuple[int, list[int]]:
        """The number of entries that are alone, and the results of the others."""
        count = self._count(query)
        if not (count and self._has_shared):
            return count, []
        shared = self.hits(query.and_must_match(_SHARED), count, "result")
        return count - len(shared), [int(result) for result, _ in shared]

    def count_by(
        self, query: Query, facet: Facet, limit: int
    ) -> Iterator[tuple[str, int, list[int]]]:
        """For each of the commonest values, what `count` gives."""
        for bucket in self._buckets(query.and_must_not_match(_SHARED), _terms(facet, limit)):
            yield bucket["key"], bucket["doc_count"], []
        if self._has_shared:
            nested = _terms(facet, limit) | {"aggs": {"of": _terms("result", _MAX_BUCKETS)}}
            for bucket in self._buckets(query.and_must_match(_SHARED), nested):
                yield bucket["key"], 0, [inner["key"] for inner in bucket["of"]["buckets"]]

    def frequency(self, field: str, token: str) -> int:
        """How many entries have a token. Unlike tantivy's `doc_freq`, it omits deleted ones."""
        count = self.searcher.doc_freq(field, token)
        return self._count(token_query(field, token)) if count and self._has_deletions else count

    def weighted(self, term: str, weight: float) -> Query:
        """A query that scores a term by BM25, with `weight` in place of its IDF in this part."""
        having = self.searcher.doc_freq("terms", term)
        idf = math.log1p((self._written_documents - having + 0.5) / (having + 0.5))
        return Query.boost_query(token_query("terms", term, "freq"), weight / idf)

    def stored(self, field: str, ids: Collection[int]) -> dict[int, bytes]:
        searcher = self.searcher
        if not (ids and searcher.num_docs):
            return {}
        addresses = [hit[1] for hit in searcher.search(ids_query(ids), len(ids), count=False).hits]
        numbers = searcher.fast_field_values("id", addresses)
        return {
            int(number or 0): searcher.doc(address)[field][0]
            for number, address in zip(numbers, addresses, strict=True)
        }

    def words_from(self, prefix: str) -> list[tuple[str, int]]:
        living = Query.all_query() if self.is_counted_exactly else None
        return self.searcher.terms_with_prefix("words", prefix, living)

    def _count(self, query: Query) -> int:
        return int(self.searcher.search(query, 1, order_by_field="id").count)  # type: ignore[attr-defined]

    def _buckets(self, query: Query, aggregation: dict[str, Any]) -> list[dict[str, Any]]:
        return list(self.searcher.aggregate(query, {"found": aggregation})["found"]["buckets"])

    def _merge_while(self, is_wanted: Callable[[], bool]) -> bool:
        """Merge segments while the condition holds. Returns whether it has ceased to.

        Python cannot ask tantivy for a merge, but it merges of itself once there are eight
        segments of under 10,000 documents, so add empty ones until it does.
        """
        stale_padding = [_PADDING_ID]
        for _ in range(2 * _SEGMENTS_PER_MERGE):
            if not is_wanted():
                return True
            self.write([tantivy.Document.from_dict({"id": _PADDING_ID}, SCHEMA)], stale_padding)
            stale_padding = []
        return False

    def _holds_deleted(self) -> bool:
        return any(segment["deletes"] for segment in self._segments())

    def _segments(self) -> list[dict[str, Any]]:
        return list(json.loads((self._folder / "meta.json").read_bytes())["segments"])

    @contextmanager
    def _writer(self) -> Iterator[tantivy.IndexWriter]:
        # One for each change: an idle writer keeps threads and memory.
        with translating_errors(self._folder):
            writer = self._index.writer(_WRITER_BYTES, num_threads=1)
            try:
                # A commit that a crash cut short leaves files under the names that this one needs.
                writer.garbage_collect_files()
                yield writer
                writer.commit()
            finally:
                writer.wait_merging_threads()
                release_freed_memory()


@contextmanager
def translating_errors(folder: Path) -> Iterator[None]:
    try:
        with explaining_failures(folder):
            yield
    except (ValueError, OSError) as error:
        reason = " ".join(str(error).split())
        raise BacktrailError(f"Cannot use the index in {folder}: {reason}") from error


def _terms(field: str, limit: int) -> dict[str, Any]:
    return {"terms": {"field": field, "size": limit, "segment_size": limit}}
