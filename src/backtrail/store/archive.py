"""Stores exchanges in the WARC files, and reads them back through the catalog."""

import threading
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import starmap
from pathlib import Path

from backtrail.errors import BacktrailError, DamageError, NotArchivedError
from backtrail.page.urls import resolve
from backtrail.store import event_bodies, ranges, revisits, schema, warc
from backtrail.store.catalog import Catalog
from backtrail.store.cataloguer import Cataloguer
from backtrail.store.derived import DerivedReader, DerivedStore, discard_derived
from backtrail.store.digests import labelled_digest
from backtrail.store.entries import Capture
from backtrail.store.event_index import EventIndex
from backtrail.store.exchange import Exchange, Reference, Source, make_id
from backtrail.store.files import MAX_FILE_BYTES, Location, WarcFiles
from backtrail.store.fragments import Fragments
from backtrail.store.home import Home
from backtrail.store.inference.linker import Linker
from backtrail.store.record_index import RecordIndex
from backtrail.store.recovery import catch_up
from backtrail.store.referrers import Referrers
from backtrail.store.sql import from_micros, to_micros
from backtrail.store.tasks import Tasks
from backtrail.store.uses import Uses
from backtrail.store.versions import Versions
from backtrail.store.visit_lists import VisitLists


class Archive:
    """The WARC files and their catalog.

    Any process may read. Only the holder of the home's lock may open it `writable`.
    """

    def __init__(
        self,
        folder: Path,
        key: bytes,
        *,
        writable: bool = False,
        may_lag: bool = False,
        max_file_bytes: int = MAX_FILE_BYTES,
    ) -> None:
        """Open the archive. With `may_lag`, a new catalog is left for `cataloguer` to fill."""
        self.folder = folder
        self.key = key
        path = folder / "derived" / "catalog.sqlite"
        self.database = (
            DerivedStore(path, schema.CATALOG, self._start_over)
            if writable
            else DerivedReader(path)
        )
        self.catalog = Catalog(self.database)
        self.tasks = Tasks(self.database)
        self.linker = Linker(self.database, self.read, writable)
        self.uses = Uses(self.database, self.linker, self.read)
        self.records = RecordIndex(self.database, self.tasks)
        self.versions = Versions(self.database)
        self.visit_lists = VisitLists(self.database)
        self.referrers = Referrers(self.database)
        self.events = EventIndex(self.database)
        self.files = WarcFiles(folder / "warc", max_file_bytes)
        self.fragments = Fragments(folder)
        self.write_lock = threading.RLock()
        self.cataloguer = Cataloguer(self)
        if writable:
            try:
                if may_lag and Home(folder).new_catalog_mark.exists():
                    self.cataloguer.defer()
                catch_up(self)
            except BaseException:
                self.close()
                raise
            if not self.cataloguer.waiting:
                self.resolve_revisits()
                Home(folder).new_catalog_mark.unlink(missing_ok=True)

    def transaction(self) -> AbstractContextManager[None]:
        """One transaction around several changes to the catalog."""
        return self.database.transaction()

    def add(self, exchange: Exchange, record: bytes = b"") -> Capture | None:
        """Store an exchange. None if it was here already, or is a revisit with no original yet.

        `record` is its `warc.encode`, if that is at hand.
        """
        exchange = identified(exchange)
        with self.write_lock:
            if self.records.has(exchange.id):
                return None
            self.store(exchange, record=record)
            if ranges.part_of(exchange):
                parts = ranges.parts_completed_by(self.database, exchange.id)
                if parts:
                    self.add(ranges.assemble(map(self.read, parts)))
            return self.catalog.capture(exchange.id)

    def add_all(self, records: Iterable[tuple[Exchange, bytes]]) -> None:
        """Store new exchanges with one commit, all or none. Ranges are not joined."""
        written: dict[str, Location] = {}

        def append(exchange: Exchange, record: bytes) -> tuple[Exchange, Location]:
            stored, written[exchange.id] = self._append(exchange, (), record)
            return stored, written[exchange.id]

        with self.write_lock:
            try:
                self.records.enter_all(starmap(append, records))
            except BaseException:
                self._undo_writes(written)
                raise

    def read(self, capture_id: str) -> Exchange:
        """The exchange with its payload. A 304 comes back as the response that it confirmed."""
        stored = self.read_stored(capture_id)
        if stored.revisit_of is None:
            return stored
        repeated = self.records.original_of(capture_id)
        if repeated is None:
            raise NotArchivedError("This revisit's original is not in the archive.")
        original = self.read(repeated)
        if stored.status in (0, 304):
            stored = replace(
                stored, status=original.status, response_headers=original.response_headers
            )
        return replace(stored, body=original.body, truncated=original.truncated, revisit_of=None)

    def read_stored(self, capture_id: str) -> Exchange:
        """The exchange as it was written, which may be a revisit."""
        location = self.records.location(capture_id)
        if location is None:
            raise NotArchivedError("That is not in the archive.")
        if stored := self.files.read_record(location, capture_id):
            return stored
        is_damaged = self.is_in_damaged_part(location)
        if self.records.location(capture_id) != location:  # moved or erased just now
            return self.read_stored(capture_id)
        if not is_damaged:
            raise self.database.damage("it misplaces a record")
        raise DamageError(
            f"{location.file} is damaged at byte {location.offset}. Run `backtrail check`."
        )

    def event_bodies(self, event_ids: Collection[str]) -> dict[str, bytes]:
        """The bodies of many small events, by id. If one is left out, `read` says why."""
        return {
            event_id: body
            for event_id, location in self.records.locations(event_ids).items()
            if (body := self.files.read_event_body(location, event_id))
        }

    def other_copy(self, capture_id: str, location: Location) -> Location | None:
        """The record's location in the catalog, if it differs from this one and is readable."""
        other = self.records.location(capture_id)
        is_readable = other and other != location and self.files.read_record(other, capture_id)
        return other if is_readable else None

    def is_in_damaged_part(self, location: Location) -> bool:
        """Whether the bytes at this location are damaged. If not, the catalog is wrong."""
        parts = self.files.damaged_parts(location.file) if location.is_plausible else ()
        return any(part.start <= location.offset < location.end <= part.stop for part in parts)

    def store(
        self, exchange: Exchange, avoiding: Collection[str] = (), record: bytes = b""
    ) -> None:
        """Write an exchange, as a revisit if a capture outside `avoiding` holds its payload."""
        with self.write_lock:
            stored, location = self._append(exchange, avoiding, record)
            try:
                self.records.enter(stored, location)
            except BaseException:
                self._undo_writes({stored.id: location})
                raise

    def resolve_revisits(self) -> None:
        """Link each revisit that was stored before its original to that original."""
        waiting = self.records.unresolved()
        while waiting:
            for capture_id in waiting:
                with self.write_lock:
                    if location := self.records.location(capture_id):
                        self._resolve(capture_id, location)
            still_waiting = self.records.unresolved()
            waiting = still_waiting if len(still_waiting) < len(waiting) else []

    def renew_catalog(self) -> None:
        """Rebuild the catalog from the WARC files while it is in use. Recording waits."""
        assert isinstance(self.database, DerivedStore), "Only a writable archive can."
        with self.cataloguer.lock, self.write_lock, self.database.lock:
            self.cataloguer.waiting = []
            self.versions.renditions.delete_files()
            self.database.replace()
            catch_up(self)
            self.resolve_revisits()

    def close(self) -> None:
        with self.write_lock:
            self.files.close()
            self.versions.renditions.close()
            self.database.close()

    def _start_over(self) -> None:
        """Delete all derived data for a new catalog, since the other stores depend on it."""
        discard_derived(self.folder)
        mark = Home(self.folder).new_catalog_mark
        mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        mark.touch()

    def _append(
        self, exchange: Exchange, avoiding: Collection[str], record: bytes
    ) -> tuple[Exchange, Location]:
        stored = self._as_stored(exchange, avoiding)
        is_encoded = record and stored is exchange
        return stored, self.files.append(record if is_encoded else warc.encode(stored))

    def _undo_writes(self, written: dict[str, Location]) -> None:
        """Truncate the files to undo the writes that the catalog did not enter."""
        for capture_id, location in reversed(written.items()):
            if self.records.location(capture_id) != location:
                self.files.truncate(location.file, location.offset)

    def _resolve(self, capture_id: str, location: Location) -> None:
        stored = self.files.read_record(location, capture_id)
        if stored and revisits.find_original(self.database, stored):
            self.records.enter(stored, location)

    def _as_stored(self, exchange: Exchange, avoiding: Collection[str]) -> Exchange:
        """The exchange as it will be written: a revisit, if its payload is stored already."""
        original = None
        if exchange.status == 304 or exchange.revisit_of:
            exchange = replace(exchange, body=b"", revisit_of=exchange.revisit_of or Reference())
            original = revisits.find_original(self.database, exchange)
        elif exchange.body and not (exchange.truncated or exchange.event):
            holders = self.records.with_payload(exchange.body_digest)
            usable = (row for row in holders if row["id"] not in avoiding)
            original = next((row for row in usable if row["id"] != exchange.id), None)
        if original is None:
            return exchange
        reference = Reference(
            digest=original["digest"],
            record_id=warc.record_id(original["id"]),
            url=original["url"],
            time=from_micros(original["time"]),
        )
        return replace(exchange, body=b"", revisit_of=reference)


