"""Erases records for forgetting, expiry and thinning.

The plan is journalled and every step can be repeated, so an interrupted erasure resumes.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from backtrail.errors import NewerFormatError
from backtrail.progress import OnProgress, unwatched
from backtrail.store import warc
from backtrail.store.archive import Archive
from backtrail.store.atomic import draft_of, write_atomically
from backtrail.store.check import verify_entries, verify_places
from backtrail.store.database import Database
from backtrail.store.erased import Erased
from backtrail.store.erasure import Erasure, plan_erasure, plan_recent_erasure
from backtrail.store.exchange import Exchange
from backtrail.store.exclusions import Exclusion, Exclusions, Kind
from backtrail.store.files import Location
from backtrail.store.fragment_erasure import with_fragments
from backtrail.store.home import Home
from backtrail.store.recovery import catch_up
from backtrail.store.removal import catalog_values, clear_files, remove_records
from backtrail.store.selection import Selection
from backtrail.store.sql import IN_LIST, listed
from backtrail.store.thinning import store_replacements

_JOURNAL_FORMAT = 2
_FRAGMENTS = "fragments"  # among the plans

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ForgetRequest:
    """What to forget. It can also name things that have no record in the archive."""

    capture_ids: Collection[str] = ()
    selections: Sequence[Selection] = ()
    is_skipped: Callable[[str], bool] = lambda _: False  # whether a new rule covers an address
    is_expiry: bool = False
    is_shared: bool = False  # whether it also holds for the devices that this one syncs with
    unlinked: Collection[str] = ()  # further captures that stay, but lose their Referer


@dataclass(frozen=True, slots=True)
class Plan:
    """What one feature will do. It is journalled, so `apply` needs no page to be readable."""

    notes: list[str] = field(default_factory=list)  # whole sentences for the preview
    keys: dict[str, list[Any]] = field(default_factory=dict)  # of the rows that go, by kind
    exclusions: list[Exclusion] = field(default_factory=list)  # they hold before anything is erased


class Forgetter:
    """A service that holds something of pages. The eraser finds every one."""

    name: str  # its plan's key in the journal

    def spared(self) -> Collection[str]:
        """The visits that must neither expire nor be thinned."""
        return ()

    def plan(self, erasure: Erasure, request: ForgetRequest) -> Plan:
        """List what this service will delete. The pages can still be read; change nothing."""
        return Plan()

    def apply(self, erasure: Erasure, plan: Plan) -> None:
        """Delete what `plan` listed. It may be called twice. The eraser scrubs the settings."""


@dataclass(frozen=True, slots=True)
class Journal:
    """The whole plan of an erasure, saved before it starts so that it can be resumed."""

    erasure: Erasure
    plans: dict[str, Plan]
    is_expiry: bool = False
    format: int = _JOURNAL_FORMAT
    replacements: list[bytes] = field(default_factory=list)  # as WARC records


class Eraser:
    """Plans, journals and carries out erasures, in the archive and in every `Forgetter`."""

    def __init__(
        self,
        archive: Archive,
        settings: Database,
        forgetters: Callable[[], Iterable[Forgetter]] = tuple,
    ) -> None:
        self.lock = threading.RLock()  # whoever holds it sees no WARC file rewritten
        self._archive = archive
        self._settings = settings
        self._exclusions = Exclusions(settings, archive.key)
        self._erased = Erased(settings)
        self._forgetters = forgetters
        self._home = Home(archive.folder)
        self._path = self._home.journal
        self._is_catalogued = not archive.cataloguer.waiting
        self._planned: dict[object, Erasure] = {}  # the latest, which a preview leaves for `erase`

    def plan(self, request: ForgetRequest) -> Journal:
        """Work out what `erase` would do now, without erasing anything."""
        spared = self._archive.uses.needed_by(self.spared()) if request.is_expiry else set()
        erasure = self._plan_erasure(frozenset(request.capture_ids) - spared, request.is_expiry)
        referring = {*erasure.referring, *request.unlinked}.difference(erasure.captures)
        erasure = replace(erasure, referring=sorted(referring))
        journal = self._with_plans(erasure, request)
        erasure, names = with_fragments(self._archive, self._exclusions, erasure, request)
        notes = [f"damaged/{name} goes too, since it may hold some of this." for name in names]
        plans = journal.plans | {_FRAGMENTS: Plan(notes, {"names": names})}
        return Journal(erasure, plans, request.is_expiry)

    def erase(self, request: ForgetRequest) -> None:
        with self.lock:
            self.resume()
            self._erase(request)

    def erase_soon(self, capture_ids: Collection[str], *, is_shared: bool) -> None:
        """Like `erase`, but without waiting for a new catalog to be filled.

        Until then only recent records go at once. The others are deferred.
        """
        with self._settings.lock:
            if is_deferred := not self._is_catalogued:
                self._erased.defer(capture_ids, is_shared)
        if not is_deferred:
            self.erase(ForgetRequest(capture_ids, is_shared=is_shared))
        elif self._archive.cataloguer.waiting:
            self.erase_recent()

    def erase_recent(self) -> None:
        """Erase the deferred records that were stored since the new catalog was begun."""
        with self.lock:
            self._finish_journal()
            for is_shared, capture_ids in self._erased.due().items():
                erasure = plan_recent_erasure(self._archive, self._exclusions, capture_ids)
                if erasure.captures:
                    request = ForgetRequest(erasure.captures, is_shared=is_shared)
                    # Whether other visits to its page remain is not known yet.
                    plans = self._with_plans(replace(erasure, pages=[]), request).plans
                    verified = self._verify(erasure.captures)
                    self._apply(self._write_journal(Journal(erasure, plans)), verified)

    def await_catalog(self, on_progress: OnProgress = unwatched) -> None:
        """Finish filling a new catalog, if there is one, and run the deferred erasures."""
        if not self._is_catalogued:
            self._archive.cataloguer.finish(on_progress)
            self.resume()

    def replace(self, erasure: Erasure, replacements: Sequence[Exchange]) -> None:
        """Store new records under old ids, and erase what the old ones needed, as one step."""
        with self.lock:
            self.resume()
            verified = self._verify([*erasure.captures, *(each.id for each in replacements)])
            journal = Journal(
                erasure, {}, is_expiry=True, replacements=list(map(warc.encode, replacements))
            )
            self._apply(self._write_journal(journal), verified)

    def spared(self) -> set[str]:
        return {visit_id for each in self._forgetters() for visit_id in each.spared()}

    def resume(self) -> None:
        """Finish a forget that was interrupted, and erase again what restored files hold."""
        self._archive.cataloguer.finish()
        with self.lock:
            catch_up(self._archive)
            self._finish_journal()
            self._erase_restored()
            clear_files(self._archive)
            self._erase_restored()
            self._erase_deferred()

    def _finish_journal(self) -> None:
        draft_of(self._path).unlink(missing_ok=True)
        if self._path.exists():
            journal = self._read_journal()
            self._exclude(journal)
            self._apply(journal)

    def _plan_erasure(self, chosen: frozenset[str], is_expiry: bool) -> Erasure:
        """`plan_erasure`, cached until the catalog changes, so a forget reuses its preview's."""
        self._archive.linker.catch_up()
        key, now = (chosen, is_expiry, self._archive.database.revision), time.time_ns() // 1000
        if erasure := self._planned.get(key):
            return erasure
        erasure = plan_erasure(self._archive, self._exclusions, chosen, is_expiry)
        # The tombstone of a visit just made ends when it is planned.
        is_lasting = all(each.last < now for each in erasure.all_tombstones)
        self._planned = {key: erasure} if is_lasting else {}
        return erasure

    def _erase(self, request: ForgetRequest) -> None:
        newest = self._archive.records.newest()
        journal = self.plan(request)
        # Where the catalog is wrong, a record would be missed, or a kept one harmed.
        verified = self._verify(journal.erasure.captures)
        self._write_journal(journal)
        # An open tab may have loaded more meanwhile. From here on, tombstones keep that out.
        if self._archive.records.newest() != newest:
            journal = self._write_journal(self.plan(request))
        self._planned = {}
        self._apply(journal, verified)
        self._erase_restored()

    def _verify(self, ids: Collection[str]) -> dict[str, Location]:
        """Check the catalog's rows of these records, and return the records' locations.

        The revisits that stay are checked too, since they are about to be written again.
        """
        verify_entries(self._archive, set(self._archive.records.revisits_of(ids)).difference(ids))
        return verify_places(self._archive, ids)

    def _erase_deferred(self) -> None:
        while True:
            with self._settings.lock:
                if not (due := self._erased.due()):
                    self._is_catalogued = True
                    self._home.new_catalog_mark.unlink(missing_ok=True)
                    return
            for is_shared, capture_ids in due.items():
                self._erase(ForgetRequest(capture_ids, is_shared=is_shared))
                self._erased.drop_due(capture_ids)

    def _erase_restored(self) -> None:
        """Erase again any forgotten records that newly scanned files have brought back."""
        archive = self._archive
        if not (names := archive.database.column("SELECT name FROM scanned")):
            return
        found = [self._erased.restored_in(archive, self._exclusions, name) for name in names]
        gone = {each for erased, _ in found for each in erased}
        referring = {each for _, stripped in found for each in stripped} - gone
        if gone or referring:
            log.warning("An older copy of a WARC file held what was forgotten. It is erased again.")
            visits = archive.catalog.visits(gone)
            erasure = Erasure(
                captures=sorted(gone),
                visits=[visit.id for visit in visits],
                pages=sorted({visit.page for visit in visits}),
                referring=sorted(referring),
            )
            self._apply(self._write_journal(Journal(erasure, {})))
        clear_files(archive)
        for name in archive.fragments.names():
            if self._erased.among(archive.fragments.headers(name).ids):
                archive.fragments.remove(name)
        archive.database.execute(f"DELETE FROM scanned WHERE name {IN_LIST}", [listed(names)])

    def _with_plans(self, erasure: Erasure, request: ForgetRequest) -> Journal:
        return Journal(
            erasure, {each.name: each.plan(erasure, request) for each in self._forgetters()}
        )

    def _write_journal(self, journal: Journal) -> Journal:
        write_atomically(self._path, msgspec.json.encode(journal))
        self._exclude(journal)
        return journal

    def _exclude(self, journal: Journal) -> None:
        """Store a journal's tombstones and other exclusions in the settings."""
        planned = (each for plan in journal.plans.values() for each in plan.exclusions)
        self._exclusions.add(
            each._replace(kind=Kind.EXPIRED)
            if journal.is_expiry and each.kind == Kind.TOMBSTONE
            else each
            for each in (*journal.erasure.all_tombstones, *planned)
        )

    def _read_journal(self) -> Journal:
        written = msgspec.json.decode(self._path.read_bytes())
        if (found := written.get("format", 1)) > _JOURNAL_FORMAT:
            raise NewerFormatError.of(self._path, found)
        if found == 1:  # the erasure alone
            written["tombstones"] = [[Kind.TOMBSTONE, *each] for each in written["tombstones"]]
            return self._with_plans(msgspec.convert(written, Erasure), ForgetRequest())
        return msgspec.convert(written, Journal)

    def _apply(self, journal: Journal, verified: dict[str, Location] | None = None) -> None:
        """Carry out a journal. `verified` is None when resuming, as some steps may be done."""
        archive, erasure = self._archive, journal.erasure
        if not journal.is_expiry:  # what expired may be imported again, under the same ids
            self._erased.add(erasure.captures, erasure.referring)
        fragments = journal.plans.get(_FRAGMENTS, Plan()).keys.get("names", [])
        for name in fragments:
            archive.fragments.remove(name)
        with archive.write_lock:
            # Otherwise some of the rows are gone, and with them what to look for.
            is_all_listed = verified is not None and not fragments
            values = catalog_values(archive, erasure) if is_all_listed else None
            store_replacements(archive, journal.replacements, erasure.captures)
            # Expiry and thinning are there to make room, which padding does not.
            remove_records(archive, erasure, {} if journal.is_expiry else verified or {})
        try:
            for forgetter in self._forgetters():
                forgetter.apply(erasure, journal.plans.get(forgetter.name, Plan()))
        finally:  # a fault in derived data must not keep the records themselves on the disk
            clear_files(archive, set(erasure.captures), verified or {})
        if erasure.captures or erasure.referring or fragments:
            archive.versions.prune()
            archive.versions.renditions.scrub()
            archive.database.scrub(values)
        self._settings.scrub()
        self._path.unlink()
