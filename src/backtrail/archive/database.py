"""A versioned SQLite file that threads can share and that can be scrubbed."""

import shutil
import sqlite3
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from backtrail.archive import sweeping
from backtrail.errors import BacktrailError

Parameters = Sequence[Any] | Mapping[str, Any]

# A file is rewritten if that is quick, or gives back much room. Otherwise it is swept.
_SMALL_PAGES, _MOST_FREE = 8192, 0.05
_PAGE_SIZE = 2048  # a rendition leaves a fifth of a page empty, on average
_OUR_MISTAKES = (sqlite3.IntegrityError, sqlite3.ProgrammingError)


class Database:
    def __init__(self, path: Path, version: int, *, durable: bool = False) -> None:
        """Open or create `path`. A `durable` one syncs every commit, for what has no other copy."""
        self.path = path
        cure = "Restore a backup." if durable else "Run `backtrail index --rebuild`."
        self._domain_errors = _DomainErrors(path, cure)
        self._lock = threading.RLock()
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._domain_errors:
            self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            self._connection.row_factory = sqlite3.Row
            found = self.value("PRAGMA user_version")
            if found > version:
                self.close()
                raise BacktrailError(
                    f"{path} has format {found}, from a newer Backtrail. Upgrade to open it."
                )
            self._connection.executescript(
                f"""PRAGMA page_size = {_PAGE_SIZE};
                    PRAGMA journal_mode = WAL;
                    PRAGMA synchronous = {"FULL" if durable else "NORMAL"};
                    PRAGMA secure_delete = ON;
                    PRAGMA foreign_keys = ON;"""
            )
            if not found:
                self.execute(f"PRAGMA user_version = {version}")

    def define(self, schema: str) -> None:
        """Run a feature's `CREATE … IF NOT EXISTS` statements."""
        with self._lock, self._domain_errors:
            self._connection.executescript(schema)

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
        """Leave no trace of deleted rows, in the file or its log."""
        with self._lock:
            self._empty_log()
            if self._is_worth_rewriting():
                with suppress(BacktrailError):  # its temporary copy may be on a fuller disk
                    self._rewrite()
                    return
            if not self._sweep():
                self._rewrite()

    def copy_to(self, path: Path) -> None:
        self.execute("VACUUM INTO ?", [str(path)])

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _is_worth_rewriting(self) -> bool:
        pages, free = self.value("PRAGMA page_count"), self.value("PRAGMA freelist_count")
        needed = 2 * (pages - free) * self.value("PRAGMA page_size")  # for a copy, and the log
        has_room = shutil.disk_usage(self.path.parent).free > needed
        return bool(has_room and (pages <= _SMALL_PAGES or free > pages * _MOST_FREE))

    def _rewrite(self) -> None:
        self.execute("VACUUM")
        self._empty_log()

    def _sweep(self) -> bool:
        self._empty_log()
        self.execute("PRAGMA shrink_memory")  # a cached page would be written back as it was
        program = [sys.executable, "-I", sweeping.__file__, str(self.path)]
        return subprocess.run(program, capture_output=True, check=False).returncode == 0

    def _empty_log(self) -> None:
        if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise BacktrailError(f"Another program is reading {self.path}. Close it and retry.")


class _DomainErrors:
    """A class, since a generator around every statement would cost more than most of them."""

    def __init__(self, path: Path, cure: str) -> None:
        self._path, self._cure = path, cure

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, sqlite3.DatabaseError) and not isinstance(error, _OUR_MISTAKES):
            is_damaged = error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
            raise BacktrailError(
                f"Cannot use {self._path}: {error}." + (f" {self._cure}" if is_damaged else "")
            ) from error
