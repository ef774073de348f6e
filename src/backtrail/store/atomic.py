"""Files that appear whole or not at all, and that only their owner can read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def draft_of(path: Path) -> Path:
    """Where the file is written first. A crash leaves it there, until the next attempt."""
    return path.with_name(f".{path.name}.part")


@contextmanager
def written_atomically(path: Path) -> Iterator[BinaryIO]:
    """A link is followed. A pipe or device cannot be swapped for a draft, and is written to."""
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:
            yield stream
        return
    path = Path(os.path.realpath(path))
    draft = draft_of(path)
    try:
        draft.unlink(missing_ok=True)
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        sync_folder(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    with written_atomically(path) as file:
        file.write(data)


def sync_folder(folder: Path) -> None:
    """Make new, renamed and removed names outlive a power cut, where the system offers that."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
