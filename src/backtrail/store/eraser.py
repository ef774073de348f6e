"""The one mechanism of forgetting. Every step can be repeated, so an interrupted one resumes."""

import json
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from backtrail.errors import BacktrailError, NewerFormatError
from backtrail.store.archive import Archive
from backtrail.store.atomic import draft_of, write_atomically
from backtrail.store.database import Database
from backtrail.store.erasure import Erasure, plan_erasure
from backtrail.store.exchange import Exchange
from backtrail.store.exclusions import Exclusion, Exclusions, Kind
from backtrail.store.selection import Selection

_JOURNAL_FORMAT = 2


@dataclass(frozen=True, slots=True)
class ForgetRequest:
    """What was asked for. It can also name things that have no record in the archive."""

    capture_ids: Collection[str] = ()
    selections: Sequence[Selection] = ()
    is_skipped: Callable[[str], bool] = lambda _: False  # whether a new rule covers an address
    is_expiry: bool = False


@dataclass(frozen=True, slots=True)
class Plan:
    """What one feature will do. It is journalled, so `apply` needs no page to be readable."""

    notes: list[str] = field(default_factory=list)  # whole sentences for the preview
    keys: dict[str, list[Any]] = field(default_factory=dict)  # of the rows that go, by kind
    exclusions: list[Exclusion] = field(default_factory=list)  # they hold before anything is erased


class Forgetter:
    """A service that holds something of pages. The eraser finds every one."""

    name: str  # files its plan in the journal

    def plan(self, erasure: Erasure, request: ForgetRequest) -> Plan:
        """Say what goes, and change nothing. The pages are still there."""
        return Plan()

    def apply(self, erasure: Erasure, plan: Plan) -> None:
        """Drop it, once the catalog has. It may be called twice. The settings get scrubbed."""


@dataclass(frozen=True, slots=True)
class Journal:
    erasure: Erasure
    plans: dict[str, Plan]
    format: int = _JOURNAL_FORMAT


class Eraser:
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
        self._forgetters = forgetters
        self._path = archive.folder / "forgetting.json"

    def plan(self, request: ForgetRequest) -> Journal:
        """What `erase` would do now."""
        erasure = plan_erasure(
            self._archive, self._exclusions, request.capture_ids, request.is_expiry
        )
        return self._with_plans(erasure, request)

    def erase(self, request: ForgetRequest) -> None:
        with self.lock:
            self.resume()
            newest = self._archive.records.newest()
            journal = self._begin(self.plan(request))
            # An open tab may have loaded more meanwhile. From here on, tombstones keep that out.
            if self._archive.records.newest() != newest:
                journal = self._begin(self.plan(request))
            self._carry_out(journal)

    def resume(self) -> None:
        """Finish a forget that was interrupted."""
        with self.lock:
            draft_of(self._path).unlink(missing_ok=True)
            if self._path.exists():
                journal = self._read_journal()
                self._exclude(journal)
                self._carry_out(journal)

    def _with_plans(self, erasure: Erasure, request: ForgetRequest) -> Journal:
        return Journal(
            erasure, {each.name: each.plan(erasure, request) for each in self._forgetters()}
        )

    def _begin(self, journal: Journal) -> Journal:
        write_atomically(self._path, json.dumps(msgspec.to_builtins(journal)).encode())
        self._exclude(journal)
        return journal

    def _exclude(self, journal: Journal) -> None:
        planned = (each for plan in journal.plans.values() for each in plan.exclusions)
        self._exclusions.add([*journal.erasure.tombstones, *planned])

    def _read_journal(self) -> Journal:
        written = json.loads(self._path.read_bytes())
        if (found := written.get("format", 1)) > _JOURNAL_FORMAT:
            raise NewerFormatError.of(self._path, found)
        if found == 1:  # the erasure alone
            written["tombstones"] = [[Kind.TOMBSTONE, *each] for each in written["tombstones"]]
            return self._with_plans(msgspec.convert(written, Erasure), ForgetRequest())
        return msgspec.convert(written, Journal)

    def _carry_out(self, journal: Journal) -> None:
        erasure = journal.erasure
        with self._archive.write_lock:
            self._rewrite_survivors(erasure)
            self._archive.files.sync()
            self._archive.records.strike(erasure.captures)
        try:
            for forgetter in self._forgetters():
                forgetter.apply(erasure, journal.plans.get(forgetter.name, Plan()))
        finally:  # a fault in derived data must not keep the records themselves on the disk
            for name in self._archive.records.wasteful_files():
                self._compact(name)
        if erasure.captures:
            self._archive.versions.prune()
            self._archive.database.scrub()
        self._settings.scrub()
        self._path.unlink()

    def _rewrite_survivors(self, erasure: Erasure) -> None:
        """Append new copies of records that lean on a forgotten one or name it."""
        archive, gone, referring = self._archive, set(erasure.captures), set(erasure.referring)
        leaning = [key for key in archive.records.revisits_of(gone) if key not in gone]
        for capture_id in dict.fromkeys([*leaning, *referring]):
            try:
                is_leaning = archive.records.repeated_by(capture_id) in gone
                exchange = (archive.read if is_leaning else archive.read_stored)(capture_id)
            except BacktrailError:
                continue  # damage elsewhere must not keep a page from being forgotten
            if capture_id in referring:
                exchange = _without_referrer(exchange)
            archive.store(exchange, avoiding=gone)

    def _compact(self, name: str) -> None:
        files, records = self._archive.files, self._archive.records
        with self._archive.write_lock:
            if kept := records.contents(name):
                records.move(kept, files.copy_spans(name, kept.values()))
            files.remove(name)
            records.drop_file(name)


def _without_referrer(exchange: Exchange) -> Exchange:
    return replace(exchange, request_headers=exchange.request_headers.without("referer", "origin"))
