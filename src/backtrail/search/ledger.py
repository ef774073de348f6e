"""Which visits saw which versions, and what is known of each."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from backtrail.page.languages import LANGUAGES
from backtrail.page.urls import host_of, site_of
from backtrail.search.annotations import Annotation
from backtrail.search.documents import Document
from backtrail.search.sections import Sections, lead_sections, note_sections
from backtrail.store.database import Row
from backtrail.store.derived import DerivedSchema, open_derived
from backtrail.store.digests import short_hash
from backtrail.store.entries import Visit
from backtrail.store.sql import IN_LIST, listed, to_micros

_SCHEMA = """
CREATE TABLE visits (
    id TEXT PRIMARY KEY,
    version TEXT NOT NULL,
    time INTEGER NOT NULL,
    url TEXT NOT NULL,
    source TEXT NOT NULL,
    key INTEGER NOT NULL,
    attached TEXT  -- for a visit without a body, the version of the nearest one with a body
) WITHOUT ROWID;
CREATE INDEX visits_by_version ON visits (version);
CREATE INDEX visits_by_attached ON visits (attached) WHERE attached IS NOT NULL;
CREATE TABLE leads (visit TEXT PRIMARY KEY, words TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE labels (
    label TEXT, visit TEXT, PRIMARY KEY (label, visit)
) WITHOUT ROWID;
CREATE INDEX labels_by_visit ON labels (visit);
CREATE TABLE notes (visit TEXT PRIMARY KEY, text TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE weights (
    visit TEXT PRIMARY KEY,
    signals TEXT NOT NULL,  -- a JSON object of multipliers
    weight REAL NOT NULL  -- their product
) WITHOUT ROWID;
CREATE TABLE versions (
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
    is_bare INTEGER NOT NULL,
    keys BLOB NOT NULL,
    is_embedded INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX versions_by_page ON versions (page);
CREATE INDEX versions_by_place ON versions (place);
CREATE INDEX versions_to_embed ON versions (language)
    WHERE NOT is_embedded AND NOT is_bare;
CREATE TABLE changed_pages (page INTEGER PRIMARY KEY);
CREATE TABLE pieces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    page INTEGER NOT NULL,
    state INTEGER NOT NULL,
    digest INTEGER NOT NULL,
    holders TEXT NOT NULL  -- a JSON list of version numbers
);
CREATE INDEX pieces_by_page ON pieces (page);
CREATE INDEX pieces_by_state ON pieces (state);
CREATE TABLE erasing_pages (page INTEGER PRIMARY KEY);
"""


class Ledger:
    def __init__(self, path: Path, on_reset: Callable[[], None]) -> None:
        self.database = open_derived(path, DerivedSchema(4, _SCHEMA), on_reset, durable=True)

    def record(self, visit: Visit, version: str, document: Document | None) -> None:
        page = short_hash(visit.page)
        self.database.execute("INSERT OR IGNORE INTO changed_pages VALUES (?)", [page])
        self.mark_changed([visit.id])
        self.database.execute(
            "INSERT OR REPLACE INTO visits VALUES (?, ?, ?, ?, ?, ?, NULL)",
            [
                visit.id,
                version,
                to_micros(visit.time),
                visit.url,
                visit.source,
                short_hash(visit.id),
            ],
        )
        if document is None:
            return
        facts = [
            version,
            LANGUAGES.index(document.language),
            document.is_portal,
            document.series,
            document.continues,
            document.is_bare,
            b"".join(document.keys),
        ]
        names = "id, language, is_portal, series, continues, is_bare, keys"
        slots = ", ".join("?" * len(facts))
        if not self.database.value(f"SELECT 1 FROM versions WHERE ({names}) = ({slots})", facts):
            host = host_of(visit.url)
            place = _place(host, visit.page.partition("/")[2])
            self.database.execute(
                f"INSERT OR REPLACE INTO versions ({names}, page, site, place, tie) "
                f"VALUES ({slots}, ?, ?, ?, ?)",
                [*facts, page, short_hash(site_of(host)), place, short_hash(version)],
            )

    def remove(self, visit_ids: Collection[str]) -> None:
        with self.database.transaction():
            self.mark_changed(visit_ids)
            self.database.execute(f"DELETE FROM visits WHERE id {IN_LIST}", [listed(visit_ids)])

    def set_lead(self, visit_id: str, words: str) -> None:
        if words != (
            self.database.value("SELECT words FROM leads WHERE visit = ?", [visit_id]) or ""
        ):
            self.mark_changed([visit_id])
            self.database.execute("INSERT OR REPLACE INTO leads VALUES (?, ?)", [visit_id, words])

    def annotate(self, visit_id: str, annotation: Annotation) -> None:
        self.database.execute("DELETE FROM labels WHERE visit = ?", [visit_id])
        for label in annotation.labels:
            self.database.execute("INSERT INTO labels VALUES (?, ?)", [label, visit_id])
        text = self.database.value("SELECT text FROM notes WHERE visit = ?", [visit_id])
        if annotation.text != (text or ""):
            sql = "INSERT OR REPLACE INTO notes VALUES (?, ?)"
            self.database.execute(sql, [visit_id, annotation.text])
        self.mark_changed([visit_id])
        self.set_weights("annotations", {visit_id: annotation.weight})

    def keys_labelled(self, label: str) -> list[int]:
        sql = "SELECT key FROM labels JOIN visits ON visit = id WHERE label = ?"
        return self.database.column(sql, [label])

    def set_weights(self, signal: str, weights: Mapping[str, float]) -> None:
        with self.database.transaction():
            for visit_id, weight in weights.items():
                stored = self.database.value(
                    "SELECT signals FROM weights WHERE visit = ?", [visit_id]
                )
                signals = json.loads(stored or "{}") | {signal: weight}
                self.database.execute(
                    "INSERT OR REPLACE INTO weights VALUES (?, ?, ?)",
                    [visit_id, json.dumps(signals), math.prod(sorted(signals.values()))],
                )

    def drop_notes(self, visit_ids: Collection[str]) -> None:
        for table in ("leads", "weights", "labels", "notes"):
            self.database.execute(f"DELETE FROM {table} WHERE visit {IN_LIST}", [listed(visit_ids)])

    def pages_of(self, visit_ids: Collection[str]) -> list[int]:
        return self.database.column(
            "SELECT DISTINCT page FROM visits JOIN versions ON version = versions.id "
            f"WHERE visits.id {IN_LIST}",
            [listed(visit_ids)],
        )

    def leads_to(self, page: int) -> dict[int, Sections]:
        """By version number, the sections for the words that led there."""
        leads = defaultdict[int, Sections](dict)
        for number, language, words in self.database.rows(
            "SELECT number, language, words FROM versions JOIN visits ON version = versions.id "
            "JOIN leads ON visit = visits.id WHERE page = ?",
            [page],
        ):
            leads[number] |= lead_sections([words], LANGUAGES[language])
        for number, language, text in self.database.rows(
            "SELECT number, language, text FROM versions JOIN visits ON version = versions.id "
            "JOIN notes ON visit = visits.id WHERE page = ?",
            [page],
        ):
            leads[number] |= note_sections(text, LANGUAGES[language])
        return leads

    def changed_pages(self, limit: int) -> list[int]:
        return self.database.column("SELECT page FROM changed_pages LIMIT ?", [limit])

    def count_changed_pages(self) -> int:
        return int(self.database.value("SELECT count(*) FROM changed_pages"))

    def version(self, number: int) -> Row | None:
        """Its `id`, `page` and `language`, and the `url` of one of its visits."""
        sql = (
            "SELECT versions.id, page, language, url FROM versions "
            "JOIN visits ON version = versions.id WHERE number = ? LIMIT 1"
        )
        return next(iter(self.database.rows(sql, [number])), None)

    def hosts_of(self, numbers: Iterable[int]) -> dict[int, str]:
        rows = self.database.rows(
            f"SELECT number, place FROM versions WHERE number {IN_LIST}", [listed(numbers)]
        )
        return {n: ".".join(place.partition("/")[0].split(".")[-2:0:-1]) for n, place in rows}

    def versions_of(self, pages: Collection[int]) -> list[int]:
        return self.database.column(
            f"SELECT number FROM versions WHERE page {IN_LIST}", [listed(pages)]
        )

    def unembedded(self, language: int, limit: int) -> list[Row]:
        return self.database.rows(
            "SELECT number, id FROM versions WHERE language = ? "
            "AND NOT is_embedded AND NOT is_bare "
            "AND EXISTS (SELECT 1 FROM visits WHERE version = versions.id) "
            "ORDER BY number DESC LIMIT ?",
            [language, limit],
        )

    def mark_embedded(self, number: int) -> None:
        self.database.execute("UPDATE versions SET is_embedded = 1 WHERE number = ?", [number])

    def visits_to(self, page: int) -> list[Row]:
        """Newest first."""
        return self.database.rows(
            "SELECT visits.*, number FROM versions JOIN visits ON version = versions.id "
            "WHERE page = ? ORDER BY time DESC, visits.id",
            [page],
        )

    def visit_ids(self, versions: Iterable[int], since: int, until: int) -> list[str]:
        return self.database.column(
            "SELECT visits.id FROM versions JOIN visits ON version = versions.id "
            f"WHERE number {IN_LIST} AND time BETWEEN ? AND ?",
            [listed(versions), since, until],
        )

    def versions_at(self, host: str, path: str) -> list[int]:
        """Those on `host` or below it. A bare name, such as `wikipedia`, may be any label."""
        select = "SELECT number FROM versions WHERE"
        domain = _place(host, "").removesuffix("/")
        if "." not in host and not path:
            return self.database.column(
                f"{select} instr(place, ?) BETWEEN 1 AND instr(place, '/')", [domain]
            )
        return self.database.column(
            f"{select} place BETWEEN ?1 AND ?1 || char(1114111) "
            "AND instr(lower(place), lower(?2)) = instr(place, '/')",
            [domain, f"/{path}"],
        )

    def mark_changed(self, visit_ids: Collection[str]) -> None:
        for page in self.pages_of(visit_ids):
            self.database.execute("INSERT OR IGNORE INTO changed_pages VALUES (?)", [page])


def _place(host: str, path: str) -> str:
    return f".{'.'.join(reversed(host.split('.')))}./{path}"
