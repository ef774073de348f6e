"""The storage that devices share: a folder, or an S3 bucket."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from backtrail.errors import BacktrailError, UsageError
from backtrail.page.hosts import is_loopback
from backtrail.page.urls import host_of
from backtrail.store.atomic import draft_of, write_atomically
from backtrail.sync.interface import BucketAccess

FOLDERS = STATE, RECORDS = "state", "records"


class TargetError(BacktrailError):
    """The target cannot be used just now. Nothing is lost by trying again later."""


class File(NamedTuple):
    size: int
    stamp: str  # changes when the file does


class Target(ABC):
    """Storage for named files, which every device can reach."""

    @abstractmethod
    def files(self) -> dict[str, File]:
        """List the files at the top and in `FOLDERS`, by name."""

    @abstractmethod
    def read(self, name: str) -> bytes:
        """A file's bytes. Raises FileNotFoundError if it is not there."""

    @abstractmethod
    def write(self, name: str, data: bytes) -> File:
        """Write a file, which appears whole or not at all."""

    @abstractmethod
    def delete(self, name: str) -> None: ...

    def create(self) -> None:  # noqa: B027
        """Create the folder for a new archive."""

    def delete_drafts(self) -> None:  # noqa: B027
        """Remove what interrupted writes have left."""


class Folder(Target):
    def __init__(self, path: Path) -> None:
        self._path = path

    def files(self) -> dict[str, File]:
        found = {}
        for folder in ("", *FOLDERS):
            with (
                self._explained(),
                suppress(FileNotFoundError),
                os.scandir(self._path / folder) as entries,
            ):
                for entry in entries:
                    # Hidden files are drafts: ours, or a carrier's such as Syncthing.
                    with suppress(FileNotFoundError):
                        if entry.is_file() and not entry.name.startswith((".", "~")):
                            found[f"{folder}/{entry.name}".lstrip("/")] = _file(entry.stat())
        return found

    def read(self, name: str) -> bytes:
        with self._explained():
            return (self._path / name).read_bytes()

    def write(self, name: str, data: bytes) -> File:
        path = self._path / name
        try:
            if "/" in name:  # but never the folder itself: its disk may have been unplugged
                path.parent.mkdir(exist_ok=True)
            if path.is_symlink() or path.is_fifo():  # planted, to have us write somewhere else
                path.unlink()
            write_atomically(path, data)
            return _file(path.stat())
        except OSError as error:
            raise TargetError(f"Cannot write to {self._path}: {error.strerror}.") from None

    def delete(self, name: str) -> None:
        with self._explained():
            (self._path / name).unlink(missing_ok=True)

    def create(self) -> None:
        if not self._path.parent.is_dir():
            raise TargetError(f"There is no folder {self._path.parent}.")
        with self._explained():
            self._path.mkdir(mode=0o700, exist_ok=True)

    def delete_drafts(self) -> None:
        for folder in FOLDERS:
            for draft in (self._path / folder).glob(draft_of(Path("*")).name):
                self.delete(f"{folder}/{draft.name}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise
        except OSError as error:
            raise TargetError(f"Cannot use {self._path}: {error.strerror}.") from None


class Bucket(Target):
    def __init__(self, url: str, access: BucketAccess) -> None:
        from obstore.store import S3Store

        # Given no keys, the library would ask a cloud's metadata service for some.
        if not (access.access_key_id and access.secret_access_key):
            raise UsageError("A bucket needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
        self._url, parts = url, urlsplit(url)
        config: Any = {name: value for name, value in asdict(access).items() if value}
        with self._explained():
            self._store = S3Store(
                parts.netloc,
                prefix=parts.path.strip("/") or None,
                config=config,
                client_options={"allow_http": True, "timeout": timedelta(minutes=30)},
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=30)},
            )

    def files(self) -> dict[str, File]:
        with self._explained():
            return {
                each["path"]: File(each["size"], each["e_tag"] or "")
                for folder in (None, *FOLDERS)
                for each in self._store.list_with_delimiter(folder)["objects"]
            }

    def read(self, name: str) -> bytes:
        with self._explained():
            return bytes(self._store.get(name).bytes())

    def write(self, name: str, data: bytes) -> File:
        # In one part, since the parts of an interrupted upload would stay out of sight.
        with self._explained():
            return File(len(data), self._store.put(name, data, use_multipart=False)["e_tag"] or "")

    def delete(self, name: str) -> None:
        with self._explained(), suppress(FileNotFoundError):
            self._store.delete(name)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from obstore.exceptions import BaseError

        try:
            yield
        except BaseError as error:
            code = re.search(r"<Code>(\w+)</Code>", str(error))
            reason = f"it answered {code[1]}" if code else "it did not answer, or refused"
            raise TargetError(f"Cannot use {self._url}: {reason}.") from None


def open_target(address: str, access: BucketAccess, *, loopback_only: bool) -> Target:
    if not address.startswith("s3://"):
        return Folder(Path(address))
    if loopback_only and not is_loopback(host_of(access.endpoint)):
        raise UsageError("The bucket is on another machine, but loopback_only is set.")
    return Bucket(address, access)


def _file(status: os.stat_result) -> File:
    return File(status.st_size, f"{status.st_size} {status.st_mtime_ns}")