def identified(exchange: Exchange) -> Exchange:
    """A copy with a normalised address, and an id that depends only on content and time."""
    event_bodies.refuse_newer(exchange)
    if exchange.id:
        return exchange
    url = resolve(exchange.url)
    if url is None:
        raise BacktrailError("A record's address is not a web address.")
    reference = exchange.revisit_of
    if reference and exchange.status not in (0, 304) and revisits.names_empty_payload(reference):
        reference = None
    aliases = exchange.aliases
    if exchange.source is Source.IMPORTED and exchange.body and not exchange.event:
        # A revisit in another file may name this payload by a digest that its own record lacks.
        aliases += tuple(labelled_digest(exchange.body, name) for name in ("sha1", "md5"))
    headers = exchange.response_headers.without("transfer-encoding")
    tidy = exchange.with_head(
        url=url, revisit_of=reference, aliases=aliases, response_headers=headers
    )
    payload, event = reference.digest if reference else tidy.body_digest, tidy.event
    identity = (url, to_micros(tidy.time), tidy.method, tidy.request_digest)
    content = (
        tidy.status,
        payload,
        *((event.kind, event.about, event.also_about) if event else ()),
    )
    # Two tabs, or two frames, can ask for the same at once.
    visit = (tidy.visit, *tidy.frames) if tidy.visit else ()
    named = tidy.with_head(id=tidy.visit if tidy.is_visit else make_id(*identity, *content, *visit))
    # Last, so that an event keeps the id that it had before bodies had versions.
    return event_bodies.versioned(named)
