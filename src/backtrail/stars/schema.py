"""The stars' tables in the settings."""

from backtrail.store.migrations import Schema

_FIRST = """
CREATE TABLE stars (
    visit TEXT PRIMARY KEY, url TEXT NOT NULL, page TEXT NOT NULL,
    visited INTEGER NOT NULL, starred INTEGER NOT NULL, edited INTEGER NOT NULL, -- microseconds
    note TEXT NOT NULL
);
CREATE INDEX stars_by_page ON stars (page);
CREATE TABLE star_tags (
    visit TEXT NOT NULL REFERENCES stars ON DELETE CASCADE, tag TEXT NOT NULL,
    PRIMARY KEY (visit, tag)
) WITHOUT ROWID;
CREATE TABLE highlights (
    visit TEXT NOT NULL REFERENCES stars ON DELETE CASCADE,
    exact TEXT NOT NULL, prefix TEXT NOT NULL, suffix TEXT NOT NULL, comment TEXT NOT NULL,
    UNIQUE (visit, exact, prefix, suffix)
);
"""

SCHEMA = Schema("stars", [_FIRST])
