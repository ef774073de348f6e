"""Encrypts a target under a new key."""

from dataclasses import replace

from backtrail.progress import OnProgress, Progress
from backtrail.store.database import Database
from backtrail.sync import membership
from backtrail.sync.index import SegmentIndex
from backtrail.sync.membership import Membership
from backtrail.sync.targets import FOLDERS
from backtrail.sync.vault import KEY_FILE, Vault, file_digest


def finish_key_change(
    settings: Database, own: Membership, vault: Vault, index: SegmentIndex, on_progress: OnProgress
) -> Membership:
    """Encrypt every file under the new key. If interrupted, the next round repeats it."""
    with_both, with_new = own.next_key_files
    if file_digest(vault.key_file) == own.key_file:
        vault.target.write(KEY_FILE, with_both)  # from now on, the other devices stop writing
    segments = index.segments()
    names = [name for folder in FOLDERS for name in vault.names(folder)]
    for done, name in enumerate(names):
        on_progress(Progress("Changing the key", done, len(names)))
        is_read = name in segments and segments[name].stamp == vault.files[name].stamp
        if data := vault.read(name):
            stamp = vault.write(name, data).stamp
            if is_read:
                index.note_stamp(name, stamp)
    vault.target.delete_drafts()
    vault.target.write(KEY_FILE, with_new)
    revoked = [*own.keys[1:], *own.revoked]
    own = replace(own, keys=own.keys[:1], revoked=revoked, next_key_files=[])
    return membership.save(settings, replace(own, key_file=file_digest(with_new)))
