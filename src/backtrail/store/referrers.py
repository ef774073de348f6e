"""Look-ups in the catalog of how visits were reached: referrers, redirects and clicks."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from backtrail.page.urls import page_key, root_of
from backtrail.store.database import Database
from backtrail.store.entries import Visit
from backtrail.store.schema import SELECT_VISITS, as_visit
from backtrail.store.sql import IN_LIST, listed, prefix_range, to_micros

_MAX_FOLLOWERS = 1000


class Hop(NamedTuple):
    """A redirect on the way to a visit."""

    key: str  # `urls.resource_key` of what was asked for
    referrer: str


class Surroundings(NamedTuple):
    """A summary of the catalog around a visit, which tells which look-ups can find anything."""

    key: str
    referrer: str
    destination: str
    has_events: bool
    follows_redirect: bool  # whether any has led to its address, at any time
    # In microseconds, to the nearest visits to its own page and the next to any; None without one.
    since_same_page: int | None
    until_same_page: int | None
    until_next: int | None


class Referrers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def is_visited(self, referrer: str) -> bool:
        """Whether a Referer names a page that has a visit, or the origin of one."""
        page = page_key(referrer)
        bounds = prefix_range(page) if referrer == root_of(referrer) else (page, page)
        sql = "SELECT 1 FROM visits WHERE page BETWEEN ? AND ? LIMIT 1"
        return bool(self._database.value(sql, bounds))

    def surroundings(self, visit_ids: Collection[str]) -> dict[str, Surroundings]:
        rows = self._database.rows(
            f"""SELECT id, key, referrer, destination,
                    kind NOT IN ('', 'history') OR EXISTS (
                        SELECT 1 FROM captures AS event WHERE event.about = own.id),
                    EXISTS (SELECT 1 FROM captures AS hop WHERE hop.redirect = captures.key),
                    time - (SELECT max(visited) FROM visits
                            WHERE page = own.page AND visited <= time AND id != own.id),
                    (SELECT min(visited) FROM visits
                     WHERE page = own.page AND visited > time) - time,
                    (SELECT min(visited) FROM visits WHERE visited > time) - time
                FROM visits AS own JOIN captures USING (id) WHERE id {IN_LIST}""",
            [listed(visit_ids)],
        )
        return {row[0]: Surroundings._make(row[1:]) for row in rows}

    def followers(self, visit: Visit, referrer: str, within: timedelta) -> list[str]:
        """The ids of the visits soon after this one whose Referer is `referrer`."""
        return self._database.column(
            """SELECT id FROM (
                   SELECT id, time FROM captures
                   WHERE referrer != '' AND referrer = ?1 AND time BETWEEN ?2 AND ?3
                   ORDER BY time LIMIT ?5
               ) JOIN visits USING (id) WHERE (time, id) > (?2, ?4)""",
            [
                referrer,
                to_micros(visit.time),
                to_micros(visit.time + within),
                visit.id,
                _MAX_FOLLOWERS,
            ],
        )

    def clicks(self, visit: Visit) -> list[tuple[str, str]]:
        """Each click that led to a visit, with the visit that it left. Newest first."""
        rows = self._database.rows(
            """SELECT id, also_about FROM captures
               WHERE about = ? AND kind = 'click' AND also_about != about ORDER BY time DESC, id""",
            [visit.id],
        )
        return [(click, left) for click, left in rows]

    def redirect_to(self, key: str, visit: Visit, within: timedelta) -> Hop | None:
        """The last redirect to an address shortly before a visit."""
        rows = self._database.rows(
            """SELECT key, referrer FROM captures INDEXED BY redirects
               WHERE redirect = ? AND time BETWEEN ? AND ? ORDER BY time DESC, id LIMIT 1""",
            [key, *_period_before(visit, within)],
        )
        return Hop(*rows[0]) if rows else None

    def redirected_pages(self) -> set[str]:
        """The keys of the pages whose address has led to another."""
        sql = "SELECT key FROM captures WHERE redirect IS NOT NULL"
        return set(map(page_key, self._database.column(sql)))

    def earlier_of_page(
        self, page: str, visit: Visit, within: timedelta, limit: int
    ) -> list[Visit]:
        """Visits to another page shortly before this one, newest first, except fetched ones."""
        return self._earlier("page = ?", [page], visit, within, limit)

    def earlier_under(
        self, prefix: str, visit: Visit, within: timedelta, limit: int
    ) -> list[Visit]:
        """Like `earlier_of_page`, for all pages whose address starts with `prefix`."""
        # The plus keeps SQLite on the index of times, whose range does not grow with the archive.
        return self._earlier("+key BETWEEN ? AND ?", prefix_range(prefix), visit, within, limit)

    def same_page(self, visit: Visit, within: timedelta, limit: int) -> list[Visit]:
        """Visits to the same page shortly before this one, newest first, except fetched ones."""
        rows = self._database.rows(
            f"""{SELECT_VISITS} WHERE page = ? AND visited >= ? AND (visited, id) < (?, ?)
                AND source != 'fetched' ORDER BY visited DESC, id DESC LIMIT ?""",
            [visit.page, *_period_before(visit, within), visit.id, limit],
        )
        return list(map(as_visit, rows))

    def between(self, start: datetime, end: datetime, limit: int, page: str = "") -> list[Visit]:
        """The visits, to one page or any, strictly between two times. Nearest to `start` first."""
        order = "DESC" if end < start else "ASC"
        rows = self._database.rows(
            f"""{SELECT_VISITS} WHERE visited > ?1 AND visited < ?2 AND ?3 IN ('', +page)
                AND source != 'fetched' ORDER BY visited {order} LIMIT ?4""",
            [*sorted(map(to_micros, (start, end))), page, limit],
        )
        return list(map(as_visit, rows))

    def _earlier(
        self, where: str, values: Sequence[str], visit: Visit, within: timedelta, limit: int
    ) -> list[Visit]:
        rows = self._database.rows(
            f"""{SELECT_VISITS} WHERE {where} AND visited BETWEEN ? AND ? AND page != ?
                AND source != 'fetched' ORDER BY visited DESC, id LIMIT ?""",
            [*values, *_period_before(visit, within), visit.page, limit],
        )
        return list(map(as_visit, rows))


def _period_before(visit: Visit, length: timedelta) -> tuple[int, int]:
    end = to_micros(visit.time)
    return end - length // timedelta.resolution, end
