"""One round of sync. Each step can be repeated, so a round may be cut off anywhere."""

from contextlib import suppress
from datetime import UTC, datetime

from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.ingest.replica import Replica
from backtrail.progress import OnProgress
from backtrail.store.digests import keyed_digest
from backtrail.store.peer_keys import add_peer_keys
from backtrail.sync.entries import Entries, Kind
from backtrail.sync.forget_log import ForgetLog
from backtrail.sync.index import SegmentIndex
from backtrail.sync.interface import Round
from backtrail.sync.items import Items
from backtrail.sync.membership import Membership, announce
from backtrail.sync.receiving import Receiver
from backtrail.sync.sending import Sender
from backtrail.sync.state_files import StateFiles
from backtrail.sync.targets import RECORDS
from backtrail.sync.vault import Vault


class RemovedError(BacktrailError):
    """Another device has removed this one."""


def run_round(
    core: Core,
    own: Membership,
    vault: Vault,
    index: SegmentIndex,
    on_progress: OnProgress,
    *,
    reread: bool = False,
) -> Round:
    """Sync once: merge the entries, apply forgets and edits, receive, send and publish."""
    entries = Entries(core.settings)
    items = Items(core.settings, entries, core.all(Replica))
    state_files = StateFiles(core.settings, entries, vault)
    forgets = ForgetLog(core, entries, index)
    receiver = Receiver(core, vault, entries, index, forgets)
    sender = Sender(core, vault, entries, index, forgets, own.device)

    def publish() -> None:
        announce(entries, own)
        state_files.write()
        # Only now, or a device could find a segment gone with nothing to say why.
        if retired := entries.removed(vault.names(RECORDS)):
            for name in retired:
                vault.delete(name)
            vault.target.delete_drafts()

    state_files.read()
    if entries.removed([own.device]):
        raise RemovedError("Another device has removed this one, so it no longer syncs.")
    _share_keys(core, entries)
    # Forgets and rules first, since they decide which records may come in.
    forgets.load()
    forgets.erase_here()
    items.merge(forgets.erased_among)
    entries.scrub()
    try:
        receiver.receive(on_progress, reread=reread)
        forgets.check_arrivals()
        sender.purge(on_progress)
        sender.send(on_progress)
        sender.compact()
    except BacktrailError:
        with suppress(BacktrailError):  # a forget must travel even if a disk has no room for more
            publish()
        raise
    publish()
    return Round(datetime.now(UTC), sender.count, receiver.count, sorted(vault.problems.values()))


def _share_keys(core: Core, entries: Entries) -> None:
    """Publish this home's digest key, and store the others'.

    A POST is matched, and a tombstone read, with the key of the home that wrote it.
    """
    key = core.archive.key
    entries.add(Kind.KEY, key, keyed_digest(key, "entry", "")[:20])
    core.exclusions.peer_keys = add_peer_keys(
        core.home.path, {*entries.of(Kind.KEY, bytes).values()} - {key}
    )
