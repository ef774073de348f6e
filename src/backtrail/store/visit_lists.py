"""Look-ups in the catalog that list or count visits: by time, by site and by source."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import pairwise

from backtrail.store.database import Database
from backtrail.store.entries import Visit
from backtrail.store.pages import HTML_TYPES
from backtrail.store.schema import SELECT_VISITS, as_visit
from backtrail.store.sql import EARLIEST, IN_LIST, LATEST, from_micros, listed, to_micros

_ON_SITE = "(:site = '' OR substr('.' || visited_host, -length(:site) - 1) = '.' || :site)"
_WITH_CAPTURES = "visits JOIN captures USING (id)"


class VisitLists:
    def __init__(self, database: Database) -> None:
        self._database = database

    def before(self, time: datetime | None, visit_id: str, site: str, limit: int) -> list[str]:
        """The ids of the visits that precede this time and id, newest first, on a site or any."""
        return self._database.column(
            f"""SELECT id FROM visits WHERE (visited, id) < (:time, :id) AND {_ON_SITE}
                ORDER BY visited DESC, id DESC LIMIT :limit""",
            {
                "time": to_micros(time) if time else LATEST,
                "id": visit_id,
                "site": site,
                "limit": limit,
            },
        )

    def count_between(self, bounds: Sequence[datetime], site: str) -> list[int]:
        """The number of visits from each of these times up to the next."""
        return self._database.column(
            f"""SELECT (
                    SELECT count(*) FROM visits WHERE visited >= json_extract(value, '$[0]')
                    AND visited < json_extract(value, '$[1]') AND {_ON_SITE}
                ) FROM json_each(:periods)""",
            {"periods": json.dumps(list(pairwise(map(to_micros, bounds)))), "site": site},
        )

    def first_time(self, since: datetime | None) -> datetime | None:
        sql = "SELECT min(visited) FROM visits WHERE visited >= ?"
        micros = self._database.value(sql, [to_micros(since) if since else EARLIEST])
        return None if micros is None else from_micros(micros)

    def sample(self, since: datetime | None, until: datetime | None, limit: int) -> list[str]:
        """The ids of random visits that were browsed or imported."""
        return self._database.column(
            f"""SELECT id FROM {_WITH_CAPTURES}
                WHERE visited BETWEEN ? AND ? AND source IN ('browsed', 'imported')
                ORDER BY random() LIMIT ?""",
            [to_micros(since) if since else EARLIEST, to_micros(until) if until else LATEST, limit],
        )

    def of_page(self, page: str) -> list[Visit]:
        """The visits to a page key from every source, history included."""
        return list(map(as_visit, self._database.rows(f"{SELECT_VISITS} WHERE page = ?", [page])))

    def count_browsed(self, since: datetime) -> int:
        sql = f"SELECT count(*) FROM {_WITH_CAPTURES} WHERE visited > ? AND source = 'browsed'"
        return int(self._database.value(sql, [to_micros(since)]))

    def hosts(self, but: Collection[str] = ()) -> list[str]:
        """The hosts that have a visit other than these."""
        sql = f"SELECT DISTINCT visited_host FROM visits WHERE id NOT {IN_LIST}"
        return self._database.column(sql, [listed(but)])

    def on_hosts(self, hosts: Collection[str]) -> dict[str, str]:
        """The host of each visit to these hosts, by its id."""
        sql = f"SELECT id, visited_host FROM visits WHERE visited_host {IN_LIST}"
        return {row["id"]: row["visited_host"] for row in self._database.rows(sql, [listed(hosts)])}

    def latest_of_each_host(self, number: int) -> list[Visit]:
        """So many HTML responses of each host, browsed ones first. The latest of all lead."""
        rows = self._database.rows(
            f"""SELECT * FROM (
                    SELECT captures.*, page, row_number() OVER (
                        PARTITION BY host ORDER BY source = 'browsed' DESC, time DESC
                    ) AS rank FROM {_WITH_CAPTURES} WHERE kind = '' AND media_type {IN_LIST}
                ) WHERE rank <= ? ORDER BY rank, time DESC""",
            [listed(HTML_TYPES), number],
        )
        return list(map(as_visit, rows))

    def only_in_history(self) -> list[Visit]:
        """The last visit to each page that has no copy, newest first."""
        rows = self._database.rows(
            f"""SELECT captures.*, page FROM (
                    SELECT page, max(time) AS latest FROM {_WITH_CAPTURES}
                    GROUP BY page HAVING min(source = 'history')
                ) JOIN visits USING (page) JOIN captures USING (id)
                WHERE time = latest GROUP BY page ORDER BY time DESC"""
        )
        return list(map(as_visit, rows))
