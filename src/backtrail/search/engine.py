"""The search index as the rest of Backtrail sees it."""

import math
import shutil
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import numpy as np

from backtrail.errors import BacktrailError, UnavailableError, UsageError
from backtrail.page.languages import LANGUAGES
from backtrail.search import meaning
from backtrail.search.annotations import Annotation
from backtrail.search.documents import Document
from backtrail.search.filters import Filters, time_range
from backtrail.search.ledger import Ledger
from backtrail.search.meaning import Closeness, Embedded, Passages
from backtrail.search.opensearch.location import IndexLocation
from backtrail.search.passages import passages_of
from backtrail.search.presenting import Presenter
from backtrail.search.query import Query, parse_query
from backtrail.search.query_terms import needs_of
from backtrail.search.ranking import Ranking
from backtrail.search.regrouping import Regrouper
from backtrail.search.results import Results
from backtrail.search.snapshot import Scope, Snapshot
from backtrail.search.vectors import Vectors
from backtrail.store.digests import short_hash
from backtrail.store.entries import Visit
from backtrail.store.renditions import Renditions

_LEDGER = "ledger.sqlite"
_MAX_WAITING = 500  # puts held in memory before they are committed unasked
_CATCHING_UP = "The cluster is catching up."


class SearchEngine:
    """Owns everything under `folder`. Threads may share it, and searches go on during a commit.

    While a cluster is away, changes wait in the ledger for `catch_up` and `finish_erasing`.
    """

    def __init__(
        self, folder: Path, renditions: Renditions, location: IndexLocation | None = None
    ) -> None:
        self._folder, self._renditions = folder, renditions
        self._location = location or IndexLocation(folder.with_name("opensearch"), None)
        self._writing, self._reading = threading.RLock(), threading.RLock()
        self._waiting: list[tuple[Visit, str, Document | None]] = []
        self._leads: dict[str, str] = {}
        self._open()
        if self.is_empty() and not self._location.is_as_wanted:
            self.clear()  # with nothing to move, there is no need of a rebuild

    def is_empty(self) -> bool:
        return not self._waiting and not len(self._snapshot.versions)

    def clear(self) -> None:
        with self._writing, self._reading:
            self.close()
            (self._folder / _LEDGER).unlink(missing_ok=True)
            self._open()

    def put(self, visit: Visit, version: str, document: Document | None) -> None:
        """Note that `visit` saw `version`. No document means that the version has one already."""
        with self._writing:
            self._waiting.append((visit, version, document))
            if len(self._waiting) >= _MAX_WAITING:
                self.commit()

    def lead(self, visit_id: str, words: str) -> None:
        """Set the words that led to a visit. Like a put, it takes effect at the next commit."""
        with self._writing:
            self._leads[visit_id] = words.encode(errors="replace").decode()

    def annotate(self, annotations: Mapping[str, Annotation]) -> None:
        """Replace these visits' annotations. It takes effect at the next commit."""
        with self._writing, self._ledger.database.transaction():
            for visit_id, annotation in annotations.items():
                self._ledger.annotate(visit_id, annotation)

    def weigh(self, signal: str, weights: Mapping[str, float]) -> None:
        """Set a multiplier for each of these visits, at once. Different signals multiply."""
        with self._writing:
            self._ledger.set_weights(signal, weights)
            if pages := self._ledger.pages_of(weights):
                self._publish(pages)

    def remove(self, visit_ids: Collection[str]) -> None:
        """Hide these visits at once. Their text stays on disk until `erase`."""
        with self._writing:
            if any(visit.id in visit_ids for visit, _, _ in self._waiting):
                self.commit()
            if pages := self._ledger.pages_of(visit_ids):
                self._ledger.remove(visit_ids)
                self._publish(pages)

    def commit(self) -> None:
        """Make all puts durable, and searchable unless the cluster is away."""
        with self._writing:
            documents = [document for _, _, document in self._waiting if document]
            with self._ledger.database.transaction():
                for put in self._waiting:
                    self._ledger.record(*put)
                for lead in self._leads.items():
                    self._ledger.set_lead(*lead)
            self._waiting, self._leads = [], {}
            with suppress(UnavailableError):
                while not self._outage and self._index_some(documents):
                    pass

    def compact(self) -> None:
        with self._writing:
            self._backend.compact()
            with self._reading:
                self._backend.publish()

    def count_backlog(self) -> int:
        """The pages whose changes the cluster has missed."""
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
            self._regrouper.begin_erasing(numbers)
            self._vectors.blank(numbers, living=self._ledger.versions_of(numbers))
            self._vectors.erase(numbers)
            self._ledger.drop_notes(visit_ids)
            if self._location.is_remote or not self.finish_erasing():
                self._ledger.database.scrub()

    def count_erasing(self) -> int:
        return self._regrouper.count_erasing()

    def finish_erasing(self) -> bool:
        """Take erased text off the back end's disk. False if it is too early: ask again shortly."""
        with self._writing:
            if self._index_some() or not self._backend.expunge(self._regrouper.to_expunge()):
                return False
            self._regrouper.finish_erasing()
            self._ledger.database.scrub()
            return True

    def search(
        self,
        query: str,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = 10,
        offset: int = 0,
        with_counts: bool = False,
        hidden_labels: Collection[str] = (),
    ) -> Results:
        """`with_counts` also counts the results by site and by month."""
        parsed = parse_query(query)
        times = time_range(parsed, since, until)
        with self._reading:
            snapshot = self._snapshot
            filters, counts = Filters(snapshot, self._backend, self._ledger), snapshot.piece_counts
            if self._outage and not counts:  # there is nothing to ask the cluster about
                raise UnavailableError(self._outage)
            passes, needs = self._backend.gather(
                lambda: (filters.passing(parsed), needs_of(parsed, self._backend, counts))
            )
            lists_all = bool(parsed.required) or not parsed.text

            def rank(is_within: np.ndarray) -> Ranking:
                scope = snapshot.scope(passes, is_within)
                near = self._closeness(parsed, scope)
                return Ranking(snapshot, self._backend, needs, scope, near, lists_all=lists_all)

            named = (*parsed.labels, *parsed.excluded_labels)
            hiding = [label for label in hidden_labels if label not in named]
            is_within = filters.visits(times, parsed.labels, [*parsed.excluded_labels, *hiding])
            ranking, hidden = rank(is_within), []
            for label in hiding:
                labelled = filters.visits(times, [*parsed.labels, label], parsed.excluded_labels)
                if labelled.any() and (count := len(rank(labelled))):
                    hidden.append((label, count))
            found = ranking.found(max(offset, 0), max(limit, 0))
            presenter = Presenter(snapshot, self._ledger, self._renditions, is_within)
            return Results(
                results=tuple(filter(None, (presenter.result(each, needs) for each in found))),
                total=len(ranking),
                sites=presenter.sites(ranking.leaders()) if with_counts else (),
                months=presenter.months(ranking.matching()) if with_counts else (),
                corrections=needs.corrections if ranking else (),
                hidden=tuple(hidden),
                notes=(*parsed.notes, *self._notes()),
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
        while self._outage and self.catch_up():  # a page that is missed would not be forgotten
            pass
        with self._reading:
            filters = Filters(self._snapshot, self._backend, self._ledger)
            passes = filters.passing(parsed)
            for field, words in wanted:
                passes &= filters.having("title" if field == "title" else "words", words)
            numbers = self._snapshot.versions["number"][passes].tolist()
            times = time_range(parsed, None, None)
            is_within = filters.visits(times, parsed.labels, parsed.excluded_labels)
            keys = set(self._snapshot.visits["key"][is_within].tolist())
            return {v for v in self._ledger.visit_ids(numbers, *times) if short_hash(v) in keys}

    def rarity(self, terms: Sequence[str]) -> list[float]:
        """The inverse document frequency of each of these `words.terms_of`."""
        with self._reading:
            pieces = sum(self._snapshot.piece_counts.values())
            return [
                math.log((pieces + 1) / (n + 0.5)) for n in self._backend.counts("terms", terms)
            ]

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
        with self._writing, self._reading, self._ledger.database.transaction():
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
            self._ledger.database.close()

    def _open(self) -> None:
        ledger, words = self._folder / _LEDGER, self._folder / "words"
        if self._folder.exists() and not (ledger.exists() and self._location.has_index(words)):
            shutil.rmtree(self._folder)  # either is useless without the other
        self._ledger = Ledger(ledger, lambda: shutil.rmtree(self._folder, ignore_errors=True))
        self._regrouper = Regrouper(self._ledger, self._renditions)
        self._backend = self._location.open(words)
        self._vectors = Vectors(self._folder / "vectors")
        self._snapshot = Snapshot.load(self._ledger)
        self._waiting, self._leads = [], {}
        is_behind = self._location.is_remote and self._ledger.changed_pages(1)
        self._outage = _CATCHING_UP if is_behind else ""  # until it has
        with suppress(BacktrailError):  # on a full disk, searching must still work
            self.commit()  # finishes one that a crash cut short

    def _index_some(self, documents: Sequence[Document] = ()) -> bool:
        """Bring the back end up to date with a batch of changed pages. False if there is none."""
        if pages := self._ledger.changed_pages(_MAX_WAITING):
            try:
                if self._outage:
                    self._backend.write([], [])  # so as not to prepare a batch in vain
                with self._ledger.database.transaction():
                    new = self._regrouper.begin(pages)
                entries = list(self._regrouper.to_add(new, documents))
                self._backend.write(entries, self._regrouper.to_delete())
            except UnavailableError as error:
                self._outage = str(error)
                raise
            self._vectors.blank(pages, living=self._ledger.versions_of(pages))
            self._regrouper.finish(pages)
            self._publish(pages)
        if self._outage:
            self._outage = _CATCHING_UP if self.count_backlog() else ""
        return bool(pages)

    def _notes(self) -> list[str]:
        behind = self._outage and f"Some pages are not searchable yet. {self._outage}"
        return [note for note in (behind, self._location.note()) if note]

    def _publish(self, pages: Collection[int]) -> None:
        snapshot = self._snapshot.refreshed(self._ledger, pages)
        with self._reading:
            self._backend.publish()
            self._snapshot = snapshot

    def _closeness(self, query: Query, scope: Scope) -> Closeness | None:
        # One word is a name or a half-typed word more often than an idea.
        if not self._vectors or len(query.loose) < 2:
            return None
        vector = meaning.query_vector(query.text)
        return None if vector is None else Closeness(vector, self._vectors, self._snapshot, scope)
