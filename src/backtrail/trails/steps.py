"""The store of steps. A step is one followed link, with what was read from its two pages."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from backtrail.page.urls import host_of
from backtrail.store.database import Database
from backtrail.store.packing import pack, unpack
from backtrail.store.sql import IN_LIST, from_micros, listed, to_micros
from backtrail.trails.interface import SESSION_GAP, FollowedLink
from backtrail.trails.method.evidence import Evidence
from backtrail.trails.method.templates import Relations, Templates

if TYPE_CHECKING:
    from backtrail.trails.tracing import Step

Links = dict[str, str]  # each visit reached, and the visit that it was reached from


class Steps:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.templates = Templates(database)
        self.relations = Relations(database)

    def put_all(self, steps: Sequence["Step"]) -> None:
        rows = list(map(_row_of, steps))
        with self.database.transaction():
            self.remove([step.visit.id for step in steps])
            sql = "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            self.database.execute_many(sql, rows)
            self.database.execute_many(
                "INSERT INTO keywords VALUES (?, ?, ?, ?)",
                [(step.visit.id, *keyword) for step in steps for keyword in step.keywords],
            )
            self.database.execute_many(
                "INSERT INTO phrases VALUES (?, ?, ?, ?)",
                [(step.visit.id, *phrase) for step in steps for phrase in step.phrases],
            )
            for visit, source, _, analysis, tag_trees, *_ in steps:
                if tag_trees:
                    left = self.templates.place(source.id, tag_trees[0])
                    both = left, self.templates.place(visit.id, tag_trees[1])
                    self.relations.count(visit.id, both, analysis.link_block, analysis.comparisons)

    def remove(self, visit_ids: Collection[str]) -> None:
        self.database.execute(f"DELETE FROM steps WHERE visit {IN_LIST}", [listed(visit_ids)])

    def drop_visits(self, visit_ids: Collection[str]) -> None:
        """Remove the steps to these visits, and unlink the steps from or through them."""
        with self.database.transaction():
            self.remove(visit_ids)
            self.templates.drop_members(visit_ids)
            for column in ("source", "forwarder"):
                sql = f"UPDATE steps SET {column} = NULL WHERE {column} {IN_LIST}"
                self.database.execute(sql, [listed(visit_ids)])

    def clear(self) -> None:
        self.database.execute("DELETE FROM steps")
        self.templates.clear()

    def orphans(self) -> list[str]:
        """The ids of the visits whose step has lost its source."""
        return self.database.column("SELECT visit FROM steps WHERE source IS NULL")

    def evidence(self, visit_id: str) -> Evidence | None:
        sql = "SELECT evidence FROM steps WHERE visit = ? AND source IS NOT NULL"
        packed = self.database.value(sql, [visit_id])
        return unpack(packed, Evidence) if packed else None

    def sources(self, visit_ids: Collection[str]) -> dict[str, str | None]:
        """The id of the visit that each of these was reached from; None if that one is gone."""
        sql = f"SELECT visit, source FROM steps WHERE visit {IN_LIST}"
        return self.database.pairs(sql, [listed(visit_ids)])

    def links(self, visit_ids: Collection[str]) -> dict[str, FollowedLink]:
        sql = f"""SELECT visit, source, anchor, context, new_tab, seconds FROM steps
                  WHERE visit {IN_LIST} AND source IS NOT NULL"""
        rows = self.database.rows(sql, [listed(visit_ids)])
        return {row[0]: FollowedLink(row[1], row[2], row[3], bool(row[4]), row[5]) for row in rows}

    def followers_of(self, visit_ids: Collection[str]) -> Links:
        """The visits that were reached from these, forwarders included."""
        sql = f"SELECT visit, source FROM steps WHERE source {IN_LIST}"
        return self.database.pairs(sql, [listed(visit_ids)])

    def onward(self, visit_ids: Collection[str]) -> list[str]:
        """The ids of the visits reached from these, oldest first and without forwarders."""
        sql = f"SELECT visit FROM followed WHERE source {IN_LIST} ORDER BY time, visit"
        return self.database.column(sql, [listed(visit_ids)])

    def with_keywords(self, terms: Collection[str]) -> set[str]:
        sql = f"SELECT visit FROM keywords WHERE term {IN_LIST}"
        return set(self.database.column(sql, [listed(terms)]))

    def times(self, visit_ids: Collection[str]) -> list[datetime]:
        """When a link was followed to or from any of these visits, newest first."""
        sql = f"""SELECT time FROM followed WHERE visit {IN_LIST}
                  UNION SELECT time FROM followed WHERE source {IN_LIST} ORDER BY time DESC"""
        return list(map(from_micros, self.database.column(sql, [listed(visit_ids)] * 2)))

    def last_time(self, before: datetime) -> datetime | None:
        """When the last link before this time was followed."""
        sql = "SELECT time FROM followed WHERE time < ? ORDER BY time DESC LIMIT 1"
        return next(map(from_micros, self.database.column(sql, [to_micros(before)])), None)

    def session(self, time: datetime, first: datetime, last: datetime) -> tuple[datetime, Links]:
        """The start and the links of the browsing around `time`, up to a pause or these limits."""
        start, end = (
            self._session_boundary(time, "min", first, last),
            self._session_boundary(time, "max", first, last),
        )
        sql = "SELECT visit, source FROM followed WHERE time BETWEEN ? AND ?"
        return start, self.database.pairs(sql, [to_micros(start), to_micros(end)])

    def _session_boundary(
        self, time: datetime, outermost: str, first: datetime, last: datetime
    ) -> datetime:
        sql = f"SELECT {outermost}(time) FROM followed WHERE time BETWEEN ? AND ?"
        while True:
            near = max(time - SESSION_GAP, first), min(time + SESSION_GAP, last)
            further = self.database.value(sql, list(map(to_micros, near)))
            if further in (None, to_micros(time)):
                return time
            time = from_micros(further)


def _row_of(step: "Step") -> tuple[object, ...]:
    visit, source, evidence = step.visit, step.source, step.analysis.evidence
    place = host_of(visit.url), host_of(source.url), to_micros(visit.time)
    link = evidence.anchor, evidence.context, evidence.new_tab, evidence.seconds
    return visit.id, source.id, step.forwarder, *place, *link, pack(evidence)
