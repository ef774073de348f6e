"""Finds the capture that holds the payload a revisit record or a 304 stands for."""

import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import suppress

from backtrail.page.urls import resource_key
from backtrail.store.database import Database
from backtrail.store.digests import labelled_digest, normalise_digest, short_hash
from backtrail.store.exchange import Exchange, Reference
from backtrail.store.sql import SECOND, to_micros

_EMPTY_DIGESTS = {labelled_digest(b"", name) for name in ("md5", "sha1", "sha256", "sha512")}


def alias_hash(alias: str) -> int:
    """A hash of a record id or payload digest that is the same for every spelling of it."""
    return short_hash(normalise_digest(alias.strip("<>")))


def names_empty_payload(reference: Reference) -> bool:
    return normalise_digest(reference.digest) in _EMPTY_DIGESTS


def find_original(database: Database, revisit: Exchange) -> sqlite3.Row | None:
    """The capture with the payload or, if `revisit` has no head of its own, with that head."""
    needs_head = revisit.status in (0, 304)
    for condition, parameters in _lookups(revisit, revisit.revisit_of or Reference()):
        sql = f"""SELECT * FROM captures
                  WHERE original IS NOT NULL AND kind = '' AND id != ? AND {condition}"""
        rows = database.rows(f"{sql} LIMIT 1", [revisit.id, *parameters])
        # Skipping over other revisits keeps every chain at two links or fewer.
        while rows and rows[0]["original"] != rows[0]["id"]:
            if needs_head and rows[0]["has_head"]:
                break
            rows = database.rows("SELECT * FROM captures WHERE id = ?", [rows[0]["original"]])
        if rows and rows[0]["id"] != revisit.id:
            return rows[0]
    return None


def _lookups(revisit: Exchange, reference: Reference) -> Iterator[tuple[str, list[str | int]]]:
    """SQL conditions that may find the original, surest first. Tools omit or garble any."""
    by_alias = "serial IN (SELECT capture FROM aliases WHERE alias = ?)"
    if reference.record_id:
        with suppress(ValueError):
            yield "id = ?", [uuid.UUID(reference.record_id.strip("<>")).hex]
        yield by_alias, [alias_hash(reference.record_id)]
    has_digest = reference.digest and not names_empty_payload(reference)
    if has_digest:
        yield "original = id AND digest = ?", [normalise_digest(reference.digest)]
        yield by_alias, [alias_hash(reference.digest)]
    if reference.time:
        second = to_micros(reference.time.replace(microsecond=0))
        key = resource_key(reference.url or revisit.url)
        yield "key = ? AND time >= ? AND time < ?", [key, second, second + SECOND]
    if revisit.status == 304 or not has_digest:
        etag = revisit.response_headers.get("etag")
        yield (
            """key = ? AND time <= ? AND method = 'GET' AND status = 200 AND NOT truncated
               ORDER BY etag = ? DESC, time DESC""",
            [resource_key(revisit.url), to_micros(revisit.time), etag.removeprefix("W/")],
        )
