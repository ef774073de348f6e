"""Notices when the home's key is not the one that its digests were made with."""

from contextlib import suppress

from backtrail.errors import DamageError
from backtrail.store.database import Database
from backtrail.store.digests import keyed_digest
from backtrail.store.home import Home
from backtrail.store.migrations import Schema

SCHEMA = Schema("key", ["CREATE TABLE key_check (digest TEXT NOT NULL)"])

WITHOUT_THE_KEY = (
    "Without it, an import or the extension can bring forgotten pages back, links to archived "
    "pages and feeds change, and recorded form posts no longer replay."
)


def checked_key(home: Home, settings: Database) -> bytes:
    """The home's key.

    Raises DamageError unless it is the one that the settings know. A missing key is created only if
    nothing depends on an earlier one.
    """
    known = settings.value("SELECT digest FROM key_check")
    if not home.key_path.exists() and (known or settings.value("SELECT 1 FROM exclusions")):
        raise _key_error(home, "is missing")
    try:
        key = home.key
    except DamageError:
        raise _key_error(home, "is damaged") from None
    if known is None:
        _remember(settings, key)
    elif known != _digest(key):
        raise _key_error(home, "is not the key that this archive was written with")
    return key


def accept_key(home: Home, settings: Database) -> None:
    """Record the present key as the right one, or create one if there is no usable key."""
    with suppress(DamageError):
        _remember(settings, home.key)
        return
    home.key_path.unlink()
    _remember(settings, home.key)


def _remember(settings: Database, key: bytes) -> None:
    with settings.transaction():
        settings.execute("DELETE FROM key_check")
        settings.execute("INSERT INTO key_check VALUES (?)", [_digest(key)])


def _digest(key: bytes) -> str:
    return keyed_digest(key, "key check", "")


def _key_error(home: Home, what: str) -> DamageError:
    return DamageError(
        f"{home.key_path} {what}. Put back keys/key from a backup. {WITHOUT_THE_KEY} "
        "If it is lost for good, run `backtrail repair --new-key`. "
        "`export` still writes the whole archive."
    )
