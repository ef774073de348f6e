"""This device's tie to a target."""

from dataclasses import dataclass, field

import msgspec

from backtrail.store.database import Database
from backtrail.sync.interface import BucketAccess, Round


@dataclass(frozen=True, slots=True)
class Membership:
    target: str
    access: BucketAccess
    keys: list[str] = field(repr=False)  # the first encrypts; others remain during a change of key
    key_file: str  # the digest of the key file that holds them
    device: str
    name: str
    place: str  # tells this home from a copy of it
    revoked: list[str] = field(default_factory=list, repr=False)  # keys that are no longer trusted
    # During a change of key: the file with the old and the new key, and that with the new alone.
    next_key_files: list[bytes] = field(default_factory=list, repr=False)
    last: Round | None = None
    version: int = 1


def load(settings: Database) -> Membership | None:
    stored = settings.value("SELECT json FROM sync_membership")
    return msgspec.json.decode(stored, type=Membership) if stored else None


def save(settings: Database, membership: Membership) -> Membership:
    sql = "INSERT OR REPLACE INTO sync_membership VALUES (1, ?)"
    settings.execute(sql, [msgspec.json.encode(membership).decode()])
    return membership
