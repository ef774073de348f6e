"""The table of the expiry limits in the settings."""

from backtrail.store.migrations import Schema

_FORMAT_1 = """
CREATE TABLE IF NOT EXISTS expiry (id INTEGER PRIMARY KEY CHECK (id = 1), days INT, quota INT);
"""

SCHEMA = Schema("expiry", [_FORMAT_1])
THINNING = Schema(
    "thinning", ["CREATE TABLE thinning (id INTEGER PRIMARY KEY CHECK (id = 1), days INT)"]
)
