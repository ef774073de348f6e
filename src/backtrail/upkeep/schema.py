"""The table in the settings that says whether the cleaning is still to be offered."""

from backtrail.store.migrations import Schema

_TABLE = "CREATE TABLE cleaning (id INTEGER PRIMARY KEY CHECK (id = 1), is_offered INT NOT NULL)"

SCHEMA = Schema("cleaning", [_TABLE])
