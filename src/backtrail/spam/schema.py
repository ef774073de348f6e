"""The spam gate's tables: what it was taught in the settings, and a derived store of findings."""

from backtrail.store.derived import DerivedSchema
from backtrail.store.migrations import Schema

_FORMAT_1 = """
CREATE TABLE IF NOT EXISTS spam_marks (host TEXT PRIMARY KEY, spam INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS spam_lists (
    name TEXT PRIMARY KEY, listed BLOB NOT NULL, excepted BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS spam_samples (
    file TEXT NOT NULL, host TEXT NOT NULL, ip TEXT NOT NULL, headers TEXT NOT NULL,
    spam INTEGER NOT NULL, UNIQUE (host, ip, headers, spam, file)
);
-- The address and the head are in the archive, where forgetting finds them.
CREATE TABLE IF NOT EXISTS spam_blocks (
    capture TEXT PRIMARY KEY, host TEXT NOT NULL, reason TEXT NOT NULL, size INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS spam_model (
    id INTEGER PRIMARY KEY CHECK (id = 1), model TEXT, trained INTEGER NOT NULL,
    is_stale INTEGER NOT NULL
);
"""

SCHEMA = Schema("spam", [_FORMAT_1])


_FINDINGS = """
CREATE TABLE findings (
    visit TEXT PRIMARY KEY,
    evidence TEXT NOT NULL, is_flagged INTEGER NOT NULL
) WITHOUT ROWID;
"""

FINDINGS = DerivedSchema(1, _FINDINGS)
