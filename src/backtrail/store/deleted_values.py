"""Collects what rows said before they were deleted, so that a scrub knows what to look for."""

import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path

from backtrail.store.database import Value

_MOST_VALUES = 50_000  # past that, the whole file is rewritten


class DeletedValues:
    def __init__(self, database: Path, columns: Mapping[str, Sequence[str]]) -> None:
        """Collect the values that are deleted from `columns`, which are listed by table."""
        self._columns = columns
        self._mark = Path(f"{database}-unscrubbed")  # outlives a crash, which the values do not
        self.values: set[Value] | None = set()  # None if they are not all known
        if not columns or self._mark.exists():
            self.values = None

    def watch(self, connection: sqlite3.Connection) -> None:
        """Add the triggers that pass each deleted row's watched columns to `note`."""
        connection.create_function("note_deleted", -1, self.note)
        for table, columns in self._columns.items():
            old = ", ".join(f"old.{each}" for each in columns)
            connection.execute(
                f"""CREATE TEMP TRIGGER deleted_{table} AFTER DELETE ON main.{table}
                    BEGIN SELECT note_deleted({old}); END"""
            )

    def clear(self) -> None:
        """Drop the values, once the file has been scrubbed of them."""
        if self._columns:
            self.values = set()
            self._mark.unlink(missing_ok=True)

    def note(self, *values: Value | None) -> None:
        """Remember deleted values. Call it before the change is committed."""
        if self.values is not None and any(values):
            if not self.values:
                self._mark.touch()
            self.values.update(filter(None, values))
            if len(self.values) > _MOST_VALUES:
                self.values = None
