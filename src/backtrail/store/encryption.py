"""The age format (age-encryption.org/v1): a random key, kept under a passphrase.

age does not say who wrote a file. But only those who have the key know its public half, which no
file reveals, so a file that it opens came from one of them.
"""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import IO

import pyrage
from pyrage import passphrase as scrypt
from pyrage.x25519 import Identity

from backtrail.errors import BacktrailError, DamageError, UsageError

MIN_PASSPHRASE = 8
_UNREADABLE = "It is incomplete, altered, or under another key."


def check_passphrase(passphrase: str) -> None:
    """Raise if a new passphrase is too short."""
    if len(passphrase) < MIN_PASSPHRASE:
        raise UsageError(f"Choose a passphrase of at least {MIN_PASSPHRASE} characters.")


def new_key() -> str:
    return str(Identity.generate())


def encrypt(data: bytes, key: str) -> bytes:
    return bytes(pyrage.encrypt(data, [Identity.from_str(key).to_public()]))


def decrypt(data: bytes, keys: Sequence[str]) -> bytes:
    try:
        return bytes(pyrage.decrypt(data, [Identity.from_str(key) for key in keys]))
    except pyrage.DecryptError:
        raise DamageError(_UNREADABLE) from None


@contextmanager
def encrypting(target: IO[bytes], key: str) -> Iterator[IO[bytes]]:
    """A stream whose bytes reach `target` encrypted, however many they are."""
    recipients = [Identity.from_str(key).to_public()]
    reader, writer = _pipe()

    def pump() -> None:
        with reader:
            pyrage.encrypt_io(reader, target, recipients)

    with ThreadPoolExecutor(1) as thread:
        pumping = thread.submit(pump)
        # The pipe breaks if the pump fails, which then has the cause.
        with suppress(BrokenPipeError), writer:
            yield writer
        try:
            pumping.result()
        except pyrage.EncryptError as error:
            raise BacktrailError(f"It could not be written: {error}") from None


@contextmanager
def decrypting(source: IO[bytes], keys: Sequence[str]) -> Iterator[IO[bytes]]:
    """The plain bytes of `source` as a stream. Damage ends it early, and is raised on leaving."""
    identities = [Identity.from_str(key) for key in keys]
    reader, writer = _pipe()

    def pump() -> None:
        with writer:
            pyrage.decrypt_io(source, writer, identities)

    with ThreadPoolExecutor(1) as thread, reader:
        pumping = thread.submit(pump)
        yield reader
        reader.read()
        if pumping.exception():
            raise DamageError(_UNREADABLE)


def lock_keys(keys: Sequence[str], passphrase: str) -> bytes:
    """Encrypt keys under a passphrase, as an identity file that `age --identity` takes."""
    return bytes(
        scrypt.encrypt("".join(f"{key}\n" for key in keys).encode(), _normalised(passphrase))
    )


def unlock_keys(locked: bytes, passphrase: str) -> list[str]:
    try:
        return bytes(scrypt.decrypt(locked, _normalised(passphrase))).decode().split()
    except pyrage.DecryptError:
        raise BacktrailError("The passphrase is wrong, or the key file is damaged.") from None


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reader, writer = os.pipe()
    return os.fdopen(reader, "rb"), os.fdopen(writer, "wb")


def _normalised(passphrase: str) -> str:
    """The passphrase in Unicode's NFC, since keyboards compose accents differently."""
    return unicodedata.normalize("NFC", passphrase)
