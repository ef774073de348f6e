"""Opens zip and tar files as folders."""

import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import IO, cast

from backtrail.capture.importers.dates import unix_time
from backtrail.capture.importers.files import HIDDEN, NOT_A_FILE, File, Folder
from backtrail.capture.importers.items import Skipped
from backtrail.errors import BacktrailError
from backtrail.store.problem import Problem
from backtrail.store.sql import SECOND
from backtrail.store.streams import Stream, StreamError

_MAX_FOLDER_DEPTH = 64
_ENCRYPTED = 1  # among a zip member's flags


@contextmanager
def unpacked(stream: Stream) -> Iterator[IO[bytes]]:
    """Copy a stream to an unnamed file, since a compressed one cannot seek back cheaply.

    If the stream is damaged, the copy ends there, and the error is raised once it has been used.
    """
    with tempfile.TemporaryFile() as copy:
        try:
            while piece := stream.peek(2**20):
                stream.skip(copy.write(piece))
        except StreamError:
            yield copy
            raise
        yield copy


def zip_folder(file: File, opened: IO[bytes]) -> Folder:
    root, container = Folder(file.label), zipfile.ZipFile(opened)
    if any(member.flag_bits & _ENCRYPTED for member in container.infolist()):
        raise BacktrailError("It is protected by a password. Unzip it, and import the folder.")
    for member in sorted(container.infolist(), key=lambda member: member.header_offset):
        if not member.filename.endswith(("/", "\\")):
            name, modified = member.filename, file.modified
            with suppress(UnicodeError):  # a Mac writes UTF-8 and does not say so
                name = name.encode("cp437").decode()
            with suppress(ValueError):
                modified = datetime(*member.date_time).astimezone(UTC)  # a zip has local times
            _add_member(root, name, member.file_size, modified, partial(container.open, member))
    return root


def tar_folder(file: File, opened: IO[bytes]) -> Folder:
    opened.seek(0)
    root, container = Folder(file.label), tarfile.TarFile(fileobj=opened)
    with suppress(tarfile.ReadError):
        for member in container:
            if member.isfile():
                opener = cast(Callable[[], IO[bytes]], partial(container.extractfile, member))
                modified = unix_time(member.mtime * SECOND) or file.modified
                _add_member(root, member.name, member.size, modified, opener)
            elif not member.isdir():
                root.listing.left_out.append(Skipped(NOT_A_FILE, f"{root.label}/{member.name}"))
    # tarfile takes a broken header for the end, which is really a block of zeros.
    opened.seek(container.offset)
    if opened.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        message = "The tar file is cut off or damaged; the files before that were read."
        root.listing.left_out.append(Problem(file.label, message, container.offset))
    return root


def _add_member(
    root: Folder, path: str, size: int, modified: datetime, opener: Callable[[], IO[bytes]]
) -> None:
    parts = path.replace("\\", "/").split("/", _MAX_FOLDER_DEPTH)
    *parents, name = [part for part in parts if part not in ("", ".", "..")] or ["."]
    if any(part.startswith(".") for part in (*parents, name)):
        root.listing.left_out.append(Skipped(HIDDEN, f"{root.label}/{path}"))
        return
    folder = root
    for parent in parents:
        folder = folder.listing.folders.setdefault(parent, Folder(f"{folder.label}/{parent}"))
    files = folder.listing.files
    key = f"{name}/{len(files)}" if name in files else name  # a zip file can hold a name twice
    files[key] = File(folder, name, size, modified, opener)
