"""Writes which visit used which capture."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from backtrail.store.database import Database
from backtrail.store.embedded_text import queue_readers
from backtrail.store.exchange import Exchange
from backtrail.store.sql import IN_LIST, listed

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
    return msgspec.json.encode(_Cached(msgspec.convert(sorted(capture_ids), list[uuid.UUID])))


def decode_cached(body: bytes) -> list[str]:
    try:
        return [each.hex for each in msgspec.json.decode(body, type=_Cached).captures]
    except msgspec.DecodeError:  # events also come in imported files
        return []


def add_uses(database: Database, uses: Iterable[tuple[int, int, int]]) -> None:
    """Each is the serial of a visit, that of a capture, and how it was used."""
    uses = list(uses)
    queue_readers(database, [(visit, capture) for visit, capture, how in uses if how > POSSIBLE])
    database.execute_many(
        """INSERT INTO uses VALUES (?1, ?2, ?3)
           ON CONFLICT DO UPDATE SET how = how | ?3 WHERE how != how | ?3""",
        uses,
    )


def enter_uses(database: Database, stored: Exchange, serial: int) -> None:
    """Catalog the uses that a record states, and those that waited for it."""
    if stored.event and stored.event.kind == CACHED_EVENT:
        _enter_stated(database, stored.event.about, decode_cached(stored.body), CACHED)
    elif stored.visit and not (stored.is_visit or stored.event):
        _enter_stated(database, stored.visit, [stored.id], LOADED)
    for frame in stored.frames:
        database.execute("INSERT OR IGNORE INTO frame_parts VALUES (?, ?)", [frame, serial])
    ready = database.rows(
        """SELECT ?2, serial, how, visit, capture FROM early_uses
           CROSS JOIN captures ON id = capture WHERE visit = ?1
           UNION ALL SELECT serial, ?2, how, visit, capture FROM early_uses
           CROSS JOIN captures ON id = visit WHERE capture = ?1""",
        [stored.id, serial],
    )
    if ready:
        add_uses(database, (row[:3] for row in ready))
        sql = "DELETE FROM early_uses WHERE visit = ? AND capture = ?"
        database.execute_many(sql, (row[3:] for row in ready))


def _enter_stated(database: Database, visit_id: str, capture_ids: list[str], how: int) -> None:
    sql = f"SELECT id, serial FROM captures WHERE id {IN_LIST}"
    rows = database.rows(sql, [listed([visit_id, *capture_ids])])
    serials = {row["id"]: row["serial"] for row in rows}
    if visit := serials.get(visit_id):
        add_uses(database, ((visit, serials[key], how) for key in capture_ids if key in serials))
    if early := [(visit_id, key, how) for key in capture_ids if not (visit and key in serials)]:
        database.execute_many("INSERT OR IGNORE INTO early_uses VALUES (?, ?, ?)", early)
