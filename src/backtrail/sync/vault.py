"""A target as seen with its key: files with random names, each encrypted with age."""

import hashlib
import secrets
from collections.abc import Mapping
from contextlib import suppress

from backtrail.errors import DamageError, NewerFormatError
from backtrail.store import encryption
from backtrail.sync.membership import Membership
from backtrail.sync.targets import File, Target, TargetError

FORMAT = 1
FORMAT_FILE, KEY_FILE = "format", "key.age"
MAX_FILE_BYTES = 4 * 2**30
_MAX_KEY_FILE_BYTES = 2**16


def new_name(folder: str) -> str:
    return f"{folder}/{secrets.token_hex(10)}.age"


def read_key_file(target: Target, files: Mapping[str, File]) -> bytes | None:
    """Read a target's key file; None if it holds no archive. A newer format is refused."""
    if FORMAT_FILE in files and files[FORMAT_FILE].size < _MAX_KEY_FILE_BYTES:
        found = target.read(FORMAT_FILE).strip()
        if found.isdigit() and len(found) < 10 and int(found) > FORMAT:
            raise NewerFormatError.of("The target", int(found))
    if KEY_FILE not in files:
        return None
    return target.read(KEY_FILE) if files[KEY_FILE].size < _MAX_KEY_FILE_BYTES else b""


class Vault:
    """Reads and writes a target's encrypted files for one round, noting faults in `problems`."""

    def __init__(self, target: Target, membership: Membership) -> None:
        self.target = target
        self.files = target.files()
        self.problems: dict[str, str] = {}
        self._keys, self._revoked = membership.keys, membership.revoked
        if (key_file := read_key_file(target, self.files)) is None:
            raise TargetError(
                f"{membership.target} is empty or not there, so nothing was synced. Plug it in, "
                "or if it is gone for good, fill it anew with `backtrail sync join`."
            )
        self.key_file = key_file

    def names(self, folder: str) -> list[str]:
        return sorted(name for name in self.files if name.startswith(f"{folder}/"))

    def read(self, name: str) -> bytes | None:
        """Read and decrypt a file. None if it is missing or cannot be trusted."""
        try:
            if name not in self.files:
                raise FileNotFoundError
            if self.files[name].size > MAX_FILE_BYTES:
                raise DamageError
            data = self.target.read(name)
            with suppress(DamageError):
                return encryption.decrypt(data, self._keys)
            # A device that had not heard of a new key wrote it, and sends it again once it has.
            encryption.decrypt(data, self._revoked)
            self.delete(name)
        except FileNotFoundError:
            self.note_missing(name)
        except DamageError:
            self.problems[name] = f"{name} is incomplete, altered or not this archive's."
        return None

    def write(self, name: str, data: bytes) -> File:
        self.files[name] = self.target.write(name, encryption.encrypt(data, self._keys[0]))
        return self.files[name]

    def delete(self, name: str) -> None:
        if self.files.pop(name, None):
            self.target.delete(name)

    def note_missing(self, name: str) -> None:
        self.problems[name] = f"{name} is missing, or has yet to arrive."

    def note_resent(self, name: str) -> None:
        self.problems[name] = f"{name} was missing or altered. What it held was sent again."


def file_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
