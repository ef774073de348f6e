"""The followed links as they are stored."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from backtrail.archive.database import Database
from backtrail.archive.packing import pack, unpack
from backtrail.archive.schema import IN_LIST, SECOND, from_micros, listed, to_micros
from backtrail.trails.evidence import Evidence
from backtrail.trails.model import PAUSE, Followed
from backtrail.trails.relations import Relations
from backtrail.trails.templates import Templates

if TYPE_CHECKING:
    from backtrail.trails.tracing import Step

# A step whose source is gone stays until the words that it lent have left the search index.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS steps (
    visit TEXT PRIMARY KEY REFERENCES visits ON DELETE CASCADE,
    source TEXT REFERENCES visits ON DELETE SET NULL,
    forwarder TEXT REFERENCES visits ON DELETE SET NULL,
    time INTEGER NOT NULL,
    anchor TEXT NOT NULL, context TEXT NOT NULL, new_tab INTEGER NOT NULL, seconds REAL,
    evidence BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS steps_by_source ON steps (source);
CREATE INDEX IF NOT EXISTS steps_by_forwarder ON steps (forwarder);
CREATE INDEX IF NOT EXISTS steps_by_time ON steps (time);
CREATE TABLE IF NOT EXISTS keywords (
    visit TEXT REFERENCES steps ON DELETE CASCADE, term TEXT,
    word TEXT NOT NULL, weight REAL NOT NULL,
    PRIMARY KEY (visit, term)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS keywords_by_term ON keywords (term);
CREATE VIEW IF NOT EXISTS followed AS
    SELECT visit, source, time FROM steps
    WHERE source IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM steps AS later WHERE later.forwarder = steps.visit
    );
"""
_PAUSE = PAUSE.seconds * SECOND

Links = dict[str, str]  # each visit reached, and the visit that it was reached from


class Steps:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._puts = 0
        database.define(_SCHEMA)
        self.templates = Templates(database)
        self.relations = Relations(database)

    def put(self, step: "Step") -> None:
        visit, findings = step.visit, step.findings
        evidence = findings.evidence
        link = evidence.anchor, evidence.context, evidence.new_tab, evidence.seconds
        row = visit.id, step.source.id, step.forwarder, to_micros(visit.time), *link
        with self._database.transaction():
            self._puts += 1
            self.remove([visit.id])
            self._database.execute(
                "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", [*row, pack(evidence)]
            )
            self._database.execute_many(
                "INSERT INTO keywords VALUES (?, ?, ?, ?)",
                [(visit.id, *keyword) for keyword in step.keywords],
            )
            if step.shapes:
                left = self.templates.place(step.source.id, step.shapes[0])
                templates = left, self.templates.place(visit.id, step.shapes[1])
                self.relations.count(visit.id, templates, findings.link_block, findings.comparisons)

    def remove(self, visit_ids: Collection[str]) -> None:
        self._database.execute(f"DELETE FROM steps WHERE visit {IN_LIST}", [listed(visit_ids)])

    def clear(self) -> None:
        self._database.execute("DELETE FROM steps")
        self.templates.clear()

    def revision(self) -> tuple[int, int]:
        """Differs after any change, since the only other kind is that steps go."""
        return self._puts, self._database.value("SELECT count(*) FROM steps")

    def orphans(self) -> list[str]:
        return self._database.column("SELECT visit FROM steps WHERE source IS NULL")

    def evidence(self, visit_id: str) -> Evidence | None:
        sql = "SELECT evidence FROM steps WHERE visit = ? AND source IS NOT NULL"
        packed = self._database.value(sql, [visit_id])
        return unpack(packed, Evidence) if packed else None

    def sources(self, visit_ids: Collection[str]) -> dict[str, str | None]:
        sql = f"SELECT visit, source FROM steps WHERE visit {IN_LIST}"
        return {row[0]: row[1] for row in self._database.rows(sql, [listed(visit_ids)])}

    def links(self, visit_ids: Collection[str]) -> dict[str, Followed]:
        sql = f"""SELECT visit, source, anchor, context, new_tab, seconds FROM steps
                  WHERE visit {IN_LIST} AND source IS NOT NULL"""
        rows = self._database.rows(sql, [listed(visit_ids)])
        return {row[0]: Followed(row[1], row[2], row[3], bool(row[4]), row[5]) for row in rows}

    def borrowers(self, visit_ids: Collection[str]) -> Links:
        """The visits that these lent words to, forwarders included."""
        sql = f"SELECT visit, source FROM steps WHERE source {IN_LIST}"
        return {row[0]: row[1] for row in self._database.rows(sql, [listed(visit_ids)])}

    def onward(self, visit_ids: Collection[str]) -> list[str]:
        sql = f"SELECT visit FROM followed WHERE source {IN_LIST} ORDER BY time, visit"
        return self._database.column(sql, [listed(visit_ids)])

    def filed_under(self, terms: Collection[str]) -> set[str]:
        sql = f"SELECT visit FROM keywords WHERE term {IN_LIST}"
        return set(self._database.column(sql, [listed(terms)]))

    def times(self, visit_ids: Collection[str]) -> list[datetime]:
        """When a link was followed to or from any of these visits, newest first."""
        sql = f"""SELECT time FROM followed WHERE visit {IN_LIST}
                  UNION SELECT time FROM followed WHERE source {IN_LIST} ORDER BY time DESC"""
        return list(map(from_micros, self._database.column(sql, [listed(visit_ids)] * 2)))

    def sittings(self, at: Collection[datetime] | None = None) -> Iterator[Links]:
        """The stretches of browsing between pauses, newest first: all, or those `at` these times.

        No trail spans two, so none has to be stored, and none depends on the order of arrival.
        """
        start = 2**62
        wanted = iter(sorted(map(to_micros, at or ()), reverse=True))
        while True:
            if at is None:
                sql = "SELECT time FROM followed WHERE time < ? ORDER BY time DESC LIMIT 1"
                time = self._database.value(sql, [start])
            else:
                time = next((each for each in wanted if each < start), None)
            if time is None:
                return
            start, end = self._edge(time, "min"), self._edge(time, "max")
            sql = "SELECT visit, source FROM followed WHERE time BETWEEN ? AND ?"
            yield {row[0]: row[1] for row in self._database.rows(sql, [start, end])}

    def _edge(self, time: int, outermost: str) -> int:
        sql = f"SELECT {outermost}(time) FROM followed WHERE time BETWEEN ?1 - ?2 AND ?1 + ?2"
        while (further := self._database.value(sql, [time, _PAUSE])) not in (time, None):
            time = further
        return time
