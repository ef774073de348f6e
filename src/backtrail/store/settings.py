"""Opens the settings: the one SQLite file of what the user authored."""

from collections.abc import Sequence
from pathlib import Path

from backtrail.store import exclusions
from backtrail.store.database import Database
from backtrail.store.migrations import Schema, migrate


def open_settings(path: Path, schemas: Sequence[Schema] = ()) -> Database:
    """With the store's own tables, and those of `schemas`, up to date."""
    settings = Database(path, durable=True, cure="Restore a backup.")
    try:
        migrate(settings, [exclusions.SCHEMA, *schemas])
    except BaseException:
        settings.close()
        raise
    return settings
