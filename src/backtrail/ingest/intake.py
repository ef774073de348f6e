"""The one way into the archive: rules, redaction, then the WARC file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar

from backtrail.errors import BacktrailError
from backtrail.ingest.pipeline import Pipeline
from backtrail.ingest.preparation import Prepared, prepare_all
from backtrail.ingest.privacy.content_signs import find_content_sign
from backtrail.ingest.privacy.policy import PART_OF_SKIPPED_PAGE, PAUSED, Policy, Verdict
from backtrail.ingest.privacy.rules import Action
from backtrail.ingest.secrets.known import KnownSecrets
from backtrail.ingest.url_secrets import redact_url
from backtrail.ingest.worker import ClosedError, Worker, WorkerLostError
from backtrail.page.urls import host_of, resolve
from backtrail.store import warc
from backtrail.store.archive import Archive, identified
from backtrail.store.disk import Disk
from backtrail.store.entries import Capture
from backtrail.store.eraser import Eraser
from backtrail.store.exchange import Event, Exchange, Headers, Source
from backtrail.store.exclusions import LIFE, Exclusions, Kind
from backtrail.store.pages import HTML_TYPES, is_navigation
from backtrail.store.sql import to_micros
from backtrail.store.use_index import CACHED_EVENT, encode_cached

FORGOTTEN = "forgotten earlier"
EXPIRED = "past the expiry limit"
QUOTES_ABSENT_VISIT = "quotes a visit that is not here"
_DISK_FULL = "The disk is full."
_IMPORTS = (Source.IMPORTED, Source.HISTORY)

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Admission:
    capture: Capture | None = None
    dropped: str = ""  # the reason
    was_known: bool = False
    added: range = range(0)  # the serials of the records written, with any made whole from ranges


@dataclass(slots=True)
class Batch:
    """Imported exchanges that are judged one by one, and then stored with one commit."""

    records: dict[str, tuple[Exchange, bytes]] = field(default_factory=dict)  # by id
    added: range = range(0)  # their serials, once they are stored

    @staticmethod
    def accepts(exchange: Exchange) -> bool:
        """Whether an exchange may join a batch.

        Backtrail's own records name each other and ranges are joined, so neither may.
        """
        is_foreign = not (exchange.id or exchange.visits_named)
        return is_foreign and exchange.source in _IMPORTS and exchange.status != 206


class Intake:
    def __init__(
        self,
        archive: Archive,
        policy: Policy,
        exclusions: Exclusions,
        disk: Disk,
        pipeline: Pipeline,
        eraser: Eraser,
    ) -> None:
        self._archive = archive
        self._policy = policy
        self._exclusions = exclusions
        self._disk = disk
        self._pipeline = pipeline
        self._eraser = eraser
        self._secrets = KnownSecrets()
        self._failure = ""

    @property
    def stopped(self) -> str:
        """Why nothing can be recorded just now; empty if all is well."""
        return _DISK_FULL if self._disk.space().level == "full" else self._failure

    def admit(
        self, exchange: Exchange, prepared: Prepared | None = None, *, is_synced: bool = False
    ) -> Admission:
        """Store an exchange if it may be stored. A visit's records can come in any order."""
        if exchange.source in _IMPORTS:
            self._pipeline.browsing.wait()
        given, exchange = exchange, self._without_unrecorded_referrer(self._with_page_url(exchange))
        admission = self._admit(
            exchange, prepared if exchange is given else None, is_synced=is_synced
        )
        if visit_id := _visit_begun_by(exchange):
            if not admission.dropped:
                if refused_before := self._exclusions.find_visits(Kind.LEFT_OUT, [visit_id]):
                    self._exclusions.replace(refused_before, [])
            elif not self._archive.records.has(visit_id):
                # A record that has its id was stored elsewhere, and may stay there.
                self.retract(visit_id, exchange.url, is_shared=not exchange.id)
        elif admission.dropped == PAUSED and exchange.visit:  # its tab stays out after the pause
            self._leave_out(exchange.visit)
        return admission

    @contextmanager
    def batch(self) -> Iterator[Batch]:
        """Open a batch, which is stored at the end of the block. Other writes wait meanwhile."""
        self._pipeline.browsing.wait()
        with self._archive.write_lock:
            yield (batch := Batch())
            if records := batch.records.values():
                _, batch.added = self._write(partial(self._archive.add_all, records))
        # A history is indexed once all of it is in, when a page's visits can be taken together.
        if any(exchange.source is not Source.HISTORY for exchange, _ in records):
            self._pipeline.wake()

    def admit_to(
        self, batch: Batch, exchange: Exchange, prepared: Prepared | None = None
    ) -> Admission:
        """Like `admit`, for an exchange that the batch `accepts`."""
        assert batch.accepts(exchange)
        return self._admit(exchange, prepared, batch=batch)

    def prepare(self, worker: Worker, exchanges: Sequence[Exchange]) -> Sequence[Prepared | None]:
        """Have a worker do most of the work of admitting these. It stores and changes nothing."""
        try:
            return worker.call(prepare_all, exchanges, self._secrets.copy_for(exchanges))
        except (WorkerLostError, ClosedError, OSError):
            return [None] * len(exchanges)

    def admit_cached(
        self,
        visit_id: str,
        page_url: str,
        urls: Iterable[str],
        time: datetime,
        frames: tuple[str, ...] = (),
    ) -> list[str]:
        """Store that a visit took these from the browser's cache. Returns those that we lack."""
        if self._archive.cataloguer.waiting:  # the latest copy may not be catalogued yet
            return list(urls)
        # Under the lock, so that no forget takes a copy between the look and the write.
        with self._archive.write_lock:
            copies = {url: self._cached_copy(url, time) for url in urls}
            if held := [copy.id for copy in copies.values() if copy]:
                event = Exchange(
                    page_url,
                    time,
                    response_headers=Headers([("Content-Type", "application/json")]),
                    body=encode_cached(held),
                    event=Event(CACHED_EVENT, about=visit_id),
                    visit=visit_id,
                    frames=frames,
                    page_url=page_url,
                )
                self._admit(event)
        return [url for url, copy in copies.items() if copy is None]

    def _cached_copy(self, url: str, time: datetime) -> Capture | None:
        """The stored copy that a browser's cache would hold, unless it is being erased."""
        copy = self._archive.catalog.cached_copy(redact_url(url), time)
        is_going = copy and self._exclusions.is_forgotten(copy.url, copy.time, exactly=True)
        return None if is_going else copy

    def note_arriving(self, start: Exchange) -> None:
        """Take note of the start of a slow page or frame. It is admitted once it is whole."""
        self._policy.note_arriving(start, self._is_forgotten_tab)

    def learn_secrets(self, exchange: Exchange) -> None:
        """Remember the credentials of a request that is not itself to be stored."""
        self._secrets.learn(exchange)

    def retract(self, visit_id: str, page_url: str, *, is_shared: bool = True) -> None:
        """Leave a visit out: erase what was stored of it, and refuse what is still to come."""
        with self._archive.write_lock:
            self._leave_out(visit_id)
            stored = self._archive.uses.stored_for(visit_id)
        self._erase(stored, page_url, is_shared)

    def _erase(self, capture_ids: list[str], page_url: str, is_shared: bool = True) -> None:
        if capture_ids:
            with self._policy.skips.keeping(host_of(page_url)):
                self._eraser.erase_soon(capture_ids, is_shared=is_shared)

    def _erase_overtakers(self, overtakers: Iterable[Exchange], page_url: str) -> None:
        stored = [
            capture.id
            for each in overtakers
            for capture in self._archive.catalog.captures_of(redact_url(each.url), each.time, 1)
            if capture.time == each.time
        ]
        if stored:
            self._archive.linker.unlink(stored)
            self._erase(stored, page_url)

    def _leave_out(self, visit_id: str) -> None:
        if not self._exclusions.find_visits(Kind.LEFT_OUT, [visit_id]):
            now = to_micros(datetime.now(UTC))
            self._exclusions.add([self._exclusions.of_visit(Kind.LEFT_OUT, visit_id, now)])

    def _with_page_url(self, exchange: Exchange) -> Exchange:
        is_wanted = exchange.visit and not exchange.page_url
        visit = self._archive.catalog.capture(exchange.visit) if is_wanted else None
        return replace(exchange, page_url=visit.url) if visit else exchange

    def _without_unrecorded_referrer(self, exchange: Exchange) -> Exchange:
        """Drop a referrer that is not stored: the extension does not report skipped pages."""
        headers, is_live_page = exchange.request_headers, exchange.is_visit and not exchange.id
        referrer = resolve(headers.get("referer")) if is_live_page else None
        if not referrer or self._archive.referrers.is_visited(redact_url(referrer)):
            return exchange
        return replace(exchange, request_headers=headers.without("referer", "origin", "ping-from"))

    def _admit(
        self,
        exchange: Exchange,
        prepared: Prepared | None = None,
        *,
        is_synced: bool = False,
        batch: "Batch | None" = None,
    ) -> Admission:
        self._secrets.learn(exchange)  # also from a sign-in page, which is skipped
        find_sign = prepared.find_content_sign if prepared else find_content_sign
        verdict = self._policy.judge(exchange, self._is_forgotten_tab, find_sign)
        if verdict.action is Action.SKIP:
            self._erase_overtakers(verdict.overtakers, exchange.url)
            return Admission(dropped=verdict.reason)
        exchange, record = self._redacted(exchange, verdict, prepared)
        if self._archive.records.has(exchange.id) or (batch and exchange.id in batch.records):
            return Admission(was_known=True)
        # Under the lock, so that a forget cannot pass between the look and the write.
        with self._archive.write_lock:
            if reason := self._exclusion_of(exchange, is_synced):
                return Admission(dropped=reason)
            if batch:
                batch.records[exchange.id] = exchange, record or warc.encode(exchange)
                return Admission()
            capture, added = self._write(partial(self._archive.add, exchange, record))
        if capture and (capture.is_visit or capture.kind or capture.status == 206):
            self._pipeline.wake()
        return Admission(capture, was_known=not added, added=added)

    def _redacted(
        self, exchange: Exchange, verdict: Verdict, prepared: Prepared | None
    ) -> tuple[Exchange, bytes]:
        """The redacted exchange with its id, and its WARC record if a worker has made that."""
        if prepared and not verdict.hides_referrer:
            secrets = self._secrets.around(exchange)
            if redacted := prepared.redaction_of(exchange, secrets):
                self._secrets.add(exchange, prepared.found)
                return redacted, prepared.record
        return identified(verdict.cleaned(exchange, self._secrets)), b""

    def _write(self, write: Callable[[], T]) -> tuple[T, range]:
        """Run a write, under the write lock. Returns its result and the serials that it added."""
        if self._disk.space().level == "full":
            raise BacktrailError(_DISK_FULL)
        newest = self._archive.records.newest()
        try:
            return write(), range(newest + 1, self._archive.records.newest() + 1)
        except OSError as error:
            raise BacktrailError(f"The archive cannot be written: {error.strerror}.") from error

    def record(self, exchange: Exchange) -> Admission:
        """Admit live traffic. Browsing goes on whatever fails here."""
        self._pipeline.browsing.note()
        try:
            admission = self.admit(exchange)
        except BacktrailError as error:
            self._failure = "" if str(error) == _DISK_FULL else str(error)
            return Admission(dropped=str(error))
        if admission.capture:
            self._failure = ""
        return admission

    def _is_forgotten_tab(self, url: str, opened: datetime | None) -> bool:
        """Whether a page that is still open was forgotten, and not recorded again since."""
        url, now, catalog = redact_url(url), datetime.now(UTC), self._archive.catalog
        # A tab whose opening was not seen, as after a restart, may have been open for long.
        erased = self._exclusions.last_forgotten(url, opened or now - LIFE)
        if erased is None:
            return False
        # Any copy of a stylesheet or script may be the one that a kept page uses.
        copies = catalog.captures_of(url, now, limit=1)
        if any(copy.time > erased or copy.media_type not in HTML_TYPES for copy in copies):
            return False
        return not any(visit.time > erased for visit in catalog.visits_of(url, latest=1))

    def _exclusion_of(self, exchange: Exchange, is_synced: bool) -> str:
        """Why an exchange that the rules allow must stay out; empty if nothing says so."""
        exclusions, visits = self._exclusions, exchange.visits_named
        # Another tab or device may have asked for the same address at about the same time.
        is_part = bool(exchange.visit) and not exchange.is_visit
        if exclusions.is_forgotten(exchange.url, exchange.time, exactly=is_part or is_synced):
            return FORGOTTEN
        if exclusions.find_visits(Kind.TOMBSTONE, visits):
            return FORGOTTEN
        if exclusions.is_expired(exchange.url, exchange.time, visits):
            return EXPIRED
        if exclusions.find_visits(Kind.LEFT_OUT, visits - {exchange.id}):
            return PART_OF_SKIPPED_PAGE
        quoted = exchange.event and exchange.event.also_about
        return QUOTES_ABSENT_VISIT if quoted and not self._archive.records.has(quoted) else ""


def _visit_begun_by(exchange: Exchange) -> str:
    """The id by which other records may name this one as their visit, if it has one yet."""
    if exchange.visit:
        return exchange.visit if exchange.is_visit else ""
    is_page = not exchange.event.about if exchange.event else is_navigation(exchange)
    return exchange.id if is_page else ""
