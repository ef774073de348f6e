"""Takes an erasure's records out of the catalog and the WARC files. Every step can be repeated."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

from backtrail.errors import BacktrailError, DerivedDamageError
from backtrail.store.archive import Archive
from backtrail.store.compaction import compact
from backtrail.store.database import Database, Value
from backtrail.store.erasure import Erasure
from backtrail.store.exchange import without_referrer
from backtrail.store.files import Location
from backtrail.store.inference.cached_uses import unpack_tags
from backtrail.store.padding import Padding
from backtrail.store.sql import IN_LIST, listed

# What the catalog has of some records that could tell of their page. Ids are kept in any case.
_VALUES = f"""
SELECT url, key, key_tag, host, reversed_host, referrer, redirect, etag, digest, request_digest
FROM captures WHERE id {IN_LIST}
"""
_MORE_VALUES = f"""
WITH own AS MATERIALIZED (SELECT serial, id FROM captures WHERE id {IN_LIST})
SELECT page FROM own CROSS JOIN visits USING (id)
UNION SELECT version FROM own CROSS JOIN shown ON visit = id CROSS JOIN versions USING (number)
UNION SELECT term FROM own CROSS JOIN terms ON capture = serial
UNION SELECT alias FROM own CROSS JOIN aliases ON capture = serial
UNION SELECT tag FROM own CROSS JOIN frames ON parent = serial
UNION SELECT framed FROM own CROSS JOIN frames ON parent = serial
UNION SELECT tags FROM own CROSS JOIN mentions ON capture = serial
"""
# The columns that refer to a table's rows and go with them, and the column that each refers to.
_CHILDREN = """
SELECT child.name, "from", coalesce("to", (SELECT name FROM pragma_table_info(?1) WHERE pk))
FROM sqlite_master AS child, pragma_foreign_key_list(child.name)
WHERE child.type = 'table' AND "table" = ?1 AND on_delete = 'CASCADE'
"""
_CACHE_KIB = 64_000


def catalog_values(archive: Archive, erasure: Erasure) -> set[Value]:
    """The texts and hashes that a scrub must look for once these rows have gone."""
    ids = [listed([*erasure.captures, *erasure.referring])]
    values = {value for row in archive.database.rows(_VALUES, ids) for value in row}
    for value in archive.database.column(_MORE_VALUES, ids):
        values |= unpack_tags(value) if isinstance(value, bytes) else {value}
    return set(filter(None, values))


def remove_records(archive: Archive, erasure: Erasure, paddable: Mapping[str, Location]) -> None:
    """Drop an erasure's records from the catalog, and leave their bytes for `clear_files`.

    Call it with the write lock. Only if `paddable` has all of them, just read, may their files be
    padded and not rewritten.
    """
    records, wasteful = archive.records, set(archive.records.wasteful_files())
    old = list(_rewrite_dependents(archive, erasure))
    archive.files.sync()
    padded = []
    if paddable and all(key in paddable for key in erasure.captures):
        old += (paddable[key] for key in erasure.captures)
        padded = Padding(archive.files).begin(each for each in old if each.file not in wasteful)
    with _bulk_transaction(archive.database):
        _delete_children(archive.database, "captures", "id", erasure.captures)
        records.remove(erasure.captures)
        sql = f"UPDATE files SET has_waste = 0 WHERE name {IN_LIST}"
        archive.database.execute(sql, [listed(padded)])


def clear_files(
    archive: Archive, erased: Collection[str] = (), verified: Mapping[str, Location] = {}
) -> None:
    """Pad or rewrite the files that hold bytes which the catalog no longer lists."""
    for name in Padding(archive.files).finish():
        archive.records.set_file_size(name, archive.files.size(name))
    by_file = defaultdict(list)
    for capture_id, location in verified.items():
        if capture_id in erased:
            by_file[location.file].append(location)
    for name in filter(archive.cataloguer.is_recent, archive.records.wasteful_files()):
        compact(archive, name, erased, by_file[name])


@contextmanager
def _bulk_transaction(database: Database) -> Iterator[None]:
    """A transaction without foreign keys: cascading row by row takes three times as long."""
    with database.lock:
        usual_cache = database.value("PRAGMA cache_size")
        database.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        database.execute("PRAGMA foreign_keys = OFF")
        try:
            with database.transaction():
                yield
        finally:
            database.execute("PRAGMA foreign_keys = ON")
            database.execute(f"PRAGMA cache_size = {usual_cache}")


def _delete_children(database: Database, table: str, column: str, keys: Collection[str]) -> None:
    """Delete in bulk what ON DELETE CASCADE would, for the rows that have these keys."""

    @cache
    def keys_in(other: str) -> list[str]:
        sql = f"SELECT {other} FROM {table} WHERE {column} {IN_LIST}"
        return database.column(sql, [listed(keys)])

    for child, reference, referred in database.rows(_CHILDREN, [table]):
        _delete_children(database, child, reference, keys_in(referred))
        sql = f"DELETE FROM {child} WHERE {reference} {IN_LIST}"
        database.execute(sql, [listed(keys_in(referred))])


def _rewrite_dependents(archive: Archive, erasure: Erasure) -> Iterator[Location]:
    """Append new copies of the kept records that repeat or refer to an erased one.

    Yields where the old copies lie.
    """
    gone, referring = set(erasure.captures), set(erasure.referring)
    dependent = [key for key in archive.records.revisits_of(gone) if key not in gone]
    for capture_id in dict.fromkeys([*dependent, *erasure.referring]):
        try:
            is_dependent = archive.records.original_of(capture_id) in gone
            exchange = (archive.read if is_dependent else archive.read_stored)(capture_id)
        except DerivedDamageError:
            raise
        except BacktrailError:
            continue  # damage elsewhere must not keep a page from being forgotten
        if capture_id in referring:
            exchange = without_referrer(exchange)
            exchange = replace(exchange, visit=erasure.new_owners.get(capture_id, exchange.visit))
        if location := archive.records.location(capture_id):
            yield location
        archive.store(exchange, avoiding=gone)
