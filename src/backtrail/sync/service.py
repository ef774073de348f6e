"""Joining and leaving a target, and syncing: on request, and by itself while the service runs."""

import logging
import socket
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from backtrail.background import ThreadActivity
from backtrail.core import Core
from backtrail.errors import BacktrailError, UsageError
from backtrail.ingest.replica import Replica
from backtrail.progress import OnProgress, Progress, unwatched
from backtrail.store import encryption
from backtrail.sync import membership
from backtrail.sync.entries import Entries, Kind, new_id
from backtrail.sync.index import Phase, SegmentIndex
from backtrail.sync.interface import BucketAccess, Device, Round, SyncInterface, SyncStatus
from backtrail.sync.items import Items
from backtrail.sync.key_change import finish_key_change
from backtrail.sync.membership import Membership, announce, list_devices
from backtrail.sync.notices import Notice
from backtrail.sync.rounds import RemovedError, run_round
from backtrail.sync.schema import INDEX
from backtrail.sync.state_files import StateFiles
from backtrail.sync.targets import Target, TargetError, open_target
from backtrail.sync.vault import FORMAT, FORMAT_FILE, KEY_FILE, Vault, file_digest, read_key_file

_PERIOD_SECONDS = 300
_MAX_NAME = 60

log = logging.getLogger(__name__)


class _StoppedError(Exception):
    pass


