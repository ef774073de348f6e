"""The durable queue of background work. A visit joins it in the same commit that catalogs it."""

from collections.abc import Collection
from dataclasses import dataclass

from backtrail.archive.database import Database
from backtrail.archive.schema import IN_LIST, listed

# What was just browsed goes first, newest first; the rest goes in order of arrival. Rendering is
# so slow that it takes the newest first whatever their source.
_ENQUEUE = """INSERT OR REPLACE INTO tasks (visit, task, urgency)
              SELECT id, {task}, time * (source = 'browsed' OR {task} = 'layout')
              FROM visits JOIN captures USING (id)"""
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS tasks (
    visit TEXT NOT NULL REFERENCES visits ON DELETE CASCADE,
    task TEXT NOT NULL,
    urgency INTEGER NOT NULL,
    problem TEXT,
    UNIQUE (visit, task)
);
CREATE INDEX IF NOT EXISTS waiting ON tasks (task, urgency DESC) WHERE problem IS NULL;
CREATE TRIGGER IF NOT EXISTS enqueue AFTER INSERT ON visits BEGIN
    {_ENQUEUE.format(task="'words'")} WHERE id = new.id;
END;
"""


@dataclass(frozen=True, slots=True)
class SetAside:
    """A visit that stays in the archive but could not be indexed."""

    visit_id: str
    url: str
    problem: str


class Tasks:
    def __init__(self, database: Database) -> None:
        self._database = database
        database.define(_SCHEMA)

    def add(self, task: str, visit_ids: Collection[str]) -> None:
        sql = f"{_ENQUEUE.format(task='?1')} WHERE id {IN_LIST}"
        self._database.execute(sql, [task, listed(visit_ids)])

    def add_every_visit(self, task: str) -> None:
        self._database.execute(_ENQUEUE.format(task="?1"), [task])

    def next(self, task: str, limit: int, taken: Collection[str] = ()) -> list[str]:
        return self._database.column(
            f"""SELECT visit FROM tasks WHERE task = ? AND problem IS NULL AND visit NOT {IN_LIST}
                ORDER BY urgency DESC LIMIT ?""",
            [task, listed(taken), limit],
        )

    def count(self, task: str) -> int:
        sql = "SELECT count(*) FROM tasks WHERE task = ? AND problem IS NULL"
        return int(self._database.value(sql, [task]))

    def finish(self, task: str, visit_ids: Collection[str]) -> None:
        sql = f"DELETE FROM tasks WHERE task = ? AND visit {IN_LIST}"
        self._database.execute(sql, [task, listed(visit_ids)])

    def put_aside(self, task: str, visit_id: str, problem: str) -> None:
        sql = "UPDATE tasks SET problem = ? WHERE task = ? AND visit = ?"
        self._database.execute(sql, [problem, task, visit_id])

    def set_aside(self, task: str) -> list[SetAside]:
        rows = self._database.rows(
            """SELECT visit, url, problem FROM tasks JOIN captures ON id = visit
               WHERE task = ? AND problem IS NOT NULL ORDER BY time""",
            [task],
        )
        return [SetAside(*row) for row in rows]
