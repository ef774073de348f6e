"""An index of which segment holds which record, and of the records yet to be sent.

It is derived: without it, the target is read once more.
"""

from collections.abc import Collection, Mapping
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from backtrail.store.database import Database
from backtrail.store.digests import short_hash
from backtrail.store.record_index import RecordIndex
from backtrail.store.sql import IN_LIST, listed
from backtrail.sync.segments import Segment

_NUMBER = "(SELECT number FROM segments WHERE name = ?)"
_HAS_PAYLOAD = "EXISTS (SELECT 1 FROM members WHERE payload = revisit.payload AND is_revisit = 0)"


class Phase(IntEnum):
    """How far this device has processed a segment."""

    UNREAD = 0
    READ = 1  # its records have been offered to the intake
    CHECKED = 2  # and its visits compared with what was forgotten


class SegmentState(NamedTuple):
    phase: int = Phase.UNREAD
    stamp: str = ""
    misses: int = 0
    is_dirty: bool = False


class SegmentIndex:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._scrub_mark = Path(f"{database.path}-unscrubbed")

    def segments(self) -> dict[str, SegmentState]:
        rows = self.database.rows("SELECT name, phase, stamp, misses, is_dirty FROM segments")
        return {name: SegmentState(*rest) for name, *rest in rows}

    def enter(self, segment: Segment, phase: Phase, stamp: str, *, is_dirty: bool = False) -> None:
        """Add a segment and its records to the index, or update its state."""
        with self.database.transaction():
            number = self.database.value(
                """INSERT INTO segments VALUES (NULL, ?1, ?2, ?3, 0, ?4) ON CONFLICT DO UPDATE
                   SET phase = ?2, stamp = ?3, misses = 0, is_dirty = ?4 RETURNING number""",
                [segment.name, phase, stamp, is_dirty],
            )
            self.database.execute_many(
                "INSERT OR IGNORE INTO members VALUES (?, ?, ?, ?, ?)",
                (
                    (
                        each.exchange.id,
                        number,
                        short_hash(payload) if (payload := each.payload) else None,
                        each.exchange.revisit_of is not None,
                        " ".join(each.despite),
                    )
                    for each in segment.members
                ),
            )

    def note_checked(self, names: Collection[str]) -> None:
        sql = f"UPDATE segments SET phase = ? WHERE name {IN_LIST}"
        self.database.execute(sql, [Phase.CHECKED, listed(names)])

    def note_stamp(self, name: str, stamp: str) -> None:
        sql = "UPDATE segments SET stamp = ?, misses = 0 WHERE name = ?"
        self.database.execute(sql, [stamp, name])

    def note_miss(self, name: str) -> None:
        """Count a round in which a segment could not be read."""
        self.database.execute(
            """INSERT INTO segments (name, misses) VALUES (?, 1)
               ON CONFLICT DO UPDATE SET misses = misses + 1""",
            [name],
        )

    def drop(self, names: Collection[str]) -> None:
        """Delete segments, and queue their records and the revisits of their payloads again."""
        within = f"segment IN (SELECT number FROM segments WHERE name {IN_LIST})"
        with self.database.transaction():
            sql = f"INSERT OR IGNORE INTO unsent SELECT id FROM members WHERE {within}"
            self.database.execute(sql, [listed(names)])
            sql = f"SELECT DISTINCT payload FROM members WHERE {within} AND NOT is_revisit"
            payloads = self.database.column(f"{sql} AND payload IS NOT NULL", [listed(names)])
            self.database.execute(f"DELETE FROM segments WHERE name {IN_LIST}", [listed(names)])
            self.database.execute(
                f"""INSERT OR IGNORE INTO unsent SELECT id FROM members AS revisit
                    WHERE payload {IN_LIST} AND is_revisit AND NOT {_HAS_PAYLOAD}""",
                [listed(payloads)],
            )

    def require_scrub(self) -> None:
        """Note on disk that a scrub is due. Call it before deleting, since a kill may follow."""
        self._scrub_mark.touch()

    def scrub_if_due(self) -> None:
        """Scrub the file if this round, or one that was cut off, has required it."""
        if self._scrub_mark.exists():
            self.database.scrub()
            self._scrub_mark.unlink(missing_ok=True)

    def clear(self) -> None:
        self.require_scrub()  # a later forget would not, since no segment is known
        with self.database.transaction():
            for table in ("segments", "unsent", "notices", "noticed"):
                self.database.execute(f"DELETE FROM {table}")
            self.database.execute("UPDATE cursor SET serial = 0")
        self.scrub_if_due()

    def members_of(self, name: str) -> list[str]:
        return self.database.column(f"SELECT id FROM members WHERE segment = {_NUMBER}", [name])

    def known(self, ids: Collection[str]) -> set[str]:
        """The ids among `ids` that an indexed segment holds."""
        sql = f"SELECT id FROM members WHERE id {IN_LIST}"
        return set(self.database.column(sql, [listed(ids)]))

    def despite(self, record_id: str) -> set[str]:
        """The ids of the notices in spite of which some device has sent a record."""
        found = self.database.column("SELECT despite FROM members WHERE id = ?", [record_id])
        return set(" ".join(found).split())

    def segments_holding(self, payload: str) -> list[str]:
        return self.database.column(
            """SELECT DISTINCT name FROM members JOIN segments ON number = segment
               WHERE payload = ? AND is_revisit = 0""",
            [short_hash(payload)],
        )

    def wait(self, name: str, clicks: Mapping[str, str]) -> None:
        """Remember a segment's clicks until the visits that they left have arrived."""
        sql = f"INSERT OR REPLACE INTO waiting VALUES (?, ?, {_NUMBER})"
        self.database.execute_many(sql, [(*click, name) for click in clicks.items()])

    def waiting(self) -> list[tuple[str, str, str]]:
        """The clicks that wait for their visits, as (click id, visit id, segment name)."""
        sql = "SELECT id, visit, name FROM waiting JOIN segments ON number = segment"
        return [(click, visit, name) for click, visit, name in self.database.rows(sql)]

    def stop_waiting(self, ids: Collection[str]) -> None:
        self.database.execute(f"DELETE FROM waiting WHERE id {IN_LIST}", [listed(ids)])

    def queue_new(self, records: RecordIndex) -> None:
        """Queue for sending the archive's new records, except those that a segment brought."""
        cursor, newest = self.database.value("SELECT serial FROM cursor"), records.newest()
        if newest > cursor:
            with self.database.transaction():
                self.database.execute(
                    """INSERT OR IGNORE INTO unsent SELECT value FROM json_each(?)
                       WHERE NOT EXISTS (SELECT 1 FROM members WHERE members.id = value)""",
                    [listed(records.entered_after(cursor))],
                )
                self.database.execute("UPDATE cursor SET serial = ?", [newest])

    def queued(self, limit: int) -> list[str]:
        return self.database.column("SELECT id FROM unsent ORDER BY rowid LIMIT ?", [limit])

    def count_queued(self) -> int:
        return int(self.database.value("SELECT count(*) FROM unsent"))

    def is_sent(self, record_id: str) -> bool:
        """Whether the target has the record, with its payload."""
        sql = f"""SELECT 1 FROM members AS revisit
                  WHERE id = ? AND (NOT is_revisit OR payload IS NULL OR {_HAS_PAYLOAD})"""
        return bool(self.database.value(sql, [record_id]))

    def unqueue(self, ids: Collection[str]) -> None:
        self.database.execute(f"DELETE FROM unsent WHERE id {IN_LIST}", [listed(ids)])
