"""Look-ups in the catalog of events, and of the visits that they are about."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from backtrail.store.database import Database
from backtrail.store.entries import Visit
from backtrail.store.schema import SELECT_VISITS, as_visit
from backtrail.store.sql import IN_LIST, listed, to_micros

_MAX_VISITS = 20

_SHOWING = "id IN (SELECT visit FROM shown JOIN versions USING (number) WHERE version = ?1)"

_HAS_EVENT = """EXISTS (SELECT 1 FROM captures AS event
                    WHERE (event.about = visits.id OR event.id = visits.id) AND +event.kind = ?2)"""


class EventTotals(NamedTuple):
    """The number and total size of the events about a visit."""

    events: int
    size: int


class EventIndex:
    def __init__(self, database: Database) -> None:
        self._database = database

    def totals(self, visit_id: str) -> EventTotals:
        sql = "SELECT count(*), total(size) FROM captures WHERE about = ?"
        count, size = self._database.rows(sql, [visit_id])[0]
        return EventTotals(count, int(size))

    def signed_in(self, visit_ids: Collection[str]) -> list[str]:
        """The visits among these whose own record, or any event, was made while signed in."""
        return self._database.column(
            f"""SELECT DISTINCT coalesce(about, id) FROM captures
                WHERE is_signed_in AND (id {IN_LIST} OR about {IN_LIST})""",
            [listed(visit_ids)] * 2,
        )

    def visits_with(self, version: str, kind: str, also: str = "") -> list[str]:
        """The ids of the latest visits to a version that have an event of this kind.

        The visit `also` is considered too, whatever its version.
        """
        return self._database.column(
            f"""SELECT id FROM visits JOIN captures USING (id)
                WHERE ({_SHOWING} OR id = ?3) AND {_HAS_EVENT} ORDER BY time DESC, id LIMIT ?4""",
            [version, kind, also, _MAX_VISITS],
        )

    def browsed_near(
        self, page: str, time: datetime, start: int, end: int, kind: str | None = None
    ) -> list[Visit]:
        """A page's visits from `start` to `end` microseconds after `time`, nearest first.

        With `kind`, only those that are such an event, or if it is empty, a response.
        """
        rows = self._database.rows(
            f"""{SELECT_VISITS} WHERE page = ?1 AND source = 'browsed' AND kind = coalesce(?5, kind)
                AND time - ?2 BETWEEN ?3 AND ?4 ORDER BY abs(time - ?2), id""",
            [page, to_micros(time), start, end, kind],
        )
        return list(map(as_visit, rows))

    def move(self, old: str, new: str) -> list[str]:
        """Reassign a visit's events, and the visit itself, to another visit.

        Returns the visits that its clicks led to.
        """
        with self._database.transaction():
            sql = "SELECT about FROM captures WHERE also_about = ?"
            reached = self._database.column(sql, [old])
            for change in (
                "about = ?2 WHERE about = ?1 OR id = ?1",
                "also_about = ?2 WHERE also_about = ?1",
            ):
                self._database.execute(f"UPDATE captures SET {change}", [old, new])
        return reached
