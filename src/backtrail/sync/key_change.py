"""Encrypts a target under a new key. If it is interrupted, the next round goes on with it."""

from dataclasses import replace

from backtrail.progress import OnProgress, Progress
from backtrail.store.database import Database
from backtrail.sync import membership, segments, state_files
from backtrail.sync.index import Known, SegmentIndex
from backtrail.sync.membership import Membership
from backtrail.sync.vault import KEY_FILE, Vault, file_digest


def finish_key_change(
    settings: Database, own: Membership, vault: Vault, index: SegmentIndex, on_progress: OnProgress
) -> Membership:
    with_both, with_new = own.next_key_files
    if file_digest(vault.key_file) == own.key_file:
        vault.target.write(KEY_FILE, with_both)  # from now on, the other devices stop writing
    known, names = (
        index.segments(),
        [*vault.names(state_files.FOLDER), *vault.names(segments.FOLDER)],
    )
    for done, name in enumerate(names):
        on_progress(Progress("Changing the key", done, len(names)))
        is_read = known.get(name, Known()).stamp == vault.files[name].stamp
        if data := vault.read(name):
            stamp = vault.write(name, data).stamp
            if is_read:
                index.note_stamp(name, stamp)
    vault.target.delete_drafts()
    vault.target.write(KEY_FILE, with_new)
    changed = replace(
        own,
        keys=own.keys[:1],
        key_file=file_digest(with_new),
        revoked=[*own.keys[1:], *own.revoked],
        next_key_files=[],
    )
    return membership.save(settings, changed)
