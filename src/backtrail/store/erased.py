"""Remembers exactly which records were erased, so that an old copy of a file brings none back.

A tombstone cannot serve for this: it covers minutes, in which other records were kept.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from backtrail.page.urls import root_of
from backtrail.store.archive import Archive
from backtrail.store.database import Database, Row
from backtrail.store.digests import short_hash
from backtrail.store.exclusions import Exclusions
from backtrail.store.migrations import Schema
from backtrail.store.pages import HTML_TYPES, PDF_TYPE
from backtrail.store.sql import IN_LIST, SECOND, from_micros, listed, prefix_range

_TABLES = """
-- A hash of each record's id. One that is not erased whole only lost its Referer.
CREATE TABLE erased_records (hash INTEGER PRIMARY KEY, is_whole INTEGER NOT NULL);
-- The times of the records that were erased before there was that table.
CREATE TABLE erased_times (time INTEGER PRIMARY KEY);
INSERT OR IGNORE INTO erased_times SELECT first + 120000000 -- a tombstone begins that much earlier
FROM exclusions WHERE kind = 'tombstone';
"""
# Records that are to be erased as soon as a new catalog is whole.
_DUE = "CREATE TABLE due_erasures (id TEXT PRIMARY KEY, is_shared INTEGER NOT NULL) WITHOUT ROWID"
SCHEMA = Schema("erased", [_TABLES, _DUE])


class Erased:
    """The settings' tables of erased records, and of erasures that wait for a new catalog."""

    def __init__(self, settings: Database) -> None:
        self._settings = settings

    def add(self, erased: Iterable[str], stripped: Iterable[str]) -> None:
        """Remember the ids of erased records, and of those `stripped` of their Referer."""
        rows = [(each, True) for each in erased] + [(each, False) for each in stripped]
        self._settings.execute_many(
            """INSERT INTO erased_records VALUES (?1, ?2)
               ON CONFLICT DO UPDATE SET is_whole = max(is_whole, ?2)""",
            [(short_hash(each), is_whole) for each, is_whole in rows],
        )

    def remove(self, record_id: str) -> None:
        if self.among([record_id]):
            self._settings.execute(
                "DELETE FROM erased_records WHERE hash = ?", [short_hash(record_id)]
            )

    def defer(self, ids: Iterable[str], is_shared: bool) -> None:
        """Queue records to be erased once the new catalog is whole."""
        sql = "INSERT OR REPLACE INTO due_erasures VALUES (?, ?)"
        self._settings.execute_many(sql, [(each, is_shared) for each in ids])

    def due(self) -> dict[bool, list[str]]:
        """The deferred records, grouped by whether other devices erase them too."""
        due = defaultdict(list)
        for record_id, is_shared in self._settings.rows("SELECT * FROM due_erasures"):
            due[bool(is_shared)].append(record_id)
        return due

    def drop_due(self, ids: Iterable[str]) -> None:
        self._settings.execute(f"DELETE FROM due_erasures WHERE id {IN_LIST}", [listed(ids)])

    def among(self, ids: Iterable[str], *, whole: bool = True) -> set[str]:
        """The ids among these that were erased or, if not `whole`, that lost their Referer."""
        by_hash = {short_hash(each): each for each in ids}
        sql = f"SELECT hash FROM erased_records WHERE is_whole = ? AND hash {IN_LIST}"
        return {by_hash[each] for each in self._settings.column(sql, [whole, listed(by_hash)])}

    def restored_in(
        self, archive: Archive, exclusions: Exclusions, name: str
    ) -> tuple[set[str], set[str]]:
        """The records of a file that must be erased again, and those that must lose a Referer."""
        rows = archive.database.rows("SELECT * FROM captures WHERE file = ?", [name])
        by_tombstone = self._named_by_tombstones(exclusions, rows)
        erased = self.among(row["id"] for row in rows) | {row["id"] for row in by_tombstone}
        stripped = self.among((row["id"] for row in rows if row["referrer"]), whole=False)
        keys = unused_keys(archive, {row["key"] for row in by_tombstone}, erased)
        return erased, stripped | {row["id"] for row in rows if row["referrer"] in keys}

    def _named_by_tombstones(self, exclusions: Exclusions, rows: Collection[Row]) -> list[Row]:
        """The records that release 0.1.0 erased, recognised by address and exact time."""
        sql = f"SELECT time FROM erased_times WHERE time {IN_LIST}"
        times = set(self._settings.column(sql, [listed(row["time"] for row in rows)]))
        named = [
            row
            for row in rows
            if row["time"] in times
            and exclusions.is_forgotten(row["url"], from_micros(row["time"]), exactly=True)
        ]
        # In an import that counts whole seconds, a kept page may have loaded the same at once.
        sure = [row for row in named if row["time"] % SECOND or _is_document(row)]
        copies = Counter((row["key"], row["time"]) for row in named)
        return sure and [*sure, *(row for row in named if copies[row["key"], row["time"]] == 1)]


def unused_keys(archive: Archive, keys: Collection[str], erased: Collection[str]) -> set[str]:
    """The addresses among `keys` and their origins that no kept capture has.

    No Referer may name them any more.
    """
    return {key for key in {*keys, *map(root_of, keys)} if not _has_other(archive, key, erased)}


def _is_document(row: Row) -> bool:
    is_page = row["status"] == 200 and row["media_type"] in (*HTML_TYPES, PDF_TYPE)
    return bool(row["kind"] or is_page)


def _has_other(archive: Archive, key: str, erased: Collection[str]) -> bool:
    """Whether a kept capture has this address or, for a bare origin, any under it."""
    bounds = prefix_range(key) if key == root_of(key) else (key, key)
    sql = f"SELECT 1 FROM captures WHERE key BETWEEN ? AND ? AND id NOT {IN_LIST} LIMIT 1"
    return bool(archive.database.value(sql, [*bounds, listed(erased)]))
