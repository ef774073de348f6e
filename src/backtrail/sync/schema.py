"""Sync's tables: what the devices share in the settings, and a derived index of the segments."""

from backtrail.store.derived import DerivedSchema
from backtrail.store.migrations import Schema

_FIRST = """
CREATE TABLE sync_membership (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT NOT NULL);
CREATE TABLE sync_entries (
    id TEXT PRIMARY KEY, kind TEXT NOT NULL, rank INTEGER NOT NULL,
    value TEXT,                          -- JSON; none once it is removed
    is_sent INTEGER NOT NULL, is_applied INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX sync_entries_by_kind ON sync_entries (kind, is_applied);
CREATE INDEX sync_entries_unsent ON sync_entries (id) WHERE NOT is_sent;
CREATE TABLE sync_state_files (name TEXT PRIMARY KEY, json TEXT NOT NULL);
-- Each item as it was when this device last agreed with the entries.
CREATE TABLE sync_bases (
    replica TEXT NOT NULL, key TEXT NOT NULL, digest TEXT NOT NULL, versions TEXT NOT NULL,
    PRIMARY KEY (replica, key)
);
"""
SCHEMA = Schema("sync", [_FIRST])

_INDEX = """
CREATE TABLE segments (
    number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, phase INTEGER NOT NULL DEFAULT 0,
    stamp TEXT NOT NULL DEFAULT '',      -- of its file, when that was last read
    misses INTEGER NOT NULL DEFAULT 0,   -- rounds in a row in which it could not be
    is_dirty INTEGER NOT NULL DEFAULT 0  -- it holds something forgotten
);
CREATE TABLE members (
    id TEXT NOT NULL, segment INTEGER NOT NULL REFERENCES segments ON DELETE CASCADE,
    payload INTEGER, is_revisit INTEGER NOT NULL, despite TEXT NOT NULL,
    PRIMARY KEY (id, segment)
) WITHOUT ROWID;
CREATE INDEX members_by_segment ON members (segment);
CREATE INDEX members_by_payload ON members (payload, is_revisit) WHERE payload IS NOT NULL;
-- Clicks that came before the visit that they left.
CREATE TABLE waiting (
    id TEXT PRIMARY KEY, visit TEXT NOT NULL,
    segment INTEGER NOT NULL REFERENCES segments ON DELETE CASCADE
);
CREATE TABLE notices (id TEXT PRIMARY KEY, without_records TEXT NOT NULL);
CREATE TABLE noticed (
    id TEXT NOT NULL, notice TEXT NOT NULL, is_erased INTEGER NOT NULL, PRIMARY KEY (id, notice)
) WITHOUT ROWID;
CREATE TABLE unsent (id TEXT NOT NULL UNIQUE);
CREATE TABLE cursor (serial INTEGER NOT NULL);
INSERT INTO cursor VALUES (0);
"""
INDEX = DerivedSchema(1, _INDEX)
