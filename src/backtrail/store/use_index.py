"""Writes which visit used which capture."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import msgspec

from backtrail.store.database import Database
from backtrail.store.exchange import Exchange
from backtrail.store.pages import FRAME_DESTINATIONS, HTML_TYPES
from backtrail.store.sql import IN_LIST, listed
from backtrail.store.tasks import Tasks

CACHED_EVENT = "cached"

# The ways to use a capture, as the bits of `uses.how`.
POSSIBLE = 1  # it may have sent the request
SHARED = 2  # code that an earlier page of its site used, and that the cache may have given it
NAMED = 4  # its markup, frames or styles name the address, and this is the likeliest copy
CACHED = 8  # the browser said that it took this copy from its cache
LOADED = 16  # it sent the request

_CAPTION_TYPES = ("text/vtt", "text/srt", "application/x-subrip", "application/ttml+xml")
_CAPTION_ADDRESSES = ("%.vtt%", "%.srt%", "%.ttml%", "%/timedtext%", "%/bfs/%subtitle/%")
_IS_NAMED_AS_CAPTIONS = " OR ".join(f"key LIKE '{each}'" for each in _CAPTION_ADDRESSES)
# A capture whose text is shown as a part of another page: a frame, or captions.
IS_EMBEDDED_TEXT = f"""kind = '' AND status = 200 AND id NOT IN (SELECT id FROM visits) AND (
    media_type IN {(*HTML_TYPES, "text/plain")} AND destination IN {FRAME_DESTINATIONS}
    OR media_type IN {HTML_TYPES} AND destination = ''
    OR destination = 'track' OR media_type IN {_CAPTION_TYPES}
    OR destination IN ('empty', '') AND ({_IS_NAMED_AS_CAPTIONS})
)"""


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
    """Insert uses, each as (the visit's serial, the capture's serial, the bits of `how`)."""
    uses = list(uses)
    _queue_readers(database, [(visit, capture) for visit, capture, how in uses if how > POSSIBLE])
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


def _queue_readers(database: Database, uses: Sequence[tuple[int, int]]) -> None:
    """Queue a visit to be read again if it gains a frame or captions.

    Call it before the uses are entered.
    """
    sql = f"SELECT serial FROM captures WHERE serial {IN_LIST} AND {IS_EMBEDDED_TEXT}"
    texts = set(database.column(sql, [listed(capture for _, capture in uses)]) if uses else ())
    sql = f"""SELECT coalesce(about, id) FROM captures WHERE serial = ?1 AND NOT EXISTS (
                  SELECT 1 FROM uses WHERE visit = ?1 AND capture = ?2 AND how > {POSSIBLE})"""
    for use in (use for use in uses if use[1] in texts):
        Tasks(database).add("words", database.column(sql, use))
