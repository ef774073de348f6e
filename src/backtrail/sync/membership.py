"""This device's membership of a target, and the list of all devices that use it."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import msgspec

from backtrail.store.database import Database
from backtrail.sync.entries import Entries, Kind
from backtrail.sync.interface import BucketAccess, Device, Round

_HEARTBEAT = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class Membership:
    """The target that this device has joined, with its keys and this device's identity there."""

    target: str
    access: BucketAccess
    keys: list[str] = field(repr=False)  # the first encrypts; others remain during a change of key
    key_file: str  # the digest of the key file that holds them
    device: str
    name: str
    place: str  # the home's inode, which tells it from a copy
    revoked: list[str] = field(default_factory=list, repr=False)  # keys that are no longer trusted
    # During a change of key: the file with the old and the new key, and that with the new alone.
    next_key_files: list[bytes] = field(default_factory=list, repr=False)
    last: Round | None = None
    version: int = 1


@dataclass(frozen=True, slots=True)
class _Device:
    name: str
    heard: datetime


def load(settings: Database) -> Membership | None:
    stored = settings.value("SELECT json FROM sync_membership")
    return msgspec.json.decode(stored, type=Membership) if stored else None


def save(settings: Database, membership: Membership) -> Membership:
    sql = "INSERT OR REPLACE INTO sync_membership VALUES (1, ?)"
    settings.execute(sql, [msgspec.json.encode(membership).decode()])
    return membership


def list_devices(entries: Entries, own: Membership) -> list[Device]:
    """All devices that use the target: this one first, then by name."""
    now = datetime.now(UTC)
    devices = [
        Device(key, each.name, min(each.heard, now), key == own.device)
        for key, each in entries.of(Kind.DEVICE, _Device).items()
    ]
    return sorted(devices, key=lambda each: (not each.is_this, each.name.casefold(), each.id))


def announce(entries: Entries, own: Membership) -> None:
    """Update this device's entry: whenever other entries are to be sent, and at least hourly."""
    now, last = datetime.now(UTC), entries.of(Kind.DEVICE, _Device).get(own.device)
    if last is None or abs(now - last.heard) > _HEARTBEAT or entries.all(only_unsent=True):
        entries.add(Kind.DEVICE, _Device(own.name, now), own.device, entries.rank(own.device) + 1)
