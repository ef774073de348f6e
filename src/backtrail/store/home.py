"""The data folder: where it is, its secrets, and its lock."""

import os
import re
import secrets
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from platformdirs import user_data_path

from backtrail.errors import BacktrailError, DamageError, UsageError
from backtrail.store.atomic import write_atomically
from backtrail.store.config import Config


@dataclass(frozen=True, slots=True)
class Home:
    path: Path

    @classmethod
    def at(cls, path: Path | None = None) -> "Home":
        chosen = path or os.environ.get("BACKTRAIL_HOME") or user_data_path("backtrail", False)
        return cls(Path(chosen).expanduser().resolve())

    @property
    def settings(self) -> Path:
        return self.path / "settings.sqlite"

    @property
    def derived(self) -> Path:
        return self.path / "derived"

    @property
    def new_catalog_mark(self) -> Path:
        """A marker file that exists until a new catalog has every WARC file."""
        return self.derived / "cataloguing"

    @property
    def journal(self) -> Path:
        """The eraser's journal, which exists while a forget is under way."""
        return self.path / "forgetting.json"

    @property
    def rpc_address(self) -> Path:
        """The file with the socket address of the process that holds the lock."""
        return self.path / "owner"

    @property
    def key_path(self) -> Path:
        return self.path / "keys" / "key"

    @property
    def key(self) -> bytes:
        return bytes.fromhex(self._secret("key"))

    @property
    def token(self) -> str:
        return self._secret("token")

    def config(self) -> Config:
        return Config.read(self.path / "config.toml")

    def owns(self, path: Path) -> bool:
        """Whether a path is, or links to, one of the home's databases or WARC files."""
        return self._is_database(path) or _lies_in(path, self.path / "warc")

    def refuse_database(self, path: Path) -> None:
        """Raise if a user's path is one of our databases: closing it would drop our locks."""
        if self._is_database(path):
            raise UsageError(f"{path} is one of Backtrail's own databases. Choose another file.")

    def lock(self) -> BaseFileLock:
        """The home's lock, not yet taken. Creates the folder, for its owner alone."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.chmod(0o700)
        except OSError as error:
            raise BacktrailError(
                f"Cannot use {self.path} as the data folder: {error.strerror}."
            ) from error
        return FileLock(self.path / "lock", mode=0o600, thread_local=False)

    def held(self) -> AbstractContextManager[object]:
        """Take the lock now, or raise if another process has it."""
        try:
            return self.lock().acquire(blocking=False)
        except Timeout:
            raise BacktrailError(f"Backtrail is running for {self.path}. Stop it first.") from None

    def _is_database(self, path: Path) -> bool:
        settings = (Path(f"{self.settings}{suffix}") for suffix in ("", "-wal", "-shm"))
        return _lies_in(path, self.derived, *settings)

    def _secret(self, name: str) -> str:
        """Read a secret from `keys/`. The holder of the lock creates it on first use."""
        path = self.path / "keys" / name
        if not path.exists():
            path.parent.mkdir(mode=0o700, exist_ok=True)
            write_atomically(path, secrets.token_hex(24).encode())
        secret = path.read_bytes().strip()
        if not re.fullmatch(rb"([0-9a-fA-F]{2})+", secret):  # a blank token would let anyone in
            cure = "Put back a copy." if path == self.key_path else "Delete it to get a new one."
            raise DamageError(f"{path} is damaged. {cure}")
        return secret.decode()


def _lies_in(path: Path, *places: Path) -> bool:
    real = Path(os.path.realpath(path))  # unlike `resolve`, it survives a loop of links
    return any(real.is_relative_to(os.path.realpath(place)) for place in places)
