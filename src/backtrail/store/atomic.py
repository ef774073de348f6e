"""Files that appear whole or not at all, and that only their owner can read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def draft_of(path: Path) -> Path:
    """The temporary path that a file is written to. A crash leaves it until the next try."""
    return path.with_name(f".{path.name}.part")


@contextmanager
def written_atomically(path: Path) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` only once it is whole.

    A link is followed. A pipe or device cannot be replaced, and is written to directly.
    """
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


def put_in_place(draft: Path, path: Path) -> None:
    """Sync a draft that another program wrote, make it private, and rename it to `path`."""
    draft.chmod(0o600)
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    draft.replace(path)
    sync_folder(path.parent)


@contextmanager
def written_unnamed(path: Path) -> Iterator[BinaryIO]:
    """A new file with no name until it is whole, so that even a kill leaves nothing of it.

    Only Linux offers that, and not on every file system. Elsewhere there is a draft.
    """
    try:
        descriptor = os.open(path.parent, getattr(os, "O_TMPFILE", 0) | os.O_WRONLY, 0o600)
    except OSError:
        with written_atomically(path) as file:
            yield file
        return
    with os.fdopen(descriptor, "wb") as file:
        yield file
        file.flush()
        os.fsync(descriptor)
        # Python only follows the link if it is given `src_dir_fd`, which an absolute path ignores.
        os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Fsync a folder, so that its changed names outlive a power cut. Errors are ignored."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
