"""An encrypted backup: a ZIP file of the tar file under a random key, and of that key.

The library encrypts under a passphrase only what fits in memory.
"""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from backtrail.errors import DamageError
from backtrail.store import encryption

_KEY, _TAR = "key.age", "backup.tar.age"


def is_encrypted(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


@contextmanager
def writing(file: IO[bytes], passphrase: str | None) -> Iterator[IO[bytes]]:
    """A stream that encrypts the tar file into `file`; without a passphrase, `file` itself."""
    if not passphrase:
        yield file
        return
    key = encryption.new_key()
    with zipfile.ZipFile(file, "w") as bundle:
        bundle.writestr(_KEY, encryption.lock_keys([key], passphrase))
        with (
            bundle.open(_TAR, "w", force_zip64=True) as member,
            encryption.encrypting(member, key) as plain,
        ):
            yield plain


@contextmanager
def reading(file: IO[bytes], passphrase: str | None) -> Iterator[IO[bytes]]:
    """A stream of the decrypted tar file. Raises DamageError if it is not whole."""
    if not passphrase:
        yield file
        return
    try:
        with zipfile.ZipFile(file) as bundle:
            keys = encryption.unlock_keys(bundle.open(_KEY).read(2**16), passphrase)
            with encryption.decrypting(bundle.open(_TAR), keys) as plain:
                yield plain
    except (zipfile.BadZipFile, KeyError):
        raise DamageError("It is cut short, or no backup.") from None
