"""The pages that history names and the archive has no copy of."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from backtrail.archive.archive import Archive
from backtrail.archive.entries import Visit
from backtrail.archive.schema import as_visit, to_micros
from backtrail.page.urls import page_key

_FREE_ATTEMPTS = 3
_REST = timedelta(days=7)
_NEVER = 2**62

# A failure hangs on a visit, so it holds no address and is forgotten with its page.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS fetch_failures (
    visit TEXT PRIMARY KEY REFERENCES visits (id) ON DELETE CASCADE,
    attempts INTEGER NOT NULL,
    not_before INTEGER NOT NULL
) WITHOUT ROWID;
"""
_WITHOUT_COPY = """
SELECT captures.*, page, not_before FROM (
    SELECT page, max(not_before) AS not_before, max(time) AS latest
    FROM visits JOIN captures USING (id) LEFT JOIN fetch_failures ON visit = id
    GROUP BY page HAVING min(source = 'history')
) JOIN visits USING (page) JOIN captures USING (id)
WHERE time = latest GROUP BY page ORDER BY time DESC
"""


class Backlog:
    def __init__(self, archive: Archive) -> None:
        self._catalog = archive.catalog
        self._database = archive.database
        self._database.define(_SCHEMA)

    def due(self, pages: Collection[str] | None, *, retry: bool) -> tuple[list[Visit], int]:
        """Each page's last visit, newest first, and how many pages are resting after a failure."""
        now = to_micros(datetime.now(UTC))
        redirecting = "SELECT key FROM captures WHERE redirect IS NOT NULL"
        moved = set(map(page_key, self._database.column(redirecting)))
        rows = [
            row
            for row in self._database.rows(_WITHOUT_COPY)
            if (pages is None or row["page"] in pages)
            and not (row["page"] in moved and self._catalog.nearest_visit(row["url"]))
        ]
        due = [as_visit(row) for row in rows if retry or (row["not_before"] or 0) <= now]
        return due, len(rows) - len(due)

    def give_up(self, visit: Visit) -> None:
        self._note(visit, _NEVER, _NEVER)

    def postpone(self, visit: Visit, not_before: datetime | None) -> None:
        now = datetime.now(UTC)
        self._note(visit, to_micros(not_before or now), to_micros(now + _REST))

    def _note(self, visit: Visit, at_first: int, later: int) -> None:
        self._database.execute(
            """INSERT INTO fetch_failures SELECT id, 1, ?2 FROM visits WHERE id = ?1
               ON CONFLICT DO UPDATE
               SET attempts = attempts + 1, not_before = iif(attempts + 1 < ?4, ?2, ?3)""",
            [visit.id, at_first, later, _FREE_ATTEMPTS],
        )
