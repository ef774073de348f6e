"""Which visits saw which versions, and which entries the back end has for them.

Nothing here is read in bulk: a search looks up only the pages that the back end has picked.
"""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from backtrail.search.documents import Document
from backtrail.search.enrichments import Enrichment
from backtrail.search.filetypes import filetype_of
from backtrail.store.database import Row
from backtrail.store.derived import DerivedSchema, DerivedStore
from backtrail.store.digests import short_hash
from backtrail.store.entries import Visit
from backtrail.store.sql import IN_LIST, listed, to_micros


class State(IntEnum):
    ADDING = 0
    INDEXED = 1
    DELETING = 2
    DELETED = 3  # but its text may be on disk still, until its page is erased


# Pages, versions and articles are known by the `short_hash` of their names.
_TABLES = f"""
CREATE TABLE visits (
    id TEXT NOT NULL UNIQUE, page INTEGER NOT NULL, version INTEGER NOT NULL, time INTEGER NOT NULL,
    url TEXT NOT NULL, source TEXT NOT NULL, filetype TEXT NOT NULL,
    attached INTEGER,  -- for a visit without a body, the version of the nearest one with a body
    PRIMARY KEY (page, version, id)
) WITHOUT ROWID;
CREATE TABLE enrichments (
    visit TEXT PRIMARY KEY,
    labels TEXT NOT NULL DEFAULT '',  -- one a line
    note TEXT NOT NULL DEFAULT '',
    anchor_text TEXT NOT NULL DEFAULT '',
    signals TEXT NOT NULL DEFAULT '{{}}',  -- a JSON object of multipliers
    weight REAL NOT NULL DEFAULT 1  -- their product
) WITHOUT ROWID;
CREATE TABLE versions (
    key INTEGER NOT NULL UNIQUE, id TEXT NOT NULL, page INTEGER NOT NULL,
    digest INTEGER NOT NULL, language TEXT NOT NULL,
    is_portal INTEGER NOT NULL, is_bare INTEGER NOT NULL,
    series INTEGER NOT NULL, continues INTEGER NOT NULL,
    is_embedded INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX versions_by_page ON versions (page);
CREATE INDEX versions_by_series ON versions (series, page) WHERE NOT is_portal;
CREATE INDEX versions_to_embed ON versions (language = 'en') WHERE NOT is_embedded AND NOT is_bare;
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    page INTEGER NOT NULL, result INTEGER NOT NULL, version INTEGER NOT NULL, labels TEXT NOT NULL,
    language TEXT NOT NULL, is_portal INTEGER NOT NULL, is_bare INTEGER NOT NULL,
    is_alone INTEGER NOT NULL, digest INTEGER NOT NULL, state INTEGER NOT NULL
);
CREATE INDEX entries_by_page ON entries (page);
CREATE INDEX entries_of_articles ON entries (result) WHERE result != page;
CREATE INDEX entries_by_state ON entries (state);
CREATE TABLE sizes (language TEXT PRIMARY KEY, entries INTEGER NOT NULL);
CREATE TRIGGER count_entries AFTER UPDATE OF state ON entries BEGIN
    INSERT INTO sizes VALUES (
        new.language, (new.state = {State.INDEXED}) - (old.state = {State.INDEXED})
    ) ON CONFLICT DO UPDATE SET entries = entries + excluded.entries;
END;
CREATE TABLE changed_pages (page INTEGER PRIMARY KEY);
CREATE TABLE erasing_pages (page INTEGER PRIMARY KEY);
CREATE TABLE time_zone (offsets TEXT NOT NULL);  -- that in which the entries' months are told
INSERT INTO time_zone VALUES ('');
"""
_WATCHED = {
    "visits": ("url", "page", "version"),
    "enrichments": ("labels", "note", "anchor_text"),
    "versions": ("key", "id", "page", "digest", "series", "continues"),
    "entries": ("page", "result", "version", "digest"),
}
_HASHED = (
    *("visits", "sqlite_autoindex_visits_1"),
    *("versions", "sqlite_autoindex_versions_1", "versions_by_page", "versions_by_series"),
    *("entries", "entries_by_page", "entries_of_articles"),
)
_SCHEMA = DerivedSchema(6, _TABLES, _WATCHED, _HASHED)


