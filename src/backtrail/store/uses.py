"""Which visit used which capture. Replay, export and erasure all read this."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum

import msgspec

from backtrail.store.database import Database
from backtrail.store.exchange import Exchange
from backtrail.store.sql import IN_LIST, listed

CACHED_EVENT = "cached"


class Use(IntEnum):
    """How a visit used a capture. Where several hold, the highest is kept."""

    POSSIBLE = 0  # nothing says so, but it may have
    NAMED = 1  # its markup, frames or styles name the address, and this is the likeliest copy
    CACHED = 2  # the browser said that it took this copy from its cache
    LOADED = 3  # it sent the request


@dataclass(frozen=True, slots=True)
class _Cached:
    """The body of a `cached` event."""

    captures: list[uuid.UUID]
    version: int = 1


def encode_cached(capture_ids: Iterable[str]) -> bytes:
    return msgspec.json.encode(_Cached(sorted(map(uuid.UUID, capture_ids))))


class Uses:
    def __init__(self, database: Database) -> None:
        self._database = database

    def needed_by(self, visit_ids: Collection[str]) -> set[str]:
        """The captures that these visits need to stand alone: their own, events and resources."""
        return set(
            self._database.column(
                f"""WITH own AS (
                        SELECT serial, id FROM captures WHERE id {IN_LIST}
                        UNION SELECT serial, id FROM captures WHERE about {IN_LIST}
                    )
                    SELECT id FROM own UNION SELECT used.id FROM own
                    JOIN uses ON uses.visit = own.serial
                    JOIN captures AS used ON used.serial = capture""",
                [listed(visit_ids)] * 2,
            )
        )

    def users_of(self, capture_ids: Collection[str]) -> dict[str, set[str]]:
        """The reverse: for each capture that any visit needs, the ids of those visits."""
        users = defaultdict(set)
        for capture_id, visit_id in self._database.rows(
            f"""SELECT used.id, coalesce(user.about, user.id) FROM captures AS used
                JOIN uses ON capture = used.serial JOIN captures AS user ON user.serial = uses.visit
                WHERE used.id {IN_LIST}
                UNION ALL SELECT id, coalesce(about, id) FROM captures LEFT JOIN visits USING (id)
                WHERE id {IN_LIST} AND coalesce(about, page) IS NOT NULL""",
            [listed(capture_ids)] * 2,
        ):
            users[capture_id].add(visit_id)
        return dict(users)

    def stored_for(self, visit_id: str) -> list[str]:
        """A visit's own record, if it has arrived, and those that name the visit."""
        sql = "SELECT id FROM captures WHERE id = ?1 OR part_of = ?1 OR about = ?1"
        return self._database.column(sql, [visit_id])

    def enter(self, stored: Exchange) -> None:
        """Catalog the uses that a record states, and those that waited for it."""
        stated = _stated(stored)
        self._database.execute_many("INSERT OR IGNORE INTO early_uses VALUES (?, ?, ?)", stated)
        for visit_id in {stored.id, *(visit for visit, _, _ in stated)}:
            self._join("early_uses.visit = ?", visit_id)
        self._join("capture = ?", stored.id)

    def _join(self, condition: str, value: str) -> None:
        ready = self._database.rows(
            f"""SELECT user.serial, used.serial, how, user.id, used.id FROM early_uses
                JOIN captures AS user ON user.id = early_uses.visit
                JOIN captures AS used ON used.id = capture WHERE {condition}""",
            [value],
        )
        if ready:
            self.add(row[:3] for row in ready)
            sql = "DELETE FROM early_uses WHERE visit = ? AND capture = ?"
            self._database.execute_many(sql, (row[3:] for row in ready))

    def add(self, uses: Iterable[tuple[int, int, Use]]) -> None:
        """Each is the serial of a visit, that of a capture, and how it was used."""
        self._database.execute_many(
            """INSERT INTO uses VALUES (?1, ?2, ?3)
               ON CONFLICT DO UPDATE SET how = ?3 WHERE how < ?3""",
            uses,
        )


def _stated(stored: Exchange) -> list[tuple[str, str, Use]]:
    if stored.event and stored.event.kind == CACHED_EVENT:
        with suppress(msgspec.DecodeError):  # events also come in imported files
            captures = msgspec.json.decode(stored.body, type=_Cached).captures
            return [(stored.event.about, each.hex, Use.CACHED) for each in captures]
    if stored.visit and not (stored.is_visit or stored.event):
        return [(stored.visit, stored.id, Use.LOADED)]
    return []
