"""Derived stores: SQLite files that are never migrated, but made again from the WARC files.

Whichever process finds one damaged leaves a mark beside it. A marked store is rebuilt when it
is next opened, or by the running service.
"""

import logging
import shutil
import sqlite3
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from backtrail.errors import BacktrailError, DerivedDamageError, NewerFormatError
from backtrail.store.database import Database, NoRoomError, Parameters, Row, Value, remove_database
from backtrail.store.deleted_values import DeletedValues
from backtrail.store.large_database import LargeDatabase

_MARK = ".damaged"
_DEFINITIONS = "SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite%'"

damage_marked = threading.Event()  # by this process
log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class DerivedSchema:
    """The tables of a derived store, and what a scrub of it must look for."""

    version: int  # raise it whenever the tables, or what goes into them, change
    tables: str
    # For a large store: by table, the columns that hold anything of a page.
    watched: Mapping[str, Sequence[str]] = field(default_factory=dict)
    hashed: Sequence[str] = ()  # and the tables and indexes that hold 64-bit hashes of that


class DerivedStore(LargeDatabase):
    """A derived store, opened for writing by the holder of the home's lock."""

    def __init__(
        self,
        path: Path,
        schema: DerivedSchema,
        on_reset: Callable[[], None] = lambda: None,
        *,
        durable: bool = False,
    ) -> None:
        """Open the store.

        A missing, damaged or outdated file is made anew, empty. `on_reset` then queues the work
        that fills it.
        """
        self._schema, self._on_reset = schema, on_reset
        self.hashed = schema.hashed
        self._deleted = DeletedValues(path, schema.watched)
        try:
            with ExitStack() as on_failure:
                super().__init__(path, durable=durable)
                on_failure.callback(self._connection.close)
                if not self.is_marked and self._is_current():
                    self._deleted.watch(self._connection)
                    on_failure.pop_all()
                    return
        except DerivedDamageError as error:
            log.warning("%s", error)
        on_reset()  # first, so that a crash repeats it
        self._create()

    def damage(self, symptom: str) -> DerivedDamageError:
        return mark_damaged(self.path, symptom)

    @property
    def is_marked(self) -> bool:
        return _mark_of(self.path).exists()

    @property
    def is_watched(self) -> bool:
        return bool(self._schema.watched)

    def note_replaced(self, value: Value) -> None:
        """Remember a watched column's old value for the next scrub. Call it before the update."""
        self._deleted.note(value)

    def renew(self) -> None:
        """Empty the store while it is in use, and queue the work that fills it."""
        self._on_reset()
        self.replace()

    def replace(self) -> None:
        """Swap the file for an empty one."""
        with self.lock:
            self._connection.close()
            self._create()

    def scrub(self, erased: Collection[Value] | None = None) -> None:
        """Leave no trace of deleted rows. Without room for that, mark the store to be rebuilt."""
        try:
            with self.lock:
                super().scrub(self._deleted.values if erased is None else erased)
                self._deleted.clear()
        except NoRoomError:
            mark_damaged(self.path, "")
            log.warning("There is no room to rewrite %s, so it is made again.", self.path)

    def close(self) -> None:
        if self._deleted.values:
            with suppress(BacktrailError):  # the next scrub then rewrites the file
                self.scrub()
        super().close()
        if self.is_marked:
            remove_database(self.path)

    def _is_current(self) -> bool:
        if self.version > self._schema.version:
            raise NewerFormatError.of(self.path, self.version)
        if self.version < self._schema.version:
            return False
        with closing(sqlite3.connect(":memory:")) as model:
            model.executescript(self._schema.tables)
            if not {sql for (sql,) in model.execute(_DEFINITIONS)} <= {*self.column(_DEFINITIONS)}:
                raise self.damage("its tables are not as they were made")
        return True

    def _create(self) -> None:
        remove_database(self.path)
        _mark_of(self.path).unlink(missing_ok=True)
        self._connect()
        with self.transaction():
            self.execute_script(self._schema.tables)
            self.set_version(self._schema.version)
        self._deleted.clear()
        self._deleted.watch(self._connection)


class DerivedReader(Database):
    """A derived store that another process writes. It is reopened if that replaces the file."""

    def damage(self, symptom: str) -> DerivedDamageError:
        return mark_damaged(self.path, symptom)

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        with self.lock:
            with suppress(FileNotFoundError):
                if self.path.stat().st_ino != self._inode:
                    self._connection.close()
                    self._connect()
            return super().rows(sql, parameters)

    def _connect(self) -> None:
        super()._connect()
        self._inode = self.path.stat().st_ino


def mark_damaged(path: Path, symptom: str) -> DerivedDamageError:
    """Mark a derived file or folder to be rebuilt. Returns the error to raise."""
    with suppress(OSError):
        _mark_of(path).touch()
        damage_marked.set()
    return DerivedDamageError(f"{path} is damaged: {symptom}. It is made again from the records.")


def marked_in(folder: Path) -> list[Path]:
    """The files and folders that are marked as damaged, at any depth."""
    return [mark.with_suffix("") for mark in folder.rglob(f"*{_MARK}")]


def unmark(path: Path) -> None:
    _mark_of(path).unlink(missing_ok=True)


def discard_derived(home: Path) -> None:
    """Delete all of a home's derived data. The catalog goes first, so that a crash repeats this."""
    remove_database(home / "derived" / "catalog.sqlite")
    shutil.rmtree(home / "derived", ignore_errors=True)


def _mark_of(path: Path) -> Path:
    return path.with_name(path.name + _MARK)