class Sync(ThreadActivity, SyncInterface):
    """The sync service. While Backtrail runs, its thread syncs every five minutes."""

    _join_seconds = 5

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        self._settings = core.settings
        self.entries = Entries(core.settings)
        self.items = Items(core.settings, self.entries, core.all(Replica))
        self.index = SegmentIndex(core.open_derived("sync", INDEX))
        self._lock = threading.Lock()  # held for a round
        self._woken = threading.Event()

    def is_new(self, target: str, access: BucketAccess) -> bool:
        opened = self._open(target, access)
        return read_key_file(opened, opened.files()) is None

    def join(
        self,
        target: str,
        access: BucketAccess,
        passphrase: str,
        name: str = "",
        *,
        share_forgets: bool = True,
    ) -> None:
        with self._lock:
            before = membership.load(self._settings)
            name = _tidy_name(name or (before.name if before else socket.gethostname()))
            keys, key_file = self._unlock(target, access, passphrase)
            earlier = [*before.keys, *before.revoked] if before else []
            is_known = before and not self.entries.removed([before.device])
            own = Membership(
                target,
                access,
                keys,
                file_digest(key_file),
                before.device if before and is_known else new_id(),
                name,
                before.place if before and is_known else self._place(),
                [key for key in earlier if key not in keys],
            )
            self.index.clear()
            with self._settings.transaction():
                # What this device knew of files may be true of another target, or of none.
                self.entries.discard(Kind.SEGMENT)
                if not (before or share_forgets):
                    self.entries.discard(Kind.NOTICE)
                self.entries.send_again()
                self._settings.execute("DELETE FROM sync_state_files")
                membership.save(self._settings, own)
                announce(self.entries, own)
        self.wake()

    def sync(self, on_progress: OnProgress = unwatched, *, reread: bool = False) -> Round:
        with self._lock:
            return self._round(on_progress, reread=reread)

    def status(self) -> SyncStatus:
        if (own := membership.load(self._settings)) is None:
            notices = self.entries.of(Kind.NOTICE, Notice).values()
            return SyncStatus(forgotten_visits=sum(len(each.visits) for each in notices))
        self.index.queue_new(self._core.archive.records)
        edits = len(self.items.edited()) + self.entries.count_unsent_edits()
        read = {name for name, each in self.index.segments().items() if each.phase != Phase.UNREAD}
        return SyncStatus(
            own.target,
            self.devices(),
            self.index.count_queued() + edits,
            len(set(self.entries.ids(Kind.SEGMENT)) - read),
            self._lock.locked(),
            own.last,
        )

    def devices(self) -> list[Device]:
        own = membership.load(self._settings)
        return list_devices(self.entries, own) if own else []

    def remove_device(self, name: str) -> Device:
        self._membership()
        others = [each for each in self.devices() if not each.is_this]
        found = [each for each in others if name.casefold() in (each.id, each.name.casefold())]
        if len(found) != 1:
            known = ", ".join(f"{each.name} ({each.id})" for each in found or others) or "none"
            raise UsageError(f"Name one of the other devices, or give its id: {known}.")
        self.entries.remove([found[0].id])
        self.wake()
        return found[0]

    def change_key(self, passphrase: str, on_progress: OnProgress = unwatched) -> Round:
        encryption.check_passphrase(passphrase)
        with self._lock:
            self._round(on_progress)
            own, key = self._membership(), encryption.new_key()
            # Until all is rewritten, whoever joins needs both keys.
            keys = [key, *own.keys]
            changed = replace(
                own,
                keys=keys,
                next_key_files=[encryption.lock_keys(each, passphrase) for each in (keys, [key])],
            )
            membership.save(self._settings, changed)
            return self._round(on_progress)

    def leave(self) -> None:
        with self._lock:
            own = self._membership()
            self.entries.remove([own.device])
            with suppress(BacktrailError):  # the others are told, if the target is at hand
                files = StateFiles(self._settings, self.entries, self._vault(own))
                files.read()
                files.write()
            self._leave()

    def wake(self) -> None:
        """Have the running service sync soon."""
        self._woken.set()

    def _stop(self) -> None:
        super()._stop()
        self.wake()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                if membership.load(self._settings):
                    self.sync(self._yield_to_browsing)
            except (BacktrailError, _StoppedError):
                pass  # the status tells
            except Exception as error:  # the thread must live to try again
                if not self._stopping.is_set():
                    log.error("Sync failed (%s).", type(error).__name__)
            self._woken.wait(_PERIOD_SECONDS)
            self._woken.clear()

    def _yield_to_browsing(self, _: Progress) -> None:
        if self._stopping.is_set():
            raise _StoppedError
        self._core.pipeline.browsing.wait()

    def _round(self, on_progress: OnProgress, *, reread: bool = False) -> Round:
        own = self._membership()
        self._core.eraser.await_catalog(on_progress)
        if own.place != (place := self._place()):
            own = replace(own, device=new_id(), name=_tidy_name(f"Copy of {own.name}"), place=place)
            membership.save(self._settings, own)
        try:
            vault = self._vault(own)
            if own.next_key_files:
                own = finish_key_change(self._settings, own, vault, self.index, on_progress)
                vault = self._vault(own)
            done = run_round(self._core, own, vault, self.index, on_progress, reread=reread)
        except RemovedError:
            self._leave()
            raise
        except BacktrailError as error:
            failed = Round(datetime.now(UTC), error=str(error))
            with suppress(BacktrailError):
                membership.save(self._settings, replace(self._membership(), last=failed))
            raise
        membership.save(self._settings, replace(own, last=done))
        return done

    def _vault(self, own: Membership) -> Vault:
        vault = Vault(self._open(own.target, own.access), own)
        if file_digest(vault.key_file) not in (own.key_file, *map(file_digest, own.next_key_files)):
            raise TargetError(
                f"The key at {own.target} has been changed, or its file altered. "
                "Join again with the new passphrase: `backtrail sync join`."
            )
        return vault

    def _unlock(
        self, address: str, access: BucketAccess, passphrase: str
    ) -> tuple[list[str], bytes]:
        """Decrypt the target's key file, or create the first one. Returns the keys and the file."""
        target = self._open(address, access)
        files = target.files()
        if (key_file := read_key_file(target, files)) is not None:
            return encryption.unlock_keys(key_file, passphrase), key_file
        if any("/" in name for name in files):
            raise TargetError(
                f"{address} has records but no {KEY_FILE}. Wait until that has arrived."
            )
        encryption.check_passphrase(passphrase)
        keys = [encryption.new_key()]
        key_file = encryption.lock_keys(keys, passphrase)
        target.create()
        target.write(FORMAT_FILE, f"{FORMAT}\n".encode())
        target.write(KEY_FILE, key_file)
        return keys, key_file

    def _open(self, address: str, access: BucketAccess) -> Target:
        home = self._core.home.path
        if not address.startswith("s3://") and Path(address).resolve().is_relative_to(home):
            raise UsageError("Choose a folder outside the data folder.")
        return open_target(address, access, loopback_only=self._core.config.loopback_only)

    def _membership(self) -> Membership:
        if (own := membership.load(self._settings)) is None:
            raise BacktrailError(
                "This home does not sync. Start with `backtrail sync join TARGET`."
            )
        return own

    def _place(self) -> str:
        """The inode of the home's folder, which tells this home from a copy of it."""
        return str(self._core.home.path.stat().st_ino)

    def _leave(self) -> None:
        self.index.clear()
        with self._settings.transaction():
            for table in ("membership", "state_files", "bases"):
                self._settings.execute(f"DELETE FROM sync_{table}")
            # A forget that has not reached the target waits for the next join.
            sql = "DELETE FROM sync_entries WHERE is_sent OR kind != ?"
            self._settings.execute(sql, [Kind.NOTICE])
        self._settings.scrub()


def _tidy_name(name: str) -> str:
    return "".join(filter(str.isprintable, " ".join(name.split())))[:_MAX_NAME] or "Unnamed"
