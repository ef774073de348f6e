"""The pages that history names and the archive has no copy of."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from backtrail.core import Core
from backtrail.store.derived import DerivedSchema
from backtrail.store.entries import Visit
from backtrail.store.eraser import Forgetter, Plan
from backtrail.store.erasure import Erasure
from backtrail.store.sql import IN_LIST, LATEST, listed, to_micros

_QUICK_RETRIES = 3
_RETRY_INTERVAL = timedelta(days=7)
# Keyed by visit, so that the table holds no address.
_FAILURES = DerivedSchema(
    1,
    """CREATE TABLE failures (
           visit TEXT PRIMARY KEY, attempts INTEGER NOT NULL, not_before INTEGER NOT NULL
       ) WITHOUT ROWID""",
)


class Backlog(Forgetter):
    """Lists the pages that are due for fetching, and remembers their failures."""

    name = "backlog"

    def __init__(self, core: Core) -> None:
        self._archive = core.archive
        self._database = core.open_derived("fetching", _FAILURES)

    def due(self, pages: Collection[str] | None, *, retry: bool) -> tuple[list[Visit], int]:
        """The last visit to each due page, newest first, and how many pages are postponed."""
        catalog, moved = self._archive.catalog, self._archive.referrers.redirected_pages()
        waiting = [
            visit
            for visit in self._archive.visit_lists.only_in_history()
            if (pages is None or visit.page in pages)
            and not (visit.page in moved and catalog.nearest_visit(visit.url))
        ]
        sql = "SELECT visit FROM failures WHERE not_before > ?"
        failed = self._database.column(sql, [to_micros(datetime.now(UTC))])
        postponed = {visit.page for visit in catalog.visits(failed)}
        due = [visit for visit in waiting if retry or visit.page not in postponed]
        return due, len(waiting) - len(due)

    def give_up(self, visit: Visit) -> None:
        self._fail(visit, LATEST, LATEST)

    def postpone(self, visit: Visit, not_before: datetime | None) -> None:
        now = datetime.now(UTC)
        self._fail(visit, to_micros(not_before or now), to_micros(now + _RETRY_INTERVAL))

    def apply(self, erasure: Erasure, plan: Plan) -> None:
        sql = f"DELETE FROM failures WHERE visit {IN_LIST}"
        if self._database.execute(sql, [listed(erasure.visits)]):
            self._database.scrub()

    def _fail(self, visit: Visit, at_first: int, later: int) -> None:
        with self._database.transaction():  # so that a forget falls before or after
            if self._archive.catalog.visit(visit.id):
                self._database.execute(
                    """INSERT INTO failures VALUES (?1, 1, ?2) ON CONFLICT DO UPDATE
                       SET attempts = attempts + 1, not_before = iif(attempts + 1 < ?4, ?2, ?3)""",
                    [visit.id, at_first, later, _QUICK_RETRIES],
                )
