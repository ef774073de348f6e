"""Numbered migrations of the settings, which hold what the user authored and have no other copy."""

from collections.abc import Sequence
from dataclasses import dataclass

from backtrail.errors import NewerFormatError
from backtrail.store.database import Database

# The format of the file as a whole. Format 1 had no `schemas` table, and each first migration
# takes its tables over as they are. Raise it with any release that adds a migration.
FORMAT = 2
_VERSIONS = "CREATE TABLE IF NOT EXISTS schemas (name TEXT PRIMARY KEY, version INTEGER NOT NULL)"


@dataclass(frozen=True, slots=True)
class Schema:
    """One owner's tables. Its version is the number of migrations, so only ever append to them."""

    name: str
    migrations: Sequence[str]  # SQL scripts


def migrate(database: Database, schemas: Sequence[Schema]) -> None:
    """Bring each schema up to date, a transaction a step. A newer one is refused before any."""
    if database.version > FORMAT:
        raise NewerFormatError.of(database.path, database.version)
    if database.version < FORMAT:
        with database.transaction():
            database.execute(_VERSIONS)
            database.set_version(FORMAT)
    versions = {row["name"]: row["version"] for row in database.rows("SELECT * FROM schemas")}
    for schema in schemas:
        if (found := versions.get(schema.name, 0)) > len(schema.migrations):
            raise NewerFormatError.of(f"“{schema.name}” in {database.path}", found)
    for schema in schemas:
        done = versions.get(schema.name, 0)
        for number, migration in enumerate(schema.migrations[done:], done + 1):
            with database.transaction():
                database.execute_script(migration)
                sql = "INSERT OR REPLACE INTO schemas VALUES (?, ?)"
                database.execute(sql, [schema.name, number])
