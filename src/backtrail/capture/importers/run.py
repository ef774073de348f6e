"""One import: stores what the readers find, and counts what became of it."""

import time
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path

from backtrail.capture.importers.history import HISTORY
from backtrail.capture.importers.history_intake import SAME_VISIT, Admit, HistoryIntake
from backtrail.capture.importers.interface import ImportReport, Skips
from backtrail.capture.importers.items import Item, Listed, Skipped, Starred
from backtrail.capture.importers.read_ahead import ReadItem, read_ahead
from backtrail.capture.importers.reading import Reader
from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.forget.interface import Expiry
from backtrail.forget.service import Forgetting
from backtrail.ingest.annotations import StarKeeper
from backtrail.ingest.intake import EXPIRED
from backtrail.ingest.url_secrets import redact_url
from backtrail.page.urls import page_key
from backtrail.progress import OnProgress, Progress
from backtrail.search.indexing.indexer import Indexer
from backtrail.store.check import unsearchable
from backtrail.store.entries import Visit
from backtrail.store.exchange import Exchange
from backtrail.store.problem import Problem

_FILES_NAMED = 100  # for each reason
_PROGRESS_SECONDS = 0.2


class ImportRun:
    def __init__(self, core: Core, *, will_fetch: bool = False) -> None:
        self.report = ImportReport()
        self.pages: set[str] = set()  # the keys of those that histories name, if `will_fetch`
        self.lists: list[Listed] = []
        self._core = core
        self._will_fetch = will_fetch
        self._history = HistoryIntake(core.archive, core.server.is_own_page)
        self._skips: dict[tuple[str, str], Skips] = {}
        self._added: list[range] = []  # the serials of its records in the catalog
        self._starred: set[str] = set()
        self._refused = ""  # the address of the last exchange, if that was dropped

    def import_files(self, paths: Sequence[Path], on_progress: OnProgress) -> None:
        """Import files and wait until they are searchable. `report` holds even if this stops."""
        core = self._core
        for path in paths:
            core.home.refuse_database(path)
        core.eraser.await_catalog(on_progress)  # or it could not tell what is here already
        reader = Reader(paths, core.archive.key, core.home.owns)
        earlier = set(unsearchable(core.archive))
        core.pipeline.start("words")
        try:
            self._store_all(reader, on_progress)
            core.get(Indexer).settle(on_progress)
            self._apply_expiry()
            core.get(Indexer).compact()
        finally:
            # Only now, since it takes reading a page to know that it is a frame.
            _, self.report.visits = self._count_added()
            self.report.files = reader.files
        self.report.notes += [note for note in unsearchable(core.archive) if note not in earlier]

    def _store_all(self, reader: Reader, on_progress: OnProgress) -> None:
        core, shown = self._core, time.monotonic()
        batches = read_ahead(reader, core.intake, core.pipeline.workers_of("words"))
        try:
            for items in batches:
                self._store(items)
                if time.monotonic() - shown > _PROGRESS_SECONDS:
                    shown = time.monotonic()
                    on_progress(Progress("Importing", int(items[-1].done), reader.total))
        finally:
            batches.close()
            core.pipeline.wake()
            core.archive.resolve_revisits()
            core.archive.files.sync()
        on_progress(Progress("Importing", reader.total, reader.total))

    def _store(self, items: list[ReadItem]) -> None:
        """Store a batch of items, or one that fits no batch."""
        intake = self._core.intake
        if not items[0].fits_batch:
            (only,) = items
            self._add(only.item, partial(intake.admit, prepared=only.prepared))
            return
        with intake.batch() as batch:
            for each in items:
                self._add(each.item, partial(intake.admit_to, batch, prepared=each.prepared))
        self._note_added(batch.added, len(batch.records))

    def _apply_expiry(self) -> None:
        """Expire what is too old now, so that the report counts only what is kept."""
        forgetting = self._core.get(Forgetting)
        # A history is kept until the pages that it names have been fetched.
        if self._will_fetch or not self.report.records or forgetting.expiry() == Expiry():
            return
        before, _ = self._count_added()
        forgetting.expire()
        if expired := before - self._count_added()[0]:
            self.report.dropped[EXPIRED] += expired
            self.report.records = max(self.report.records - expired, 0)

    def _add(self, item: Item, admit: Admit) -> None:
        match item:
            case Exchange():
                self._admit(item, admit)
            case Starred():
                self._star(item)
            case Listed():
                self.lists.append(item)
            case Skipped():
                self._skip(item)
            case Problem():
                self.report.problems.append(str(item))

    def _admit(self, exchange: Exchange, admit: Admit) -> None:
        is_line = exchange.event == HISTORY
        admission = self._history.admit(exchange, admit) if is_line else admit(exchange)
        self._refused = exchange.url if admission.dropped else ""
        if admission.dropped:
            self.report.dropped[admission.dropped] += 1
        elif admission.was_known:
            self.report.known += 1
        elif admission.added:  # not yet, in a batch
            self._note_added(admission.added, 1)
        if is_line and self._will_fetch and not admission.dropped:
            self.pages.add(page_key(redact_url(exchange.url)))

    def _note_added(self, serials: range, records: int) -> None:
        self.report.records += records
        if self._added and self._added[-1].stop == serials.start:
            serials = range(self._added.pop().start, serials.stop)
        if serials:
            self._added.append(serials)

    def _count_added(self) -> tuple[int, int]:
        """How many of the captures that this import stored are still here, and of visits."""
        counts = list(map(self._core.archive.records.count, self._added))
        return sum(captures for captures, _ in counts), sum(visits for _, visits in counts)

    def _star(self, starred: Starred) -> None:
        refused, self._refused = self._refused, ""
        if starred.url == refused:  # it goes with its visit, which is counted
            return
        if (visit := self._visit_of(starred)) is None:
            self._skip(Skipped("tags or highlights of a page that is not in the archive"))
            return
        try:
            for keeper in self._core.all(StarKeeper):
                if keeper.annotate(visit, starred.annotation, visit.time):
                    self._starred.add(visit.id)
            self.report.stars = len(self._starred)
        except BacktrailError as error:
            self.report.problems.append(f"The star on {visit.url} was left out. {error}")

    def _visit_of(self, starred: Starred) -> Visit | None:
        """The visit that a star is about. If it has no time, the page's first visit."""
        visits = self._core.archive.visit_lists.of_page(page_key(redact_url(starred.url)))
        if (saved := starred.time) is None:
            return min(visits, key=lambda visit: visit.time, default=None)
        near = [v for v in visits if abs(v.time - saved) <= timedelta(microseconds=SAME_VISIT)]
        return min(near, key=lambda visit: abs(visit.time - saved), default=None)

    def _skip(self, skipped: Skipped) -> None:
        key = skipped.reason, skipped.unit
        if key not in self._skips:
            self._skips[key] = Skips(*key)
            self.report.skipped.append(self._skips[key])
        skips = self._skips[key]
        skips.count += 1
        if skipped.file and skips.count <= _FILES_NAMED:
            skips.files.append(
                "".join(each if each.isprintable() else "?" for each in skipped.file)
            )
