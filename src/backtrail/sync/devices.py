"""The devices' entries: who takes part, and when each was last heard from."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from backtrail.sync.entries import Entries, Kind
from backtrail.sync.interface import Device
from backtrail.sync.membership import Membership

_HEARTBEAT = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class _Device:
    name: str
    heard: datetime


def list_devices(entries: Entries, own: Membership) -> list[Device]:
    """This one first."""
    now = datetime.now(UTC)
    devices = [
        Device(key, each.name, min(each.heard, now), key == own.device)
        for key, each in entries.of(Kind.DEVICE, _Device).items()
    ]
    return sorted(devices, key=lambda each: (not each.is_this, each.name.casefold(), each.id))


def announce(entries: Entries, own: Membership) -> None:
    """Say that this device is here: with any other news, or else once in a while."""
    now, last = datetime.now(UTC), entries.of(Kind.DEVICE, _Device).get(own.device)
    if last is None or abs(now - last.heard) > _HEARTBEAT or entries.all(only_unsent=True):
        entries.add(Kind.DEVICE, _Device(own.name, now), own.device, entries.rank(own.device) + 1)
