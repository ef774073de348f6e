"""The one mechanism of forgetting. Every step can be repeated, so an interrupted one resumes."""

import json
import threading
from collections.abc import Callable, Collection, Iterable
from dataclasses import asdict, replace

from backtrail.archive.archive import Archive
from backtrail.archive.atomic import draft_of, write_atomically
from backtrail.archive.database import Database
from backtrail.archive.erasure import Erasure, plan_erasure
from backtrail.archive.exchange import Exchange
from backtrail.archive.tombstones import Tombstones
from backtrail.errors import BacktrailError


class Eraser:
    def __init__(self, archive: Archive, settings: Database) -> None:
        self.tombstones = Tombstones(settings, archive.key)
        self.lock = threading.RLock()  # whoever holds it sees no WARC file rewritten
        self._archive = archive
        self._settings = settings
        self._journal = archive.folder / "forgetting.json"
        self._forerunners: list[Callable[[Erasure], None]] = []
        self._followers: list[Callable[[Erasure], None]] = []

    def before_erase(self, forerunner: Callable[[Erasure], None]) -> None:
        """Like `on_erase`, for a feature that has to read the pages to know what to drop."""
        self._forerunners.append(forerunner)

    def on_erase(self, follower: Callable[[Erasure], None]) -> None:
        """Have a feature drop what it derived from forgotten visits. It may be called twice.

        Rows of the catalog or the settings need only be deleted: both are scrubbed afterwards.
        """
        self._followers.append(follower)

    def plan(self, capture_ids: Iterable[str], is_expiry: bool = False) -> Erasure:
        return plan_erasure(self._archive, self.tombstones, capture_ids, is_expiry)

    def erase(self, capture_ids: Collection[str], is_expiry: bool = False) -> Erasure:
        with self.lock:
            self.resume()
            newest = self._archive.ledger.newest()
            erasure = self._begin(capture_ids, is_expiry)
            # An open tab may have loaded more meanwhile. From here on, tombstones keep that out.
            if self._archive.ledger.newest() != newest:
                erasure = self._begin(capture_ids, is_expiry)
            self._carry_out(erasure)
            return erasure

    def resume(self) -> None:
        with self.lock:
            draft_of(self._journal).unlink(missing_ok=True)
            if self._journal.exists():
                erasure = Erasure(**json.loads(self._journal.read_bytes()))
                self.tombstones.add(erasure.tombstones)
                self._carry_out(erasure)

    def _begin(self, capture_ids: Iterable[str], is_expiry: bool) -> Erasure:
        erasure = self.plan(capture_ids, is_expiry)
        for forerunner in self._forerunners:
            forerunner(erasure)
        write_atomically(self._journal, json.dumps(asdict(erasure)).encode())
        self.tombstones.add(erasure.tombstones)
        return erasure

    def _carry_out(self, erasure: Erasure) -> None:
        with self._archive.write_lock:
            self._rewrite_survivors(erasure)
            self._archive.files.sync()
            self._archive.ledger.strike(erasure.captures)
        try:
            for follower in self._followers:
                follower(erasure)
        finally:  # a fault in derived data must not keep the records themselves on the disk
            for name in self._archive.ledger.wasteful_files():
                self._compact(name)
        self._archive.versions.prune()
        self._archive.database.scrub()
        self._settings.scrub()
        self._journal.unlink()

    def _rewrite_survivors(self, erasure: Erasure) -> None:
        """Append new copies of records that lean on a forgotten one or name it."""
        archive, gone, referring = self._archive, set(erasure.captures), set(erasure.referring)
        leaning = [key for key in archive.ledger.revisits_of(gone) if key not in gone]
        for capture_id in dict.fromkeys([*leaning, *referring]):
            try:
                is_leaning = archive.ledger.repeated_by(capture_id) in gone
                exchange = (archive.read if is_leaning else archive.read_stored)(capture_id)
            except BacktrailError:
                continue  # damage elsewhere must not keep a page from being forgotten
            if capture_id in referring:
                exchange = _without_referrer(exchange)
            archive.store(exchange, avoiding=gone)

    def _compact(self, name: str) -> None:
        files, ledger = self._archive.files, self._archive.ledger
        with self._archive.write_lock:
            if kept := ledger.contents(name):
                ledger.move(kept, files.copy_spans(name, kept.values()))
            files.remove(name)
            ledger.drop_file(name)


def _without_referrer(exchange: Exchange) -> Exchange:
    return replace(exchange, request_headers=exchange.request_headers.without("referer", "origin"))
