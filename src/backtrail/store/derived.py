"""Derived stores: SQLite files that are never migrated, but made again from the WARC files."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from backtrail.errors import DamageError, NewerFormatError
from backtrail.store.database import Database, remove_database

_CURE = "Run `backtrail index --rebuild`."


@dataclass(frozen=True, slots=True)
class DerivedSchema:
    version: int  # raise it whenever the tables, or what goes into them, change
    tables: str


def open_derived(
    path: Path,
    schema: DerivedSchema,
    on_reset: Callable[[], None] = lambda: None,
    *,
    durable: bool = False,
) -> Database:
    """Open a store. One that is missing, damaged or of an earlier version is begun anew.

    `on_reset` queues the work that fills it. It runs first, so that a crash repeats it.
    """
    with suppress(DamageError), ExitStack() as stack:
        database = stack.enter_context(closing(Database(path, durable=durable, cure=_CURE)))
        if database.version > schema.version:
            raise NewerFormatError.of(path, database.version)
        if database.version == schema.version:
            stack.pop_all()
            return database
    on_reset()
    remove_database(path)
    database = Database(path, durable=durable, cure=_CURE)
    with database.transaction():
        database.execute_script(schema.tables)
        database.set_version(schema.version)
    return database


def read_derived(path: Path) -> Database:
    """Open a store that another process keeps."""
    return Database(path, cure=_CURE)


def discard_derived(home: Path) -> None:
    """Delete all of a home's derived data. The catalog goes first, so that a crash repeats this."""
    remove_database(home / "derived" / "catalog.sqlite")
    shutil.rmtree(home / "derived", ignore_errors=True)
