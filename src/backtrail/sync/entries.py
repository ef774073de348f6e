"""The set of entries that all devices share. Merging is a union, so no order or clock matters.

An entry has a random id and never changes, but it can be removed, which leaves only that id. A
device's own entry is the exception: one of a higher rank replaces it.
"""

import json
import secrets
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple, TypeVar

import msgspec

from backtrail.store.database import Database
from backtrail.store.sql import IN_LIST, listed

T = TypeVar("T")

_REMOVED = 2**62  # a rank


class Kind(StrEnum):
    DEVICE = "device"
    KEY = "key"  # a home's, under which it digests requests and tombstones
    SEGMENT = "segment"
    NOTICE = "notice"
    ITEM = "item"
    UNKNOWN = ""  # of one that was removed before it was known here


class Entry(NamedTuple):
    """One fact that all devices share. Its value is JSON, or None once it is removed."""

    id: str
    kind: Kind
    rank: int
    value: str | None


def new_id() -> str:
    return secrets.token_hex(10)


class Entries:
    """This device's copy of the shared entries, in the settings file."""

    def __init__(self, settings: Database) -> None:
        self._settings = settings

    def add(self, kind: Kind, value: object, entry_id: str = "", rank: int = 0) -> str:
        """Add an entry and return its id. One that is here, or was removed, stays as it is."""
        entry = Entry(entry_id or new_id(), kind, rank, json.dumps(msgspec.to_builtins(value)))
        self.merge([entry], is_sent=False)
        return entry.id

    def remove(self, ids: Iterable[str]) -> None:
        self.merge([Entry(each, Kind.UNKNOWN, _REMOVED, None) for each in ids], is_sent=False)

    def merge(self, entries: Sequence[Entry], *, is_sent: bool = True) -> None:
        """Store the entries that are new here, or that outrank those of the same id."""
        if entries:
            self._settings.execute_many(
                """INSERT INTO sync_entries VALUES (?1, ?2, ?3, ?4, ?5, 0) ON CONFLICT DO UPDATE
                   SET rank = ?3, value = ?4, is_sent = ?5, is_applied = 0 WHERE rank < ?3""",
                [(*entry, is_sent) for entry in entries],
            )

    def of(self, kind: Kind, shape: type[T]) -> dict[str, T]:
        """The values of all entries of a kind, by id."""
        sql = "SELECT id, value FROM sync_entries WHERE kind = ? AND value IS NOT NULL"
        rows = self._settings.rows(sql, [kind])
        return {row["id"]: msgspec.convert(json.loads(row["value"]), shape) for row in rows}

    def get(self, entry_id: str, shape: type[T]) -> T:
        value = self._settings.value("SELECT value FROM sync_entries WHERE id = ?", [entry_id])
        return msgspec.convert(json.loads(value), shape)

    def ids(self, kind: Kind, *, only_unapplied: bool = False) -> list[str]:
        return self._settings.column(
            "SELECT id FROM sync_entries WHERE kind = ? AND value IS NOT NULL AND is_applied <= ?",
            [kind, not only_unapplied],
        )

    def note_applied(self, ids: Collection[str]) -> None:
        sql = f"UPDATE sync_entries SET is_applied = 1 WHERE id {IN_LIST}"
        self._settings.execute(sql, [listed(ids)])

    def scrub(self) -> None:
        """Scrub the settings file if an item has been removed since the last call."""
        sql = "SELECT id FROM sync_entries WHERE kind = ? AND value IS NULL AND NOT is_applied"
        if removed := self._settings.column(sql, [Kind.ITEM]):
            self._settings.scrub()
            self.note_applied(removed)

    def rank(self, entry_id: str) -> int:
        return self._settings.value("SELECT rank FROM sync_entries WHERE id = ?", [entry_id]) or 0

    def removed(self, ids: Iterable[str]) -> set[str]:
        """The ids among `ids` whose entries were removed."""
        sql = f"SELECT id FROM sync_entries WHERE id {IN_LIST} AND value IS NULL"
        return set(self._settings.column(sql, [listed(ids)]))

    def all(self, *, only_unsent: bool = False) -> list[Entry]:
        where = "WHERE NOT is_sent" if only_unsent else ""
        rows = self._settings.rows(f"SELECT id, kind, rank, value FROM sync_entries {where}")
        return [Entry(key, Kind(kind), rank, value) for key, kind, rank, value in rows]

    def note_sent(self, entries: Iterable[Entry]) -> None:
        sql = "UPDATE sync_entries SET is_sent = 1 WHERE id = ? AND rank = ? AND NOT is_sent"
        self._settings.execute_many(sql, [(entry.id, entry.rank) for entry in entries])

    def count_unsent_edits(self) -> int:
        sql = "SELECT count(*) FROM sync_entries WHERE NOT is_sent AND kind IN (?, ?)"
        return int(self._settings.value(sql, [Kind.ITEM, Kind.NOTICE]))

    def send_again(self) -> None:
        self._settings.execute("UPDATE sync_entries SET is_sent = 0")

    def discard(self, kind: Kind) -> None:
        """Delete all entries of a kind here, without removing them on other devices."""
        self._settings.execute("DELETE FROM sync_entries WHERE kind = ?", [kind])
