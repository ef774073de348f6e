"""Which visits saw which versions, and which pieces those are made of.

The ledger changes first and the back end follows, so after a crash it tells what is left to do.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from enum import IntEnum
from pathlib import Path

import numpy as np

from backtrail.archive.database import Database
from backtrail.archive.entries import Visit
from backtrail.page.urls import host_of, site_of
from backtrail.search.documents import Document, number_for
from backtrail.search.languages import LANGUAGES
from backtrail.search.pieces import Keys, group

_FORMAT = 1
_SCHEMA = """
CREATE TABLE IF NOT EXISTS visits (
    id TEXT PRIMARY KEY, version TEXT NOT NULL, time INTEGER NOT NULL, url TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS visits_by_version ON visits (version, time);
CREATE TABLE IF NOT EXISTS versions (
    number INTEGER PRIMARY KEY AUTOINCREMENT,  -- a new one whenever the document changes
    id TEXT NOT NULL UNIQUE,
    page INTEGER NOT NULL,
    site INTEGER NOT NULL,
    place TEXT NOT NULL,  -- as in .org.example.www./path, so that a domain is a prefix
    tie INTEGER NOT NULL,
    language INTEGER NOT NULL,
    is_portal INTEGER NOT NULL,
    series INTEGER NOT NULL,
    continues INTEGER NOT NULL,
    keys BLOB NOT NULL,
    is_embedded INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS versions_by_page ON versions (page);
CREATE INDEX IF NOT EXISTS versions_by_place ON versions (place);
CREATE INDEX IF NOT EXISTS versions_to_embed ON versions (language) WHERE NOT is_embedded;
CREATE TABLE IF NOT EXISTS pieces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    page INTEGER NOT NULL,
    state INTEGER NOT NULL,
    digest INTEGER NOT NULL,
    holders TEXT NOT NULL  -- a JSON list of version numbers
);
CREATE INDEX IF NOT EXISTS pieces_by_page ON pieces (page);
CREATE INDEX IF NOT EXISTS pieces_by_state ON pieces (state);
CREATE TABLE IF NOT EXISTS changed_pages (page INTEGER PRIMARY KEY);
"""
AMONG = "IN (SELECT value FROM json_each(?))"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class State(IntEnum):
    ADDING = 0
    INDEXED = 1
    DELETING = 2
    DELETED = 3  # but its text may be on disk still, until its page is erased


def to_micros(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(microseconds=1)


def from_micros(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def listed(values: Iterable[int | str]) -> list[str]:
    """The parameter for AMONG."""
    return [json.dumps(list(values))]


class Ledger(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(path, _FORMAT, durable=True)
        self.define(_SCHEMA)

    def record(self, visit: Visit, version: str, document: Document | None) -> None:
        page = number_for(visit.page)
        self.execute("INSERT OR IGNORE INTO changed_pages VALUES (?)", [page])
        self._mark_pages_of([visit.id])
        self.execute(
            "INSERT OR REPLACE INTO visits VALUES (?, ?, ?, ?)",
            [visit.id, version, to_micros(visit.time), visit.url],
        )
        if document is None:
            return
        facts = [
            version,
            LANGUAGES.index(document.language),
            document.is_portal,
            document.series,
            document.continues,
            np.array(sorted(document.sections), "<i8").tobytes(),
        ]
        names, slots = "id, language, is_portal, series, continues, keys", "?, ?, ?, ?, ?, ?"
        if not self.value(f"SELECT 1 FROM versions WHERE ({names}) = ({slots})", facts):
            host = host_of(visit.url)
            place = _place(host, visit.page.partition("/")[2])
            self.execute(
                f"INSERT OR REPLACE INTO versions ({names}, page, site, place, tie) "
                f"VALUES ({slots}, ?, ?, ?, ?)",
                [*facts, page, number_for(site_of(host)), place, number_for(version)],
            )

    def remove(self, visit_ids: Collection[str]) -> None:
        with self.transaction():
            self._mark_pages_of(visit_ids)
            self.execute(f"DELETE FROM visits WHERE id {AMONG}", listed(visit_ids))

    def changed_pages(self) -> list[int]:
        return self.column("SELECT page FROM changed_pages")

    def regroup(self, page: int) -> dict[int, tuple[Keys, list[int]]]:
        """Bring a page's pieces up to date. Returns the new ones, with their keys and holders."""
        self.execute(
            "DELETE FROM versions WHERE page = ? "
            "AND NOT EXISTS (SELECT 1 FROM visits WHERE version = versions.id)",
            [page],
        )
        versions = self.rows("SELECT number, keys FROM versions WHERE page = ?", [page])
        wanted = group({number: np.frombuffer(keys, "<i8").tolist() for number, keys in versions})
        sql = "SELECT digest, id, holders FROM pieces WHERE page = ? AND +state = ?"
        indexed = {row["digest"]: row for row in self.rows(sql, [page, State.INDEXED])}
        new = {}
        for keys, holders in wanted.items():
            digest, written = number_for(repr(keys)), json.dumps(holders)
            if (row := indexed.pop(digest, None)) is None:
                sql = "INSERT INTO pieces VALUES (NULL, ?, ?, ?, ?) RETURNING id"
                new[self.value(sql, [page, State.ADDING, digest, written])] = keys, holders
            elif row["holders"] != written:
                self.execute("UPDATE pieces SET holders = ? WHERE id = ?", [written, row["id"]])
        self.execute_many(
            "UPDATE pieces SET state = ? WHERE id = ?",
            [(State.DELETING, row["id"]) for row in indexed.values()],
        )
        return new

    def abandon_unfinished(self) -> None:
        """Give up pieces that the back end may or may not have. Their pages are still to do."""
        self._advance(State.ADDING, State.DELETING)

    def finish(self) -> None:
        """Note that the back end has caught up."""
        with self.transaction():
            self._advance(State.ADDING, State.INDEXED)
            self._advance(State.DELETING, State.DELETED)
            self.execute("DELETE FROM changed_pages")

    def pieces_to_delete(self) -> list[int]:
        return self.column("SELECT id FROM pieces WHERE state = ?", [State.DELETING])

    def deleted_pieces(self, pages: Collection[int]) -> list[int]:
        sql = f"SELECT id FROM pieces WHERE page {AMONG} AND +state = {State.DELETED}"
        return self.column(sql, listed(pages))

    def drop_pieces(self, ids: Collection[int]) -> None:
        self.execute(f"DELETE FROM pieces WHERE id {AMONG}", listed(ids))

    def version(self, number: int) -> sqlite3.Row | None:
        """Its `id` and `page`, and the `url` of one of its visits."""
        sql = (
            "SELECT versions.id, page, url FROM versions JOIN visits ON version = versions.id "
            "WHERE number = ? LIMIT 1"
        )
        return next(iter(self.rows(sql, [number])), None)

    def versions_of(self, pages: Collection[int]) -> list[int]:
        return self.column(f"SELECT number FROM versions WHERE page {AMONG}", listed(pages))

    def unembedded(self, language: int, limit: int) -> list[sqlite3.Row]:
        return self.rows(
            "SELECT number, id FROM versions WHERE language = ? AND NOT is_embedded "
            "AND EXISTS (SELECT 1 FROM visits WHERE version = versions.id) "
            "ORDER BY number DESC LIMIT ?",
            [language, limit],
        )

    def mark_embedded(self, number: int) -> None:
        self.execute("UPDATE versions SET is_embedded = 1 WHERE number = ?", [number])

    def visits_to(self, page: int) -> list[sqlite3.Row]:
        """Newest first."""
        return self.rows(
            "SELECT visits.*, number FROM versions JOIN visits ON version = versions.id "
            "WHERE page = ? ORDER BY time DESC, visits.id",
            [page],
        )

    def visit_ids(self, versions: Iterable[int], since: int, until: int) -> list[str]:
        return self.column(
            "SELECT visits.id FROM versions JOIN visits ON version = versions.id "
            f"WHERE number {AMONG} AND time BETWEEN ? AND ?",
            [*listed(versions), since, until],
        )

    def versions_at(self, host: str, path: str) -> list[int]:
        """Those on `host` or below it. A bare name, such as `wikipedia`, may be any label."""
        select = "SELECT number FROM versions WHERE"
        domain = _place(host, "").removesuffix("/")
        if "." not in host and not path:
            return self.column(
                f"{select} instr(place, ?) BETWEEN 1 AND instr(place, '/')", [domain]
            )
        return self.column(
            f"{select} place BETWEEN ?1 AND ?1 || char(1114111) "
            "AND instr(lower(place), lower(?2)) = instr(place, '/')",
            [domain, f"/{path}"],
        )

    def _mark_pages_of(self, visit_ids: Collection[str]) -> None:
        self.execute(
            "INSERT OR IGNORE INTO changed_pages SELECT page FROM visits "
            f"JOIN versions ON version = versions.id WHERE visits.id {AMONG}",
            listed(visit_ids),
        )

    def _advance(self, old: State, new: State) -> None:
        self.execute("UPDATE pieces SET state = ? WHERE state = ?", [new, old])


def _place(host: str, path: str) -> str:
    return f".{'.'.join(reversed(host.split('.')))}./{path}"
