"""The table of signed-in browsers."""

from backtrail.store.migrations import Schema

SCHEMA = Schema("sessions", ["CREATE TABLE sessions (id TEXT PRIMARY KEY, proof TEXT NOT NULL)"])
