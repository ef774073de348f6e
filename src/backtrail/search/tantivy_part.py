"""One tantivy index: a part that is small enough to rewrite in seconds."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tantivy
from tantivy import Occur, Query

from backtrail.errors import BacktrailError
from backtrail.search.levels import LEVEL_FIELDS
from backtrail.search.memory import release_freed_memory
from backtrail.search.tantivy_damage import explaining_failures
from backtrail.store.derived import mark_damaged

_WRITER_BYTES = 64_000_000
_PADDING_ID = 0
_SEGMENTS_PER_MERGE = 8


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("id", indexed=True, fast=True)
    for name in ("words", "title"):
        builder.add_text_field(name, tokenizer_name="whitespace")
    for name in LEVEL_FIELDS:
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="basic")
    builder.add_bytes_field("layout", stored=True)
    builder.add_bytes_field("source", stored=True)
    return builder.build()


SCHEMA = _schema()


def token_query(field: str, token: str | int) -> Query:
    return Query.term_query(SCHEMA, field, token, index_option="basic")


class Part:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        is_new = not (folder / "meta.json").exists()
        if is_new and any(folder.glob("*.idx")):
            raise mark_damaged(folder, "its list of files is missing")
        with self._domain_errors():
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
        with self._domain_errors():
            self._index.reload()
            self._has_deletions = self._holds_deleted()
        self.searcher = self._index.searcher()

    def write(self, added: Iterable[tantivy.Document], deleted: Iterable[int]) -> None:
        with self._writer() as writer:
            for number in deleted:
                writer.delete_documents_by_query(Query.term_query(SCHEMA, "id", number))
            for document in added:
                writer.add_document(document)

    def expunge(self) -> None:
        """Rewrite the part without its deleted documents."""
        if not self._merge_while(self._holds_deleted):
            raise BacktrailError(f"Cannot erase from {self._folder}. Run `index --rebuild`.")
        self.publish()  # lets go of the old files
        self.write([], [])  # and this deletes them

    def compact(self) -> None:
        """Merge it into one segment, which is smaller and quicker to search."""
        self._merge_while(lambda: len(self._segments()) > 1)

    def hits(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        """The ids of all matching documents, and their scores."""
        searcher = self.searcher
        hits = searcher.search(query, searcher.num_docs or 1, count=False).hits
        ids = searcher.fast_field_values("id", [hit[1] for hit in hits])
        return np.array(ids, np.int64), np.array([hit[0] for hit in hits], float)

    def stored(self, field: str, ids: Collection[int]) -> dict[int, bytes]:
        searcher = self.searcher
        # A term set query would take longer to build than this takes to run.
        query = Query.boolean_query([(Occur.Should, token_query("id", each)) for each in ids])
        addresses = [hit[1] for hit in searcher.search(query, len(ids) or 1, count=False).hits]
        numbers = searcher.fast_field_values("id", addresses)
        return {
            int(number or 0): searcher.doc(address)[field][0]
            for number, address in zip(numbers, addresses, strict=True)
        }

    def count(self, field: str, token: str) -> int:
        count = self.searcher.doc_freq(field, token)  # quick, but includes the deleted
        if count and self._has_deletions:
            return int(self.searcher.search(token_query(field, token), 1).count)  # type: ignore[attr-defined]
        return count

    def words_from(self, prefix: str) -> list[tuple[str, int]]:
        living = Query.all_query() if self._has_deletions else None
        return self.searcher.terms_with_prefix("words", prefix, living)

    def _merge_while(self, is_wanted: Callable[[], bool]) -> bool:
        """Whether it was enough.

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

    def _segments(self) -> list[dict[str, object]]:
        return list(json.loads((self._folder / "meta.json").read_bytes())["segments"])

    @contextmanager
    def _writer(self) -> Iterator[tantivy.IndexWriter]:
        # One for each change: an idle writer keeps threads and memory.
        with self._domain_errors():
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
    def _domain_errors(self) -> Iterator[None]:
        try:
            with explaining_failures(self._folder):
                yield
        except (ValueError, OSError) as error:
            reason = " ".join(str(error).split())
            raise BacktrailError(f"Cannot use the index in {self._folder}: {reason}") from error
