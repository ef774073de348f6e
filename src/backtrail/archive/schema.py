"""The catalog's tables, and their rows as entries. Times are microseconds since 1970."""

import json
import sqlite3
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from backtrail.archive.entries import Capture, Visit
from backtrail.archive.exchange import Source

VERSION = 2  # of all derived data, which is remade when this rises

SCHEMA = """
CREATE TABLE IF NOT EXISTS files (
    name TEXT PRIMARY KEY,
    size INTEGER NOT NULL,               -- how much of it is catalogued
    has_waste INTEGER NOT NULL DEFAULT 0 -- it holds records that were erased or replaced
);
CREATE TABLE IF NOT EXISTS captures (
    serial INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
    file TEXT NOT NULL, offset INTEGER NOT NULL, length INTEGER NOT NULL,
    url TEXT NOT NULL, key TEXT NOT NULL, host TEXT NOT NULL, time INTEGER NOT NULL,
    key_tag BLOB NOT NULL,               -- by which a page's version names what it embeds
    method TEXT NOT NULL, request_digest TEXT NOT NULL, source TEXT NOT NULL,
    destination TEXT NOT NULL, referrer TEXT NOT NULL,
    status INTEGER NOT NULL, media_type TEXT NOT NULL, etag TEXT NOT NULL,
    redirect TEXT,                       -- the key of its Location
    digest TEXT NOT NULL, size INTEGER NOT NULL, truncated INTEGER NOT NULL,
    original TEXT,                       -- itself, the capture it repeats, or none while unknown
    has_head INTEGER NOT NULL,           -- not a 304, nor a revisit without HTTP headers
    range_start INTEGER, range_total INTEGER,
    kind TEXT NOT NULL, about TEXT, also_about TEXT -- of a note
);
CREATE INDEX IF NOT EXISTS captures_by_key ON captures (key, time);
CREATE INDEX IF NOT EXISTS captures_by_key_tag ON captures (key_tag);
CREATE INDEX IF NOT EXISTS captures_by_time ON captures (time);
CREATE INDEX IF NOT EXISTS captures_by_file ON captures (file);
CREATE INDEX IF NOT EXISTS captures_by_referrer ON captures (referrer, time) WHERE referrer != '';
CREATE INDEX IF NOT EXISTS redirects ON captures (redirect) WHERE redirect IS NOT NULL;
CREATE INDEX IF NOT EXISTS payloads ON captures (digest) WHERE original = id;
CREATE INDEX IF NOT EXISTS revisits ON captures (original) WHERE original != id;
CREATE INDEX IF NOT EXISTS unresolved ON captures (time) WHERE original IS NULL;
CREATE INDEX IF NOT EXISTS parts ON captures (key) WHERE range_total IS NOT NULL;
CREATE INDEX IF NOT EXISTS notes ON captures (about) WHERE about IS NOT NULL;
CREATE INDEX IF NOT EXISTS quotes ON captures (also_about) WHERE also_about IS NOT NULL;

-- Hashes of the record ids and digests by which other tools' revisits may name a capture.
CREATE TABLE IF NOT EXISTS aliases (
    capture INTEGER REFERENCES captures ON DELETE CASCADE, alias INTEGER,
    PRIMARY KEY (capture, alias)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS aliases_by_alias ON aliases (alias);

CREATE TABLE IF NOT EXISTS visits (
    id TEXT PRIMARY KEY REFERENCES captures (id) ON DELETE CASCADE,
    page TEXT NOT NULL,
    visited INTEGER NOT NULL, visited_host TEXT NOT NULL -- copies, for the timeline's index
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS visits_by_time ON visits (visited, id, visited_host);
CREATE INDEX IF NOT EXISTS visits_by_page ON visits (page);
"""

SELECT_CAPTURES = "SELECT captures.*, page FROM captures LEFT JOIN visits USING (id)"
SELECT_VISITS = "SELECT captures.*, page FROM visits JOIN captures USING (id)"
# For lists of any length. Its parameter is `listed(values)`.
IN_LIST = "IN (SELECT value FROM json_each(?))"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
SECOND = 1_000_000


def listed(values: Iterable[str | int]) -> str:
    return json.dumps(list(values))


def to_micros(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def prefix_range(prefix: str) -> tuple[str, str]:
    """Bounds for BETWEEN that select the keys starting with `prefix`, by index."""
    return prefix, prefix + "\U0010ffff"


def as_capture(row: sqlite3.Row) -> Capture:
    return Capture(
        id=row["id"],
        url=row["url"],
        time=from_micros(row["time"]),
        method=row["method"],
        request_digest=row["request_digest"],
        status=row["status"],
        media_type=row["media_type"],
        destination=row["destination"],
        referrer=row["referrer"],
        digest=row["digest"],
        truncated=bool(row["truncated"]),
        is_visit=row["page"] is not None,
        kind=row["kind"],
    )


def as_visit(row: sqlite3.Row) -> Visit:
    return Visit(
        id=row["id"],
        url=row["url"],
        page=row["page"],
        time=from_micros(row["time"]),
        source=Source(row["source"]),
        media_type=row["media_type"],
    )
