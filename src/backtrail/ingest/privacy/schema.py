"""The tables of the rules, the pause and the skip log."""

from backtrail.store.migrations import Schema

_FORMAT_1 = """
CREATE TABLE IF NOT EXISTS rules (pattern TEXT PRIMARY KEY, action TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS removed_defaults (pattern TEXT PRIMARY KEY);
-- Of `keep` rules that have become `skip` rules. What they kept stays out of the index.
CREATE TABLE IF NOT EXISTS kept_before (pattern TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS pause (id INTEGER PRIMARY KEY CHECK (id = 1), until TEXT);
CREATE TABLE IF NOT EXISTS skips (
    host TEXT PRIMARY KEY, reason TEXT NOT NULL, time TEXT NOT NULL, sign TEXT NOT NULL
);
"""
_ACKNOWLEDGED_MARKS = "ALTER TABLE skips ADD COLUMN is_acknowledged INTEGER NOT NULL DEFAULT 0"

SCHEMA = Schema("rules", [_FORMAT_1, _ACKNOWLEDGED_MARKS])
