"""The search index as the rest of Backtrail sees it."""

import math
import shutil
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from backtrail.errors import BacktrailError, UnavailableError, UsageError
from backtrail.search.conditions import HasPhrase, all_of
from backtrail.search.documents import Document
from backtrail.search.enrichments import Enrichment
from backtrail.search.entries import Entries
from backtrail.search.filters import VisitFilter, page_condition
from backtrail.search.ledger import Ledger
from backtrail.search.matching import Doubt
from backtrail.search.meaning import Embedded, Embeddings, Passages, QueryVectors
from backtrail.search.memory import release_freed_memory
from backtrail.search.models import ENGLISH, RERANKER
from backtrail.search.opensearch.location import IndexLocation
from backtrail.search.query import Query, parse_query
from backtrail.search.reranking import Reranker
from backtrail.search.results import Results
from backtrail.search.searching import Index, Request, Search
from backtrail.store.derived import marked_in
from backtrail.store.digests import short_hash
from backtrail.store.entries import Visit
from backtrail.store.renditions import Renditions

_LEDGER = "ledger.sqlite"
_MAX_WAITING = 500  # puts held in memory before they are committed unasked
_CATCHING_UP = "The cluster is catching up."


class SearchEngine:
    """The search index: its ledger and back end in `folder`, and `vectors` beside that.

    Threads may share it, and searches go on during a commit.

    While a cluster is away, changes wait in the ledger for `catch_up` and `finish_erasing`.
    """

    def __init__(
        self,
        folder: Path,
        renditions: Renditions,
        location: IndexLocation | None = None,
        on_reset: Callable[[], None] = lambda: None,
        *,
        with_meaning: bool = True,
    ) -> None:
        """`on_reset` runs before an index is begun anew, to queue the work that fills it."""
        self._folder, self._renditions, self._on_reset = folder, renditions, on_reset
        self._location = location or IndexLocation(folder.with_name("opensearch"), None)
        self._writing, self._reading = threading.RLock(), threading.RLock()
        self._waiting: list[tuple[Visit, str, Document | None]] = []
        self._anchor_texts: dict[str, str] = {}
        self._reranker = Reranker(renditions)
        self._with_meaning = with_meaning
        self.has_searched = threading.Event()
        self._open()
        if self.is_empty() and not self._location.is_as_wanted:
            self.clear()  # with nothing to move, there is no need of a rebuild

    def is_empty(self) -> bool:
        return not self._waiting and self._ledger.is_empty()

    def clear(self) -> None:
        with self._writing, self._reading:
            self.close()
            self._discard()
            self._open()

    def put(self, visit: Visit, version: str, document: Document | None) -> None:
        """Note that `visit` saw `version`. No document means that the version has one already."""
        with self._writing:
            self._waiting.append((visit, version, document))
            if len(self._waiting) >= _MAX_WAITING:
                self.commit()

    def put_all(self, puts: Iterable[tuple[Visit, str, Document]]) -> None:
        """Like `put`, but it leaves committing to the caller."""
        with self._writing:
            self._waiting += puts

    def set_anchor_text(self, visit_id: str, words: str) -> None:
        """Set the text of the link that led to a visit. It takes effect at the next commit."""
        with self._writing:
            self._anchor_texts[visit_id] = words.encode(errors="replace").decode()

    def enrich(self, enrichments: Mapping[str, Enrichment]) -> None:
        """Replace these visits' enrichments. It takes effect at the next commit."""
        with self._writing:
            self._ledger.enrich(enrichments)

    def weigh(self, signal: str, weights: Mapping[str, float]) -> None:
        """Set a multiplier for each of these visits, at once. Different signals multiply."""
        with self._writing:
            self._ledger.set_weights(signal, weights)

    def remove(self, visit_ids: Collection[str]) -> None:
        """Hide these visits at once. Their text stays on disk until `erase`."""
        with self._writing:
            if any(visit.id in visit_ids for visit, _, _ in self._waiting):
                self.commit()
            if self._ledger.pages_of(visit_ids):
                self._ledger.remove(visit_ids)
                self.commit()

    def commit(self) -> None:
        """Make all puts durable, and searchable unless the cluster is away."""
        with self._writing:
            documents = {version: document for _, version, document in self._waiting if document}
            with self._ledger.database.transaction():
                self._ledger.record(self._waiting)
                self._ledger.set_anchor_texts(self._anchor_texts)
            self._waiting, self._anchor_texts = [], {}
            with suppress(UnavailableError):
                while not self._outage and self._index_some(documents):
                    pass

    def compact(self) -> None:
        with self._writing:
            self._backend.compact()
            with self._reading:
                self._backend.publish()

    def count_backlog(self) -> int:
        """The number of pages whose changes the cluster has missed."""
        return self._ledger.count_changed_pages() if self._outage else 0

    def catch_up(self) -> bool:
        """Send the cluster some of what it has missed. False if there was nothing."""
        with self._writing:
            return bool(self._outage) and self._index_some()

    def erase(self, visit_ids: Collection[str], pages: Collection[str]) -> None:
        """Remove the visits, and leave no trace of what only they, or earlier documents, had.

        A cluster takes longer: see `finish_erasing`.
        """
        with self._writing:
            self.commit()
            numbers = {*map(short_hash, pages), *self._ledger.pages_of(visit_ids)}
            self.remove(visit_ids)
            self.commit()
            self._entries.begin_erasing(numbers)
            with self._reading:
                self._embeddings.erase(numbers)
            self._ledger.drop_enrichments(visit_ids)
            if self._location.is_remote or not self.finish_erasing():
                self._ledger.scrub()

    def count_erasing(self) -> int:
        return self._entries.count_erasing()

    def finish_erasing(self) -> bool:
        """Take erased text off the back end's disk. False if it is too early: ask again shortly."""
        with self._writing:
            if self._index_some() or not self._backend.expunge(self._entries.to_expunge()):
                return False
            self._entries.finish_erasing()
            self._ledger.scrub()
            return True

    def search(self, query: str, request: Request = Request()) -> Results:  # noqa: B008
        self.has_searched.set()
        parsed = parse_query(query)
        vectors = self._embeddings.query_vectors(parsed.text) if parsed.is_semantic else {}
        if ENGLISH not in vectors or parsed.like or not RERANKER.is_usable():
            return self._search(vectors, parsed, replace(request, rerank=False))[0]
        if not request.rerank:
            return replace(self._search(vectors, parsed, request)[0], is_provisional=True)
        return self._reranker.results(parsed, request, partial(self._search, vectors))

    def visits_with_words(self, query: str) -> set[str]:
        """The visits whose title or text has every word as typed. A query without words has none.

        UsageError if a part of the query cannot be read: ignoring it would select more.
        """
        parsed = parse_query(query)
        if parsed.notes:
            raise UsageError(parsed.notes[0])
        if parsed.like:
            raise UsageError("like: only ranks pages, and cannot select them.")
        literal = [HasPhrase("words", tuple(words)) for words in parsed.loose]
        literal += [HasPhrase(phrase.field, phrase.words) for phrase in parsed.required]
        if not literal:
            return set()
        while self._outage and self.catch_up():  # a page that is missed would not be forgotten
            pass
        visits = VisitFilter.of(parsed)
        with self._writing, self._reading:
            condition = all_of(*literal, page_condition(parsed, self._sizes), visits.condition)
            hits = self._backend.highest(condition, "id", sum(self._sizes.values()) + 1)
            entries = self._ledger.entries(hit.id for hit in hits).values()
            chosen = {(entry.version, entry.labels) for entry in entries}
            return {
                visit.id
                for visit in chain(*self._ledger.visits_to({e.page for e in entries}).values())
                if (visit.version, visit.labels) in chosen
                and visits.admits(visit.time, visit.labels.splitlines())
            }

    def rarity(self, terms: Sequence[str]) -> list[float]:
        """The inverse document frequency of each of these `words.terms_of`."""
        with self._reading:
            size = sum(self._sizes.values()) + 1
            return [math.log(size / (n + 0.5)) for n in self._backend.frequencies("terms", terms)]

    def count_unembedded(self) -> int:
        with self._reading:
            return self._embeddings.count_waiting()

    def unembedded(self, limit: int) -> list[Passages]:
        """Passages for `meaning.embed`. They are offered again until their vectors are stored."""
        with self._writing:
            return self._embeddings.waiting(limit)

    def store_vectors(self, batch: Iterable[Embedded]) -> None:
        with self._writing, self._reading:
            self._embeddings.store(batch)

    def release_memory(self) -> None:
        """Free the reranker and the index's caches.

        The other models stay, since the first answer to a search waits for them.
        """
        RERANKER.unload()
        with self._writing, self._reading:
            self._backend.release_memory()
        release_freed_memory()

    def close(self) -> None:
        """Close the index. Puts since the last commit are lost."""
        with self._writing, self._reading:
            self._backend.close()
            self._ledger.close()

    def _search(
        self, vectors: QueryVectors, query: Query, request: Request
    ) -> tuple[Results, Doubt]:
        """Search without reranking, which needs no lock and so follows outside it."""
        with self._reading:
            if self._outage and not self._sizes:  # there is nothing to ask the cluster about
                raise UnavailableError(self._outage)
            index = Index(
                self._backend, self._ledger, self._renditions, self._embeddings, self._sizes
            )
            search = Search(index, query, vectors, request)
            found, doubt = search.results(), search.doubt() if request.rerank else Doubt.NONE
        return replace(found, notes=(*found.notes, *self._notes())), doubt

    def _open(self) -> None:
        ledger, words = self._folder / _LEDGER, self._folder / "words"
        if marked_in(self._folder) or not self._location.has_index(words):
            self._discard()  # its parts are useless without each other
        self._ledger = Ledger(ledger, self._discard)
        self._entries = Entries(self._ledger, self._renditions)
        vectors = self._folder.with_name("vectors")
        self._embeddings = Embeddings(vectors, self._ledger, self._renditions, self._with_meaning)
        self._backend = self._location.open(words)
        self._sizes = self._ledger.sizes()
        self._waiting, self._anchor_texts = [], {}
        self._outage = ""
        with suppress(BacktrailError):  # on a full disk, searching must still work
            self._entries.follow_time_zone()
            if self._location.is_remote and self._ledger.changed_pages(1):
                self._outage = _CATCHING_UP  # until it has
            self.commit()  # finishes one that a crash cut short

    def _discard(self) -> None:
        self._on_reset()
        (self._folder / _LEDGER).unlink(missing_ok=True)  # first, so that a crash repeats this
        shutil.rmtree(self._folder, ignore_errors=True)

    def _index_some(self, documents: Mapping[str, Document] | None = None) -> bool:
        """Bring the back end up to date with a batch of changed pages. False if there is none."""
        if pages := self._ledger.changed_pages(_MAX_WAITING):
            try:
                if self._outage:
                    self._backend.write([], [])  # so as not to prepare a batch in vain
                changes = self._entries.begin(pages)
                with self._reading:
                    self._embeddings.drop(changes.dropped_versions)
                entries = list(self._entries.to_add(changes, documents or {}))
                self._backend.write(entries, self._entries.to_delete())
            except UnavailableError as error:
                self._outage = str(error)
                raise
            self._entries.finish(changes)
            with self._reading:
                self._backend.publish()
                self._sizes = self._ledger.sizes()
        if self._outage:
            self._outage = _CATCHING_UP if self.count_backlog() else ""
        return bool(pages)

    def _notes(self) -> list[str]:
        behind = self._outage and f"Some pages are not searchable yet. {self._outage}"
        return [note for note in (behind, self._location.note()) if note]
