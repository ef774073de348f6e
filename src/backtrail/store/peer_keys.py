"""The keys of the homes that this one has synced with, under which their records hold digests."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from backtrail.store.atomic import write_atomically


def read_peer_keys(home: Path) -> list[bytes]:
    with suppress(FileNotFoundError, ValueError):  # the next sync writes a damaged file again
        return list(map(bytes.fromhex, _path(home).read_text().split()))
    return []


def add_peer_keys(home: Path, keys: Iterable[bytes]) -> list[bytes]:
    """Store these keys too, and return all that are stored."""
    known = read_peer_keys(home)
    if new := sorted(set(keys) - set(known)):
        write_atomically(_path(home), "".join(f"{key.hex()}\n" for key in [*known, *new]).encode())
    return [*known, *new]


def _path(home: Path) -> Path:
    return home / "keys" / "peers"
