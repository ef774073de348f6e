"""The search index as the rest of Backtrail sees it."""

import shutil
import threading
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import numpy as np

from backtrail.archive.entries import Visit
from backtrail.archive.renditions import Renditions
from backtrail.errors import BacktrailError, UsageError
from backtrail.search import meaning
from backtrail.search.backend import Backend, Entry
from backtrail.search.documents import Document, Section, number_for, prepare
from backtrail.search.filters import Filters, time_range
from backtrail.search.languages import LANGUAGES
from backtrail.search.ledger import Ledger
from backtrail.search.meaning import Closeness, Embedded, Passages
from backtrail.search.needs import needs_of
from backtrail.search.passages import passages_of
from backtrail.search.pieces import Keys, entry_for
from backtrail.search.presenting import Presenter
from backtrail.search.query import Query, parse_query
from backtrail.search.ranking import Ranking
from backtrail.search.results import Results
from backtrail.search.snapshot import NEVER, Snapshot
from backtrail.search.tantivy_backend import TantivyBackend
from backtrail.search.vectors import Vectors

_LEDGER = "ledger.sqlite"
_MAX_WAITING = 500  # puts held in memory before they are committed unasked


class SearchEngine:
    """Owns everything under `folder`. Threads may share it, and searches go on during a commit."""

    def __init__(self, folder: Path, renditions: Renditions) -> None:
        self._folder, self._renditions = folder, renditions
        self._writing, self._reading = threading.RLock(), threading.RLock()
        self._waiting: list[tuple[Visit, str, Document | None]] = []
        self._open()

    def is_empty(self) -> bool:
        return not self._waiting and not len(self._snapshot.versions)

    def clear(self) -> None:
        with self._writing, self._reading:
            self.close()
            (self._folder / _LEDGER).unlink()
            self._open()

    def put(self, visit: Visit, version: str, document: Document | None) -> None:
        """Note that `visit` saw `version`. No document means that the version has one already."""
        with self._writing:
            self._waiting.append((visit, version, document))
            if len(self._waiting) >= _MAX_WAITING:
                self.commit()

    def remove(self, visit_ids: Collection[str]) -> None:
        """Hide these visits at once. Their text stays on disk until `erase`."""
        with self._writing:
            if self._waiting:
                self.commit()
            self._ledger.remove(visit_ids)
            self._publish(self._ledger.changed_pages())

    def commit(self) -> None:
        """Make all puts searchable and durable."""
        with self._writing:
            documents = {version: document for _, version, document in self._waiting if document}
            with self._ledger.transaction():
                self._ledger.abandon_unfinished()
                for put in self._waiting:
                    self._ledger.record(*put)
                pages = self._ledger.changed_pages()
                new = [self._ledger.regroup(page) for page in pages]
            self._waiting = []
            if not pages:
                return
            entries = [entry for pieces in new for entry in self._entries(pieces, documents)]
            self._backend.write(entries, self._ledger.pieces_to_delete())
            self._vectors.blank(pages, living=self._ledger.versions_of(pages))
            self._ledger.finish()
            self._publish(pages)

    def erase(self, visit_ids: Collection[str], pages: Collection[str]) -> None:
        """Remove the visits, and leave no trace of what only they, or earlier documents, had."""
        with self._writing:
            self.remove(visit_ids)
            numbers = {*map(number_for, pages), *self._ledger.changed_pages()}
            self.commit()
            deleted = self._ledger.deleted_pieces(numbers)
            self._backend.expunge(deleted)
            self._vectors.erase(numbers)
            self._ledger.drop_pieces(deleted)
            self._ledger.scrub()

    def search(
        self,
        query: str,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = 10,
        offset: int = 0,
    ) -> Results:
        parsed = parse_query(query)
        times = time_range(parsed, since, until)
        with self._reading:
            snapshot = self._snapshot
            passes = Filters(snapshot, self._backend, self._ledger).passing(parsed)
            seen = np.where(passes, snapshot.last_seen(*times), NEVER)
            needs = needs_of(parsed, self._backend, snapshot.piece_counts)
            ranking = Ranking(snapshot, self._backend, needs, seen)
            if parsed.text:
                closeness = self._closeness(parsed, seen)
                ranking.rank(closeness, is_filtered_by_words=bool(parsed.required))
            else:
                ranking.list_recent()
            found = ranking.found(max(offset, 0), max(limit, 0))
            presenter = Presenter(snapshot, self._ledger, self._renditions, times)
            return Results(
                results=tuple(filter(None, (presenter.result(each, needs) for each in found))),
                total=len(ranking.order),
                sites=presenter.sites(ranking.leaders),
                months=presenter.months(ranking.matching),
                corrections=needs.corrections if len(ranking.order) else (),
                notes=tuple(parsed.notes),
            )

    def visits_with_words(self, query: str) -> set[str]:
        """The visits whose title or text has every word as typed. A query without words has none.

        UsageError if a part of the query cannot be read: ignoring it would select more.
        """
        parsed = parse_query(query)
        if parsed.notes:
            raise UsageError(parsed.notes[0])
        wanted = [("words", words) for words in parsed.loose]
        wanted += [(phrase.field, list(phrase.words)) for phrase in parsed.required]
        if not wanted:
            return set()
        with self._reading:
            filters = Filters(self._snapshot, self._backend, self._ledger)
            passes = filters.passing(parsed)
            for field, words in wanted:
                passes &= filters.having("title" if field == "title" else "words", words)
            numbers = self._snapshot.versions["number"][passes].tolist()
            return set(self._ledger.visit_ids(numbers, *time_range(parsed, None, None)))

    def count_unembedded(self) -> int:
        return len(self._ledger.unembedded(LANGUAGES.index(meaning.LANGUAGE), limit=-1))

    def unembedded(self, limit: int) -> list[Passages]:
        """Work for `meaning.embed`, newest first. It comes again until its vectors are stored."""
        batch = []
        for number, version in self._ledger.unembedded(LANGUAGES.index(meaning.LANGUAGE), limit):
            rendition = self._renditions.get(version)
            batch.append(Passages(number, version, passages_of(rendition) if rendition else []))
        return batch

    def store_vectors(self, batch: Iterable[Embedded]) -> None:
        """Those of versions that were removed or replaced meanwhile are dropped."""
        with self._writing, self._reading, self._ledger.transaction():
            for embedded in batch:
                version = self._ledger.version(embedded.number)
                if version and version["id"] == embedded.version:
                    self._vectors.put(embedded.number, version["page"], embedded.vectors)
                    self._ledger.mark_embedded(embedded.number)

    def close(self) -> None:
        """Puts since the last commit are lost."""
        with self._writing, self._reading:
            self._backend.close()
            self._vectors.close()
            self._ledger.close()

    def _open(self) -> None:
        ledger, words = self._folder / _LEDGER, self._folder / "words"
        if self._folder.exists() and not (ledger.exists() and words.exists()):
            shutil.rmtree(self._folder)  # either is useless without the other
        self._ledger = Ledger(ledger)
        self._backend: Backend = TantivyBackend(words)
        self._vectors = Vectors(self._folder / "vectors")
        self._snapshot = Snapshot.load(self._ledger)
        self._waiting = []
        with suppress(BacktrailError):  # on a full disk, searching must still work
            self.commit()  # finishes one that a crash cut short

    def _entries(
        self, pieces: dict[int, tuple[Keys, list[int]]], documents: dict[str, Document]
    ) -> Iterable[Entry]:
        sections: dict[int, Section] = {}
        for piece, (keys, holders) in pieces.items():
            for holder in reversed(holders):
                if all(key in sections for key in keys):
                    break
                sections |= self._sections_of(holder, documents)
            # A key is missing only if its rendition was replaced, and then a put is on its way.
            yield entry_for(piece, {key: sections[key] for key in keys if key in sections})

    def _sections_of(self, number: int, documents: dict[str, Document]) -> dict[int, Section]:
        if (version := self._ledger.version(number)) is None:
            return {}
        if version["id"] in documents:
            return documents[version["id"]].sections
        rendition = self._renditions.get(version["id"])
        return prepare(version["url"], rendition).sections if rendition else {}

    def _publish(self, pages: Collection[int]) -> None:
        snapshot = self._snapshot.refreshed(self._ledger, pages)
        with self._reading:
            self._backend.publish()
            self._snapshot = snapshot

    def _closeness(self, query: Query, seen: np.ndarray) -> Closeness | None:
        # One word is a name or a half-typed word more often than an idea.
        if not self._vectors or len(query.loose) < 2:
            return None
        vector = meaning.query_vector(query.text)
        return None if vector is None else Closeness(vector, self._vectors, self._snapshot, seen)
