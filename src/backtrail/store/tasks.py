"""The durable queue of background work. A visit joins it in the same commit that catalogs it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from backtrail.store.database import Database
from backtrail.store.sql import IN_LIST, from_micros, listed, to_micros

_ENQUEUE = """INSERT OR REPLACE INTO tasks (visit, task, urgency) SELECT id, ?1, CASE
    WHEN ?1 = 'trails' THEN -2 * time                   -- oldest first; odd once taken
    WHEN ?1 = 'layout' OR source = 'browsed' THEN time  -- newest first
    WHEN ?1 = 'words' AND source = 'history' THEN ~(key_tag & 0xFFFFFFFF) -- last, page by page
    ELSE 0 END                                          -- in order of arrival
    FROM {} JOIN captures USING (id)"""
_ENQUEUE_LISTED = _ENQUEUE.format(
    "(SELECT value AS id FROM json_each(?2)) CROSS JOIN visits USING (id)"
)


@dataclass(frozen=True, slots=True)
class FailedTask:
    """A visit that stays in the archive but could not be indexed."""

    visit_id: str
    url: str
    problem: str


class Tasks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, task: str, visit_ids: Collection[str]) -> None:
        self._database.execute(_ENQUEUE_LISTED, [task, listed(visit_ids)])

    def add_every_visit(self, task: str) -> None:
        self._database.execute(_ENQUEUE.format("visits"), [task])

    def next(self, task: str, limit: int, taken: Collection[str] = ()) -> list[str]:
        """The ids of the most urgent visits that wait for a task, except those `taken`."""
        return self._database.column(
            f"""SELECT visit FROM tasks WHERE task = ? AND problem IS NULL AND visit NOT {IN_LIST}
                ORDER BY urgency DESC LIMIT ?""",
            [task, listed(taken), limit],
        )

    def take_oldest(self, task: str, limit: int) -> list[str]:
        """Mark the oldest visits' tasks as taken, and return the visits' ids.

        Queueing one again takes its mark off.
        """
        return self._database.column(
            """UPDATE tasks SET urgency = urgency | 1 WHERE rowid IN (
                   SELECT rowid FROM tasks WHERE task = ? AND problem IS NULL
                   ORDER BY urgency DESC, visit LIMIT ?
               ) RETURNING visit""",
            [task, limit],
        )

    def finish_taken(self, task: str, visit_ids: Collection[str]) -> None:
        """Like `finish`, but a task that was queued again since `take_oldest` stays."""
        sql = f"DELETE FROM tasks WHERE +task = ? AND urgency & 1 AND visit {IN_LIST}"
        self._database.execute(sql, [task, listed(visit_ids)])

    def last_done(self, task: str, start: datetime, end: datetime) -> datetime | None:
        """The time of the last visit in this period that is not queued for a task."""
        micros = self._database.value(
            """SELECT visited FROM visits WHERE visited BETWEEN ? AND ?
               AND NOT EXISTS (SELECT 1 FROM tasks WHERE visit = id AND task = ?)
               ORDER BY visited DESC LIMIT 1""",
            [to_micros(start), to_micros(end), task],
        )
        return None if micros is None else from_micros(micros)

    def removed_visits(self) -> list[str]:
        """The visits that have left the catalog, and that other derived stores may still hold."""
        return self._database.column("SELECT id FROM removed_visits")

    def finish_removal(self, visit_ids: Collection[str]) -> None:
        sql = f"DELETE FROM removed_visits WHERE id {IN_LIST}"
        self._database.execute(sql, [listed(visit_ids)])

    def count(self, task: str) -> int:
        sql = "SELECT count(*) FROM tasks WHERE task = ? AND problem IS NULL"
        return int(self._database.value(sql, [task]))

    def finish(self, task: str, visit_ids: Collection[str]) -> None:
        sql = f"DELETE FROM tasks WHERE +task = ? AND visit {IN_LIST}"
        self._database.execute(sql, [task, listed(visit_ids)])

    def mark_failed(self, task: str, visit_id: str, problem: str) -> None:
        """Record why a visit's task failed, so that it is not handed out again."""
        sql = "UPDATE tasks SET problem = ? WHERE task = ? AND visit = ?"
        self._database.execute(sql, [problem, task, visit_id])

    def failed(self, task: str) -> list[FailedTask]:
        """The visits whose task failed, oldest first."""
        rows = self._database.rows(
            """SELECT visit, url, problem FROM tasks CROSS JOIN captures ON id = visit
               WHERE task = ? AND problem IS NOT NULL ORDER BY time""",
            [task],
        )
        return [FailedTask(*row) for row in rows]
