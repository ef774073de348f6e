"""Look-ups in the catalog that list or count visits: by time, by site and by source."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from backtrail.store.database import Database
from backtrail.store.entries import Visit
from backtrail.store.pages import HTML_TYPES
from backtrail.store.schema import SELECT_VISITS, as_visit
from backtrail.store.sql import (
    EARLIEST,
    IN_LIST,
    LATEST,
    SORTED_FIRST,
    from_micros,
    listed,
    time_range,
    to_micros,
)

_ON_SITE = "(:site = '' OR substr('.' || visited_host, -length(:site) - 1) = '.' || :site)"
# A page's key starts with its host and any unusual port.
_ON_PORT = "substr(page, 1, instr(page, '/')) LIKE '%:' || :port || '/'"
_WITH_CAPTURES = "visits JOIN captures USING (id)"
_LATEST_OF_HOST = 50


class SiteFilter(NamedTuple):
    site: str = ""  # a host with its subdomains; empty for any
    port: int | None = None

    @property
    def condition(self) -> str:
        """The filter as SQL, with the fields as named parameters.

        Without a port, an index alone answers it.
        """
        return f"{_ON_SITE} AND {_ON_PORT}" if self.port is not None else _ON_SITE


class VisitLists:
    def __init__(self, database: Database) -> None:
        self._database = database

    def before(
        self, time: datetime | None, visit_id: str, where: SiteFilter, limit: int
    ) -> list[Visit]:
        """The visits that precede this time and id, newest first."""
        rows = self._database.rows(
            f"""{SELECT_VISITS} WHERE id IN (
                    SELECT id FROM visits WHERE (visited, id) < (:time, :id) AND {where.condition}
                    ORDER BY visited DESC, id DESC LIMIT :limit
                ) ORDER BY visited DESC, id DESC""",
            {"time": to_micros(time) if time else LATEST, "id": visit_id, "limit": limit}
            | where._asdict(),
        )
        return list(map(as_visit, rows))

    def count_by_host(self, since: datetime, until: datetime, where: SiteFilter) -> dict[str, int]:
        return self._database.pairs(
            f"""SELECT visited_host, count(*) FROM visits
                WHERE visited >= :since AND visited < :until AND {where.condition}
                GROUP BY +visited_host""",
            {"since": to_micros(since), "until": to_micros(until)} | where._asdict(),
        )

    def count_between(
        self, bounds: Sequence[datetime], where: SiteFilter, but: Collection[str]
    ) -> list[int]:
        """The number of visits from each time up to the next, on other hosts than these."""
        periods = json.dumps(list(pairwise(map(to_micros, bounds))))
        return self._database.column(
            f"""SELECT (
                    SELECT count(*) FROM visits WHERE visited >= json_extract(period.value, '$[0]')
                    AND visited < json_extract(period.value, '$[1]') AND {where.condition}
                    AND visited_host NOT IN (SELECT value FROM json_each(:but))
                ) FROM json_each(:periods) AS period""",
            {"periods": periods, "but": listed(but)} | where._asdict(),
        )

    def first_time(self, since: datetime | None) -> datetime | None:
        sql = "SELECT min(visited) FROM visits WHERE visited >= ?"
        micros = self._database.value(sql, [to_micros(since) if since else EARLIEST])
        return None if micros is None else from_micros(micros)

    def sample(
        self, since: datetime | None, until: datetime | None, but: Collection[str], limit: int
    ) -> list[str]:
        """The ids of random visits that were browsed or imported, on other hosts than these."""
        return self._database.column(
            f"""SELECT id FROM (
                    SELECT id FROM visits WHERE visited BETWEEN ? AND ?
                    AND visited_host NOT {IN_LIST} ORDER BY random() {SORTED_FIRST}
                ) CROSS JOIN captures USING (id)
                WHERE source IN ('browsed', 'imported') LIMIT ?""",
            [*time_range(since, until), listed(but), limit],
        )

    def of_page(self, page: str) -> list[Visit]:
        """The visits to a page key from every source, history included."""
        return list(map(as_visit, self._database.rows(f"{SELECT_VISITS} WHERE page = ?", [page])))

    def count_browsed(self, since: datetime) -> int:
        sql = f"SELECT count(*) FROM {_WITH_CAPTURES} WHERE visited > ? AND source = 'browsed'"
        return int(self._database.value(sql, [to_micros(since)]))

    def hosts(self, but: Collection[str] = ()) -> list[str]:
        """The hosts that have a visit other than these."""
        # It steps from host to host, where DISTINCT would read every visit.
        sql = f"""WITH RECURSIVE hosts (name) AS (
                      SELECT min(visited_host) FROM visits UNION ALL
                      SELECT (SELECT min(visited_host) FROM visits WHERE visited_host > name)
                      FROM hosts WHERE name IS NOT NULL
                  )
                  SELECT name FROM hosts WHERE EXISTS (
                      SELECT 1 FROM visits WHERE visited_host = name AND +id NOT {IN_LIST}
                  )"""
        return self._database.column(sql, [listed(but)])

    def on_hosts(self, hosts: Collection[str]) -> list[str]:
        """The ids of the visits to these hosts."""
        sql = f"SELECT id FROM visits WHERE visited_host {IN_LIST}"
        return self._database.column(sql, [listed(hosts)])

    def latest_of_each_host(self, number: int) -> list[Visit]:
        """Up to `number` recent HTML visits of each host whose response headers are known.

        A host's browsed visits rank first. Every host's best leads the list, newest first.
        It takes one query a host, so that recording never waits for long.
        """
        sql = f"""{SELECT_VISITS} WHERE id IN (
                      SELECT id FROM visits WHERE visited_host = ?
                      ORDER BY visited DESC LIMIT {_LATEST_OF_HOST}
                  ) AND media_type {IN_LIST} AND (kind = '' OR EXISTS (
                      SELECT 1 FROM captures AS event
                      WHERE event.about = visits.id AND event.kind = 'head'
                  )) ORDER BY source = 'browsed' DESC, time DESC LIMIT ?"""
        ranked = [
            (rank, as_visit(row))
            for host in self.hosts()
            for rank, row in enumerate(self._database.rows(sql, [host, listed(HTML_TYPES), number]))
        ]
        ranked.sort(key=lambda each: (each[0], -to_micros(each[1].time)))
        return [visit for _, visit in ranked]

    def only_in_history(self) -> list[Visit]:
        """The last visit to each page that has no copy, newest first."""
        rows = self._database.rows(
            f"""SELECT * FROM (
                    SELECT id, url, page, max(time) AS time, source, media_type
                    FROM captures CROSS JOIN visits USING (id) WHERE source = 'history'
                    GROUP BY page
                ) AS line WHERE NOT EXISTS (
                    SELECT 1 FROM {_WITH_CAPTURES} WHERE page = line.page AND source != 'history'
                ) ORDER BY time DESC"""
        )
        return list(map(as_visit, rows))
