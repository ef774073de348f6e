"""The bookmarks' tables in the settings."""

from backtrail.store.migrations import Schema

_FORMAT_1 = """
CREATE TABLE IF NOT EXISTS bookmarks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, folded TEXT NOT NULL UNIQUE,
    feed_secret TEXT NOT NULL, seconds REAL
);
CREATE TABLE IF NOT EXISTS bookmark_examples (
    id INTEGER PRIMARY KEY AUTOINCREMENT, bookmark NOT NULL REFERENCES bookmarks ON DELETE CASCADE,
    visit TEXT, url TEXT, time TEXT, selector TEXT, is_mistake INT, sketch TEXT
);
CREATE TABLE IF NOT EXISTS bookmark_sites (
    bookmark NOT NULL REFERENCES bookmarks ON DELETE CASCADE, page TEXT, url TEXT, reached TEXT,
    tried TEXT, problem TEXT DEFAULT '', seen TEXT DEFAULT '', seen_before TEXT DEFAULT '',
    UNIQUE (bookmark, page)
);
"""

SCHEMA = Schema("bookmarks", [_FORMAT_1])
