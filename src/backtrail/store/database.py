"""A SQLite file that threads can share and that can be scrubbed."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from backtrail.errors import BacktrailError, DamageError

Row = sqlite3.Row
Parameters = Sequence[Any] | Mapping[str, Any]

_PAGE_SIZE = 2048  # a rendition leaves a fifth of a page empty, on average
_OUR_MISTAKES = (sqlite3.IntegrityError, sqlite3.ProgrammingError)


class Database:
    def __init__(self, path: Path, *, durable: bool = False, cure: str = "") -> None:
        """Open or create `path`. A `durable` one syncs every commit. `cure` is said of damage."""
        self.path = path
        self._domain_errors = _DomainErrors(path, cure)
        self._lock = threading.RLock()
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._domain_errors, ExitStack() as on_failure:
            self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            on_failure.callback(self._connection.close)
            self._connection.row_factory = sqlite3.Row
            self._connection.executescript(
                f"""PRAGMA page_size = {_PAGE_SIZE};
                    PRAGMA journal_mode = WAL;
                    PRAGMA synchronous = {"FULL" if durable else "NORMAL"};
                    PRAGMA secure_delete = ON;
                    PRAGMA foreign_keys = ON;"""
            )
            on_failure.pop_all()

    @property
    def version(self) -> int:
        """The format of the file; 0 for a new one."""
        return int(self.value("PRAGMA user_version"))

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
        with self._lock, self._domain_errors:
            return self._connection.execute(sql, parameters).fetchall()

    def column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return [row[0] for row in self.rows(sql, parameters)]

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def execute(self, sql: str, parameters: Parameters = ()) -> int:
        """Run one statement and return how many rows it changed."""
        with self._lock, self._domain_errors:
            return self._connection.execute(sql, parameters).rowcount

    def execute_many(self, sql: str, parameters: Iterable[Parameters]) -> None:
        with self.transaction():
            self._connection.executemany(sql, parameters)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, with other threads kept out. An inner one joins the outer."""
        with self._lock, self._domain_errors:
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    def scrub(self) -> None:
        """Leave no trace of deleted rows, in the file or its log.

        `secure_delete` zeroes a row, but not the copies that it left when it moved between pages.
        """
        with self._lock:
            self._empty_log()
            self.execute("VACUUM")
            self._empty_log()

    def copy_to(self, path: Path) -> None:
        self.execute("VACUUM INTO ?", [str(path)])

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _empty_log(self) -> None:
        if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise BacktrailError(f"Another program is reading {self.path}. Close it and retry.")


def remove_database(path: Path) -> None:
    """Delete a closed database. Its log goes first, so that a new file never meets it."""
    for suffix in ("-wal", "-shm", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


class _DomainErrors:
    """A class, since a generator around every statement would cost more than most of them."""

    def __init__(self, path: Path, cure: str) -> None:
        self._path, self._cure = path, cure

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, sqlite3.DatabaseError) and not isinstance(error, _OUR_MISTAKES):
            message = f"Cannot use {self._path}: {error}."
            if error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise DamageError(f"{message} {self._cure}".strip()) from error
            raise BacktrailError(message) from error
