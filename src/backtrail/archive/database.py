"""A versioned SQLite file that threads can share and that can be scrubbed."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from backtrail.errors import BacktrailError

Parameters = Sequence[Any] | Mapping[str, Any]


class Database:
    def __init__(self, path: Path, version: int, *, durable: bool = False) -> None:
        """Open or create `path`. A `durable` one syncs every commit, for what has no other copy."""
        self.path = path
        self._cure = "Restore a backup." if durable else "Run `backtrail index --rebuild`."
        self._lock = threading.RLock()
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._domain_errors():
            self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            self._connection.row_factory = sqlite3.Row
            found = self.value("PRAGMA user_version")
            if found > version:
                self.close()
                raise BacktrailError(
                    f"{path} has format {found}, from a newer Backtrail. Upgrade to open it."
                )
            self._connection.executescript(
                f"""PRAGMA journal_mode = WAL;
                    PRAGMA synchronous = {"FULL" if durable else "NORMAL"};
                    PRAGMA secure_delete = ON;
                    PRAGMA foreign_keys = ON;"""
            )
            if not found:
                self.execute(f"PRAGMA user_version = {version}")

    def define(self, schema: str) -> None:
        """Run a feature's `CREATE … IF NOT EXISTS` statements."""
        with self._lock, self._domain_errors():
            self._connection.executescript(schema)

    def rows(self, sql: str, parameters: Parameters = ()) -> list[sqlite3.Row]:
        with self._lock, self._domain_errors():
            return self._connection.execute(sql, parameters).fetchall()

    def column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return [row[0] for row in self.rows(sql, parameters)]

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None."""
        return next(iter(self.column(sql, parameters)), None)

    def execute(self, sql: str, parameters: Parameters = ()) -> int:
        """Run one statement and return how many rows it changed."""
        with self._lock, self._domain_errors():
            return self._connection.execute(sql, parameters).rowcount

    def execute_many(self, sql: str, parameters: Iterable[Parameters]) -> None:
        with self.transaction():
            self._connection.executemany(sql, parameters)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, with other threads kept out. An inner one joins the outer."""
        with self._lock, self._domain_errors():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    def scrub(self) -> None:
        """Leave no trace of deleted rows, in the file or its log."""
        with self._lock:
            # secure_delete misses the copies that rebalancing leaves in a page's unused space.
            self.execute("VACUUM")
            if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
                raise BacktrailError(f"Another program is reading {self.path}. Close it and retry.")

    def copy_to(self, path: Path) -> None:
        self.execute("VACUUM INTO ?", [str(path)])

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _domain_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            is_damaged = error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
            raise BacktrailError(
                f"Cannot use {self.path}: {error}." + (f" {self._cure}" if is_damaged else "")
            ) from error
