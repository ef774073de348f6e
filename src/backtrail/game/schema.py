"""The search log's tables in the settings."""

from backtrail.store.migrations import Schema

_FORMAT_1 = """
CREATE TABLE IF NOT EXISTS keeps_real_searches (id INTEGER PRIMARY KEY CHECK (id = 1));
CREATE TABLE IF NOT EXISTS rounds (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,              -- a level of the game, or 'real'
    visit TEXT, url TEXT,            -- what was sought; in a real search, what was opened
    outcome TEXT NOT NULL DEFAULT '' -- 'found' or 'given up' once it is over
);
CREATE TABLE IF NOT EXISTS queries (
    id INTEGER PRIMARY KEY,
    round INTEGER NOT NULL REFERENCES rounds ON DELETE CASCADE,
    text TEXT NOT NULL, time REAL NOT NULL,
    shown TEXT NOT NULL              -- the visits that it listed, as a JSON array
);
CREATE INDEX IF NOT EXISTS queries_by_round ON queries (round);
CREATE TABLE IF NOT EXISTS clicks (
    query INTEGER NOT NULL REFERENCES queries ON DELETE CASCADE, visit TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS clicks_by_query ON clicks (query);
"""

SCHEMA = Schema("game", [_FORMAT_1])
