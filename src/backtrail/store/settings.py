"""The settings: the one SQLite file of what the user authored, and its last good copy."""

import logging
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from backtrail.errors import BacktrailError, DamageError
from backtrail.store import erased, exclusions, key
from backtrail.store.atomic import draft_of, put_in_place, write_atomically
from backtrail.store.database import Database, NoRoomError, Value, remove_database
from backtrail.store.fragments import Fragments
from backtrail.store.migrations import Schema, migrate

_MISSING_NAME = re.compile(r"no such (table|column)|table \w+ has no column")

log = logging.getLogger(__name__)


class Settings(Database):
    def __init__(self, path: Path) -> None:
        self.last_good = last_good_of(path)
        self._changes_copied = 0
        super().__init__(path, durable=True)

    def damage(self, symptom: str) -> DamageError:
        if self.last_good.exists():
            made = datetime.fromtimestamp(self.last_good.stat().st_mtime).astimezone()
            cure = f"`backtrail repair --settings` puts back the last good copy, of {made:%F %R}."
        else:
            cure = "Restore a backup, or begin again with `backtrail repair --new-settings`."
        return DamageError(
            f"{self.path} is damaged: {symptom}. {cure} `export` still writes the whole archive."
        )

    def is_damage(self, message: str) -> bool:
        """Also count a missing table or column as damage, since migrations made them all."""
        return super().is_damage(message) or bool(_MISSING_NAME.match(message))

    def scrub(self, erased: Collection[Value] | None = None) -> None:
        """Scrub the file, and renew the last good copy, which must not keep what was deleted."""
        with self.lock:
            super().scrub()
            try:
                self.keep_copy()
            except (NoRoomError, OSError):
                self.last_good.unlink(missing_ok=True)

    def keep_copy(self) -> None:
        """Renew the last good copy. Raises DamageError instead if this file is damaged."""
        with self.lock:
            draft = draft_of(self.last_good)
            draft.unlink(missing_ok=True)
            try:
                self.verify()
                self.execute("VACUUM INTO ?", [str(draft)])
                put_in_place(draft, self.last_good)
            finally:
                draft.unlink(missing_ok=True)
            self._changes_copied = self._connection.total_changes

    def keep_copy_if_changed(self) -> None:
        with self.lock, suppress(BacktrailError, OSError):  # the earlier copy then stays
            if self._connection.total_changes != self._changes_copied:
                self.keep_copy()

    def close(self) -> None:
        with self.lock:
            if self._changes_copied >= 0:
                self.keep_copy_if_changed()
            self._changes_copied = -1
            super().close()


def open_settings(path: Path, schemas: Sequence[Schema] = ()) -> Settings:
    """Open the settings, and migrate the store's own tables and those of `schemas`.

    A missing file is restored from its last good copy.
    """
    copy = last_good_of(path)
    if copy.exists() and not path.exists():
        restore_last_good(path)
        log.warning("%s was missing. Its last good copy was put back.", path)
    was_left_open = Path(f"{path}-wal").exists()
    settings = Settings(path)
    try:
        if settings.version == 0 and copy.exists():
            raise settings.damage("it is empty")
        migrate(settings, [exclusions.SCHEMA, erased.SCHEMA, key.SCHEMA, *schemas])
    except BaseException:
        Database.close(settings)  # with no copy taken
        raise
    if was_left_open or not copy.exists():
        with suppress(BacktrailError, OSError):
            settings.keep_copy()
    return settings


def last_good_of(path: Path) -> Path:
    return path.with_name(f"{path.stem}.last-good.sqlite")


def restore_last_good(path: Path) -> None:
    """Replace closed settings with their last good copy."""
    copy = last_good_of(path).read_bytes()
    set_aside(path)
    write_atomically(path, copy)


def set_aside(path: Path) -> None:
    """Move closed settings to `damaged/`."""
    for part in (path, Path(f"{path}-wal")):
        if part.exists() and (data := part.read_bytes()):
            Fragments(path.parent).keep(data, part.name)
    remove_database(path)
