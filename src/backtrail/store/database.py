"""A SQLite file that threads can share and that can be scrubbed."""

import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from backtrail.errors import BacktrailError, DamageError

Row = sqlite3.Row
Value = str | bytes | int  # for a scrub: a text, or a 64-bit hash
Parameters = Sequence[Any] | Mapping[str, Any]

_PAGE_SIZE = 2048  # small, since a row leaves part of its last page empty
_DAMAGE_CODES = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_DAMAGE_MESSAGES = ("Could not decode to UTF-8", "unsupported file format", "malformed JSON")
_OUR_MISTAKES = (sqlite3.IntegrityError, sqlite3.ProgrammingError)


class NoRoomError(BacktrailError):
    """The disk is too full for a change to a database."""


class Database:
    """One connection, shared under a lock, that turns SQLite's errors into Backtrail's."""

    def __init__(self, path: Path, *, durable: bool = False) -> None:
        """Open or create `path`. A `durable` one syncs every commit."""
        self.path = path
        self._is_durable = durable
        self._domain_errors = _DomainErrors(self)
        self.lock = threading.RLock()  # whoever holds it keeps other threads out
        self._connect()

    def damage(self, symptom: str) -> DamageError:
        """The error to raise when this file turns out to be damaged."""
        return DamageError(f"{self.path} is damaged: {symptom}.")

    def is_damage(self, message: str) -> bool:
        """Whether an error message means damage, though SQLite's error code does not say so."""
        return message.startswith(_DAMAGE_MESSAGES)

    def verify(self) -> None:
        """Read the whole file, and raise if its structure is damaged."""
        with self.lock:
            self.execute("PRAGMA shrink_memory")  # what counts is on the disk
            if (finding := self.value("PRAGMA integrity_check(1)")) != "ok":
                raise self.damage(finding.splitlines()[-1])

    @property
    def version(self) -> int:
        """The format of the file; 0 for a new one."""
        return int(self.value("PRAGMA user_version"))

    @property
    def revision(self) -> int:
        """A number that changes whenever this process changes a row."""
        return self._connection.total_changes

    def set_version(self, version: int) -> None:
        self.execute(f"PRAGMA user_version = {version:d}")

    def execute_script(self, script: str) -> None:
        """Run statements in one transaction, which sqlite3's `executescript` would commit."""
        statement = ""
        with self.transaction():
            for part in script.split(";"):
                statement += f"{part};"
                if sqlite3.complete_statement(statement):
                    self._connection.execute(statement)
                    statement = ""

    def rows(self, sql: str, parameters: Parameters = ()) -> list[sqlite3.Row]:
        with self.lock, self._domain_errors:
            return self._connection.execute(sql, parameters).fetchall()

    def column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return [row[0] for row in self.rows(sql, parameters)]

    def pairs(self, sql: str, parameters: Parameters = ()) -> dict[Any, Any]:
        """A dict from each row's first column to its second."""
        return {row[0]: row[1] for row in self.rows(sql, parameters)}

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def execute(self, sql: str, parameters: Parameters = ()) -> int:
        """Run one statement and return how many rows it changed."""
        with self.lock, self._domain_errors:
            changed = self._connection.execute(sql, parameters).rowcount
            if not self._connection.in_transaction:
                self._after_commit()
            return changed

    def execute_many(self, sql: str, parameters: Iterable[Parameters]) -> None:
        with self.transaction():
            self._connection.executemany(sql, parameters)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Run a block atomically, with other threads kept out. An inner one joins the outer."""
        with self.lock, self._domain_errors:
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield
            self._after_commit()

    def scrub(self, erased: Collection[Value] | None = None) -> None:
        """Leave no trace of deleted rows, in the file or its log.

        Given all the values that were `erased`, a derived store need not rewrite itself.
        """
        with self.lock:
            self._empty_log()
            self._rewrite("VACUUM")

    def close(self) -> None:
        with self.lock:
            self._connection.close()

    def _connect(self) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._domain_errors, ExitStack() as on_failure:
            self._connection = sqlite3.connect(
                self.path, isolation_level=None, check_same_thread=False
            )
            on_failure.callback(self._connection.close)
            self._connection.row_factory = sqlite3.Row
            self._connection.executescript(
                f"""PRAGMA page_size = {_PAGE_SIZE};
                    PRAGMA journal_mode = WAL;
                    PRAGMA synchronous = {"FULL" if self._is_durable else "NORMAL"};
                    PRAGMA secure_delete = ON;
                    PRAGMA foreign_keys = ON;"""
            )
            on_failure.pop_all()

    def _after_commit(self) -> None:
        """A hook for subclasses, called after each commit."""

    def _rewrite(self, sql: str) -> None:
        try:
            self.execute(sql)
        finally:
            self._empty_log()

    def _empty_log(self) -> None:
        if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise BacktrailError(f"Another program is reading {self.path}. Close it and retry.")


def remove_database(path: Path) -> None:
    """Delete a closed database. Its log goes first, so that a new file never meets it."""
    for suffix in ("-wal", "-shm", "-pages", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


class _DomainErrors:
    """A context that turns SQLite's errors into Backtrail's.

    It is a class, since a generator around every statement would cost more than most of them.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, UnicodeDecodeError) and error.object.startswith(b"malformed data"):
            raise self._database.damage("its schema is garbled") from error
        if isinstance(error, sqlite3.DatabaseError) and not isinstance(error, _OUR_MISTAKES):
            code = getattr(error, "sqlite_errorname", "")
            if code.startswith(_DAMAGE_CODES) or self._database.is_damage(str(error)):
                symptom = str(error).partition(" with text")[0]  # which may be an address
                raise self._database.damage(symptom) from error
            kind = NoRoomError if code == "SQLITE_FULL" else BacktrailError
            raise kind(f"Cannot use {self._database.path}: {error}.") from error
