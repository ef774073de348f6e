"""The catalog's tables, and their rows as entries."""

import sqlite3
from collections.abc import Mapping
from typing import Any

from backtrail.store.derived import DerivedSchema
from backtrail.store.entries import Capture, Visit
from backtrail.store.exchange import Source
from backtrail.store.sql import from_micros

_TABLES = """
CREATE TABLE files (
    name TEXT PRIMARY KEY,
    size INTEGER NOT NULL,               -- how much of it is catalogued
    has_waste INTEGER NOT NULL DEFAULT 0 -- it holds records that were erased or replaced
);
CREATE TABLE captures (
    serial INTEGER PRIMARY KEY AUTOINCREMENT, -- never used twice, so it tells what is new
    id TEXT NOT NULL UNIQUE,
    file TEXT NOT NULL, offset INTEGER NOT NULL, length INTEGER NOT NULL,
    url TEXT NOT NULL, key TEXT NOT NULL, host TEXT NOT NULL, time INTEGER NOT NULL,
    key_tag INTEGER NOT NULL,            -- the key's hash, by which `mentions` name it
    reversed_host TEXT NOT NULL,         -- so that a site's subdomains lie together
    method TEXT NOT NULL, request_digest TEXT NOT NULL, source TEXT NOT NULL,
    destination TEXT NOT NULL, referrer TEXT NOT NULL, is_signed_in INTEGER NOT NULL,
    fetch_site TEXT NOT NULL,            -- as in Sec-Fetch-Site
    is_referrer INTEGER NOT NULL, hides_referrer INTEGER NOT NULL, -- as `pages` defines these
    is_code INTEGER NOT NULL, is_download INTEGER NOT NULL,
    status INTEGER NOT NULL, media_type TEXT NOT NULL, etag TEXT NOT NULL,
    redirect TEXT,                       -- the key of its Location
    digest TEXT NOT NULL, size INTEGER NOT NULL, truncated INTEGER NOT NULL,
    original TEXT,                       -- itself, the capture it repeats, or none while unknown
    has_head INTEGER NOT NULL,           -- not a 304, nor a revisit without HTTP headers
    range_start INTEGER, range_total INTEGER,
    part_of TEXT,                        -- the visit that its record names
    kind TEXT NOT NULL, about TEXT, also_about TEXT -- of an event
);
CREATE INDEX captures_by_key ON captures (key, time);
CREATE INDEX captures_by_key_tag ON captures (key_tag, time);
CREATE INDEX captures_by_site ON captures (reversed_host, length);
CREATE INDEX referrers ON captures (host, time) WHERE is_referrer;
CREATE INDEX hidden_referrers ON captures (time) WHERE hides_referrer;
CREATE INDEX captures_by_time ON captures (time);
CREATE INDEX captures_by_file ON captures (file);
CREATE INDEX captures_by_referrer ON captures (referrer, time) WHERE referrer != '';
CREATE INDEX history ON captures (id) WHERE source = 'history';
CREATE INDEX redirects ON captures (redirect, time) WHERE redirect IS NOT NULL;
CREATE INDEX payloads ON captures (digest) WHERE original = id;
CREATE INDEX revisits ON captures (original) WHERE original != id;
CREATE INDEX unresolved ON captures (time) WHERE original IS NULL;
CREATE INDEX parts ON captures (key) WHERE range_total IS NOT NULL;
CREATE INDEX events ON captures (about) WHERE about IS NOT NULL;
CREATE INDEX addresses ON captures (key) WHERE kind = 'address';
CREATE INDEX quotes ON captures (also_about) WHERE also_about IS NOT NULL;
CREATE INDEX captures_by_visit ON captures (part_of) WHERE part_of IS NOT NULL;

CREATE TABLE uses (
    visit INTEGER REFERENCES captures ON DELETE CASCADE,
    capture INTEGER REFERENCES captures ON DELETE CASCADE,
    how INTEGER NOT NULL,                -- the bits that `use_index` names
    PRIMARY KEY (visit, capture)
) WITHOUT ROWID;
CREATE INDEX uses_by_capture ON uses (capture, visit, how);
-- Uses, by id, of which the visit or the capture has yet to arrive.
CREATE TABLE early_uses (
    visit TEXT, capture TEXT, how INTEGER NOT NULL, PRIMARY KEY (visit, capture)
) WITHOUT ROWID;
CREATE INDEX early_uses_by_capture ON early_uses (capture);
-- The frames that a record was loaded within, as the browser reported them.
CREATE TABLE frame_parts (
    frame TEXT, capture INTEGER REFERENCES captures ON DELETE CASCADE, PRIMARY KEY (frame, capture)
) WITHOUT ROWID;
CREATE INDEX frame_parts_by_capture ON frame_parts (capture);

-- What `inference` goes by: the key tags that a page, frame or stylesheet names, the frames among
-- them, the hashes of the words and pages in a frame or an address, and what it has yet to do.
CREATE TABLE mentions (
    capture INTEGER PRIMARY KEY REFERENCES captures ON DELETE CASCADE, tags BLOB NOT NULL
);
CREATE TABLE frames (
    tag INTEGER, framed INTEGER, parent INTEGER REFERENCES captures ON DELETE CASCADE,
    PRIMARY KEY (tag, framed, parent)
) WITHOUT ROWID;
CREATE INDEX frames_by_parent ON frames (parent);
CREATE TABLE terms (
    term INTEGER, capture INTEGER REFERENCES captures ON DELETE CASCADE, PRIMARY KEY (term, capture)
) WITHOUT ROWID;
CREATE INDEX terms_by_capture ON terms (capture);
CREATE TABLE unlinked (
    capture INTEGER PRIMARY KEY REFERENCES captures ON DELETE CASCADE, queued INTEGER NOT NULL
);
CREATE INDEX unlinked_by_time ON unlinked (queued);
CREATE TABLE unlinked_visits (
    capture INTEGER PRIMARY KEY REFERENCES captures ON DELETE CASCADE, queued INTEGER NOT NULL
);
CREATE INDEX unlinked_visits_by_time ON unlinked_visits (queued);

-- Hashes of the record ids and digests by which other tools' revisits may name a capture.
CREATE TABLE aliases (
    capture INTEGER REFERENCES captures ON DELETE CASCADE, alias INTEGER,
    PRIMARY KEY (capture, alias)
) WITHOUT ROWID;
CREATE INDEX aliases_by_alias ON aliases (alias);

CREATE TABLE visits (
    id TEXT PRIMARY KEY REFERENCES captures (id) ON DELETE CASCADE,
    page TEXT NOT NULL,
    visited INTEGER NOT NULL, visited_host TEXT NOT NULL -- copies, for the timeline's index
) WITHOUT ROWID;
CREATE INDEX visits_by_time ON visits (visited, id, visited_host);
CREATE INDEX visits_by_page ON visits (page, visited);
CREATE INDEX visits_by_host ON visits (visited_host, visited);

-- A version's number in the files of renditions and thumbnails, and the files that lost a row.
CREATE TABLE renditions (number INTEGER PRIMARY KEY, version TEXT NOT NULL UNIQUE);
CREATE TABLE unscrubbed (store TEXT, first INTEGER, PRIMARY KEY (store, first)) WITHOUT ROWID;
-- WARC files that were scanned, until it is known that they brought nothing forgotten back.
CREATE TABLE scanned (name TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE versions (
    number INTEGER PRIMARY KEY, version TEXT NOT NULL UNIQUE, has_title INTEGER NOT NULL
);
CREATE INDEX untitled ON versions (number) WHERE NOT has_title;
CREATE TABLE shown (
    visit TEXT PRIMARY KEY REFERENCES visits ON DELETE CASCADE,
    number INTEGER NOT NULL REFERENCES versions
) WITHOUT ROWID;
CREATE INDEX shown_by_version ON shown (number);

CREATE TABLE tasks (
    visit TEXT NOT NULL REFERENCES visits ON DELETE CASCADE,
    task TEXT NOT NULL,
    urgency INTEGER NOT NULL,
    problem TEXT,
    UNIQUE (visit, task)
);
CREATE INDEX waiting ON tasks (task, urgency DESC) WHERE problem IS NULL;
-- Visits that are gone from here, until the other derived stores have dropped them too.
CREATE TABLE removed_visits (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TRIGGER log_removal AFTER DELETE ON visits BEGIN
    INSERT OR IGNORE INTO removed_visits VALUES (old.id);
END;
"""
_HASHED = (
    *("captures_by_key_tag", "mentions", "frames", "frames_by_parent"),
    *("terms", "terms_by_capture", "aliases", "aliases_by_alias"),
)
CATALOG = DerivedSchema(10, _TABLES, hashed=_HASHED)

SELECT_CAPTURES = "SELECT captures.*, page FROM captures LEFT JOIN visits USING (id)"
SELECT_VISITS = """SELECT id, url, page, time, source, media_type
                   FROM visits JOIN captures USING (id)"""


def as_capture(row: sqlite3.Row | Mapping[str, Any]) -> Capture:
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
