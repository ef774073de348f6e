"""Writes which visit used which capture."""

import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from backtrail.store.database import Database
from backtrail.store.embedded_text import queue_readers
from backtrail.store.exchange import Exchange

CACHED_EVENT = "cached"

# The ways to use a capture, as the bits of `uses.how`.
POSSIBLE = 1  # it may have sent the request
SHARED = 2  # code that an earlier page of its site used, and that the cache may have given it
NAMED = 4  # its markup, frames or styles name the address, and this is the likeliest copy
CACHED = 8  # the browser said that it took this copy from its cache
LOADED = 16  # it sent the request


@dataclass(frozen=True, slots=True)
class _Cached:
    """The body of a `cached` event."""

    captures: list[uuid.UUID]
    version: int = 1


def encode_cached(capture_ids: Iterable[str]) -> bytes:
    return msgspec.json.encode(_Cached(sorted(map(uuid.UUID, capture_ids))))


def add_uses(database: Database, uses: Iterable[tuple[int, int, int]]) -> None:
    """Each is the serial of a visit, that of a capture, and how it was used."""
    uses = list(uses)
    queue_readers(database, [(visit, capture) for visit, capture, how in uses if how > POSSIBLE])
    database.execute_many(
        """INSERT INTO uses VALUES (?1, ?2, ?3)
           ON CONFLICT DO UPDATE SET how = how | ?3 WHERE how != how | ?3""",
        uses,
    )


def enter_uses(database: Database, stored: Exchange) -> None:
    """Catalog the uses that a record states, and those that waited for it."""
    if stated := _stated(stored):
        database.execute_many("INSERT OR IGNORE INTO early_uses VALUES (?, ?, ?)", stated)
    ready = database.rows(
        """SELECT user.serial, used.serial, how, user.id, used.id FROM early_uses
           CROSS JOIN captures AS user ON user.id = visit
           CROSS JOIN captures AS used ON used.id = capture
           WHERE visit IN (?1, ?2) OR capture = ?1""",
        [stored.id, stored.event and stored.event.about],
    )
    if ready:
        add_uses(database, (row[:3] for row in ready))
        sql = "DELETE FROM early_uses WHERE visit = ? AND capture = ?"
        database.execute_many(sql, (row[3:] for row in ready))


def _stated(stored: Exchange) -> list[tuple[str, str, int]]:
    if stored.event and stored.event.kind == CACHED_EVENT:
        with suppress(msgspec.DecodeError):  # events also come in imported files
            captures = msgspec.json.decode(stored.body, type=_Cached).captures
            return [(stored.event.about, each.hex, CACHED) for each in captures]
    if stored.visit and not (stored.is_visit or stored.event):
        return [(stored.visit, stored.id, LOADED)]
    return []