class VisitRow(NamedTuple):
    id: str
    page: int
    version: int
    time: int
    url: str
    source: str
    filetype: str
    attached: int | None
    labels: str
    note: str
    anchor_text: str
    weight: float


class VisitSummary(NamedTuple):
    """Sums up the visits to a page that saw one version and have the same labels."""

    page: int
    version: int
    attached: int | None
    labels: str
    first: int
    last: int
    weight: float  # the highest


class EntryRow(NamedTuple):
    id: int
    page: int
    result: int
    version: int
    labels: str
    language: str
    is_portal: bool
    is_bare: bool
    is_alone: bool


class Ledger:
    def __init__(self, path: Path, on_reset: Callable[[], None]) -> None:
        self.database = DerivedStore(path, _SCHEMA, on_reset, durable=True)

    def scrub(self) -> None:
        """Leave no trace of what was removed or replaced."""
        self.database.scrub()

    def close(self) -> None:
        self.database.close()

    def record(self, puts: Sequence[tuple[Visit, str, Document | None]]) -> None:
        """Note the version that each visit saw and, with a document, what that version is like."""
        visits, versions = [], {}
        for visit, version, document in puts:
            page, key = short_hash(visit.page), short_hash(version)
            facts = to_micros(visit.time), visit.url, visit.source.value, filetype_of(visit)
            visits.append((visit.id, page, key, *facts))
            if document:
                kind = document.digest, document.language, document.is_portal, document.is_bare
                versions[key] = key, version, page, *kind, document.series, document.continues
        with self.database.transaction():
            earlier = self.pages_of([visit.id for visit, _, _ in puts])
            self.mark_changed({*earlier, *(row[1] for row in visits)})
            sql = "INSERT OR REPLACE INTO visits VALUES (?, ?, ?, ?, ?, ?, ?, NULL)"
            self.database.execute_many(sql, visits)
            sql = "INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0)"
            self.database.execute_many(sql, versions.values())

    def remove(self, visit_ids: Collection[str]) -> None:
        with self.database.transaction():
            self.mark_changed(self.pages_of(visit_ids))
            sql = f"DELETE FROM visits WHERE id {IN_LIST}"
            self.database.execute(sql, [listed(visit_ids)])

    def enrich(self, enrichments: Mapping[str, Enrichment]) -> None:
        items = enrichments.items()
        with self.database.transaction():
            self._set_texts("labels", {key: "\n".join(each.labels) for key, each in items})
            self._set_texts("note", {key: each.text for key, each in items})
            self.set_weights("enrichments", {key: each.weight for key, each in items})

    def set_anchor_texts(self, texts: Mapping[str, str]) -> None:
        self._set_texts("anchor_text", texts)

    def set_weights(self, signal: str, weights: Mapping[str, float]) -> None:
        with self.database.transaction():
            stored = self._enrichments("signals", weights)
            for visit_id, weight in weights.items():
                signals = json.loads(stored[visit_id]) if visit_id in stored else {}
                if signals.get(signal, 1) != weight:
                    signals[signal] = weight
                    self._set(visit_id, "signals", json.dumps(signals))
                    self._set(visit_id, "weight", math.prod(sorted(signals.values())))

    def drop_enrichments(self, visit_ids: Collection[str]) -> None:
        sql = f"DELETE FROM enrichments WHERE visit {IN_LIST}"
        self.database.execute(sql, [listed(visit_ids)])

    def mark_changed(self, pages: Iterable[int]) -> None:
        sql = "INSERT OR IGNORE INTO changed_pages SELECT value FROM json_each(?)"
        self.database.execute(sql, [listed(pages)])

    def changed_pages(self, limit: int) -> list[int]:
        return self.database.column("SELECT page FROM changed_pages LIMIT ?", [limit])

    def count_changed_pages(self) -> int:
        return int(self.database.value("SELECT count(*) FROM changed_pages"))

    def is_empty(self) -> bool:
        return not self.database.value("SELECT 1 FROM visits LIMIT 1")

    def sizes(self) -> dict[str, int]:
        """The number of entries in each language that the archive has."""
        rows = self.database.rows("SELECT * FROM sizes WHERE entries ORDER BY language")
        return {row["language"]: row["entries"] for row in rows}

    def pages_of(self, visit_ids: Collection[str]) -> list[int]:
        sql = f"SELECT DISTINCT page FROM visits WHERE id {IN_LIST}"
        return self.database.column(sql, [listed(visit_ids)])

    def visits_to(self, pages: Iterable[int]) -> defaultdict[int, list[VisitRow]]:
        """The visits to each of these pages, newest first."""
        visits = defaultdict(list)
        for row in self.database.rows(
            f"""SELECT visits.*, coalesce(labels, ''), coalesce(note, ''),
                       coalesce(anchor_text, ''), coalesce(weight, 1)
                FROM visits LEFT JOIN enrichments ON visit = id
                WHERE page {IN_LIST} ORDER BY time DESC, id""",
            [listed(pages)],
        ):
            visits[row["page"]].append(VisitRow(*row))
        return visits

    def summaries(self, pages: Iterable[int], since: int, until: int) -> list[VisitSummary]:
        """Sum up these pages' visits in a period, since one page may have thousands."""
        rows = self.database.rows(
            f"""SELECT page, version, attached, coalesce(labels, '') AS own,
                       min(time), max(time), max(coalesce(weight, 1))
                FROM visits LEFT JOIN enrichments ON visit = id
                WHERE page {IN_LIST} AND time BETWEEN ? AND ?
                GROUP BY page, version, attached, own""",
            [listed(pages), since, until],
        )
        return list(map(VisitSummary._make, rows))

    def versions_of(self, pages: Iterable[int]) -> dict[int, Row]:
        rows = self.database.rows(f"SELECT * FROM versions WHERE page {IN_LIST}", [listed(pages)])
        return {row["key"]: row for row in rows}

    def version_seen_by(self, visit_id: str) -> Row | None:
        sql = """SELECT versions.* FROM visits JOIN versions ON key = coalesce(attached, version)
                 WHERE visits.id = ?"""
        return next(iter(self.database.rows(sql, [visit_id])), None)

    def entries(self, ids: Iterable[int]) -> dict[int, EntryRow]:
        sql = f"SELECT {', '.join(EntryRow._fields)} FROM entries WHERE id {IN_LIST}"
        return {row[0]: EntryRow._make(row) for row in self.database.rows(sql, [listed(ids)])}

    def entry_ids_of(self, results: Collection[int], limit: int) -> list[int]:
        """The entries that the back end may have for these results, the latest first."""
        return self.database.column(
            f"""SELECT id FROM entries WHERE page {IN_LIST} AND +state != {State.DELETED}
                UNION SELECT id FROM entries
                WHERE result {IN_LIST} AND result != page AND +state != {State.DELETED}
                ORDER BY id DESC LIMIT ?""",
            [listed(results), listed(results), limit],
        )

    def _set_texts(self, column: str, texts: Mapping[str, str]) -> None:
        old = self._enrichments(column, texts)
        if changed := [key for key, text in texts.items() if text != old.get(key, "")]:
            for visit_id in changed:
                self.database.note_replaced(old.get(visit_id, ""))
                self._set(visit_id, column, texts[visit_id])
            self.mark_changed(self.pages_of(changed))

    def _enrichments(self, column: str, visit_ids: Collection[str]) -> dict[str, str]:
        sql = f"SELECT visit, {column} FROM enrichments WHERE visit {IN_LIST}"
        return self.database.pairs(sql, [listed(visit_ids)])

    def _set(self, visit_id: str, column: str, value: str | float) -> None:
        self.database.execute(
            f"""INSERT INTO enrichments (visit, {column}) VALUES (?1, ?2)
                ON CONFLICT DO UPDATE SET {column} = ?2""",
            [visit_id, value],
        )
