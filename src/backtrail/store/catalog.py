"""Look-ups in the catalog: what was captured, and when."""

from collections.abc import Callable, Collection, Iterator
from datetime import datetime

from backtrail.page.urls import page_key, resource_key
from backtrail.store.database import Database, Parameters
from backtrail.store.entries import Capture, Visit
from backtrail.store.pages import ADDRESS_EVENT, PDF_TYPE
from backtrail.store.schema import SELECT_CAPTURES, SELECT_VISITS, as_capture, as_visit
from backtrail.store.sql import (
    IN_LIST,
    LATEST,
    SORTED_FIRST,
    from_micros,
    key_ranges,
    listed,
    prefix_range,
    reversed_host,
    time_range,
    to_micros,
)

_HAS_BODY = "source != 'history'"
# A visit that is a snapshot stands in for its response, unless its address is only a route.
_IS_STAND_IN = "kind = 'snapshot' AND page IS NOT NULL AND NOT instr(page, '#')"
_MAX_REDIRECTS = 10
_BATCH = 5000


class Catalog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def capture(self, capture_id: str) -> Capture | None:
        return next(iter(self._captures("id = ?", [capture_id])), None)

    def captures(self, ids: Collection[str]) -> list[Capture]:
        """The captures with these ids, oldest first, with events after their visits."""
        order = "about IS NOT NULL, time, id"
        return self._captures(f"id {IN_LIST} ORDER BY {order}", [listed(ids)])

    def events(self, visit_id: str, kind: str) -> list[Capture]:
        """A visit's events of one kind, oldest first. The visit itself may be one of them."""
        # Without the +, SQLite plans this anew for each kind, in case a partial index fits it.
        return self._captures(
            "(about = ?1 OR id = ?1) AND +kind = ?2 ORDER BY time, id", [visit_id, kind]
        )

    def subject_of(self, event_id: str, kind: str) -> str | None:
        """The visit that an event of this kind is about."""
        sql = "SELECT about FROM captures WHERE id = ? AND +kind = ?"
        about: str | None = self._database.value(sql, [event_id, kind])
        return about

    def captures_of(self, url: str, near: datetime, limit: int = 50) -> list[Capture]:
        """The captures of an address by any method, nearest in time first."""
        return self._traffic(
            """serial IN (
                   SELECT * FROM (SELECT serial FROM captures WHERE key = ?1 AND time <= ?2
                                  AND kind = '' ORDER BY time DESC LIMIT ?3)
                   UNION ALL SELECT * FROM (SELECT serial FROM captures WHERE key = ?1 AND time > ?2
                                            AND kind = '' ORDER BY time LIMIT ?3)
               ) ORDER BY abs(time - ?2), id LIMIT ?3""",
            [resource_key(url), to_micros(near), limit],
        )

    def copies_of(self, url: str, near: datetime, limit: int = 50) -> list[Capture]:
        """Like `captures_of`, with the snapshots that stand in for responses."""
        snapshots = self._captures(f"key = ? AND {_IS_STAND_IN}", [resource_key(url)])
        copies = [*self.captures_of(url, near, limit), *snapshots]
        return sorted(copies, key=lambda capture: abs(capture.time - near))[:limit]

    def captures_at_path(self, url: str, near: datetime, limit: int = 200) -> list[Capture]:
        """Like `captures_of`, but with any query string."""
        path = resource_key(url).partition("?")[0]
        return self._traffic(
            "(key = ? OR key BETWEEN ? AND ?) ORDER BY abs(time - ?), id LIMIT ?",
            [path, *prefix_range(f"{path}?"), to_micros(near), limit],
        )

    def captures_on(
        self,
        site: str,
        since: datetime | None,
        until: datetime | None,
        *,
        subdomains: bool,
        words: Collection[str] = (),
    ) -> list[Capture]:
        """The responses and their stand-ins from a host, with or without its `www.`, in a period.

        Their addresses have all of the `words`, which are in lower case.
        """
        period = time_range(since, until)
        if subdomains:
            column, starts = "reversed_host", [reversed_host(site)]
        else:
            column = "key"
            starts = [f"{s}://{www}{site}" for s in ("http", "https") for www in ("", "www.")]
        condition = f"""(kind = '' OR {_IS_STAND_IN}) AND +time BETWEEN ? AND ? AND serial IN (
            SELECT serial FROM captures WHERE {column} BETWEEN ? AND ?
            {"AND instr(lower(key), ?) " * len(words)}
        )"""
        return [
            capture
            for bounds in map(prefix_range, starts)
            for capture in self._captures(condition, [*period, *bounds, *words])
        ]

    def holds(self, url: str) -> bool:
        """Whether the archive has a whole response to a GET of this address."""
        condition = "key = ? AND method = 'GET' AND status = 200 AND NOT truncated LIMIT 1"
        return bool(self._traffic(condition, [resource_key(url)]))

    def cached_copy(self, url: str, at: datetime) -> Capture | None:
        """The capture that a browser's cache would have held then: the latest whole one."""
        condition = """key = ? AND time <= ? AND method = 'GET' AND NOT truncated
                       AND status != 206 AND status < 500 ORDER BY time DESC LIMIT 1"""
        return next(iter(self._traffic(condition, [resource_key(url), to_micros(at)])), None)

    def part_holding(self, capture_id: str, offset: int) -> str | None:
        """The id of the range response that has a given byte of this capture's file.

        A negative offset counts from the end.
        """
        found: str | None = self._database.value(
            """SELECT part.id FROM captures AS known
               JOIN captures AS part USING (key, etag, range_total)
               WHERE known.id = ?1 AND part.original IS NOT NULL AND part.status = 206
                 AND iif(?2 < 0, known.range_total + ?2, ?2) - part.range_start
                     BETWEEN 0 AND part.size - 1
               ORDER BY abs(part.time - known.time)""",
            [capture_id, offset],
        )
        return found

    def visit(self, visit_id: str) -> Visit | None:
        return next(iter(self._visits("id = ?", [visit_id])), None)

    def visits(self, ids: Collection[str]) -> list[Visit]:
        """The visits among `ids`, oldest first."""
        return self._visits(f"id {IN_LIST} ORDER BY time, id", [listed(ids)])

    def visits_of(self, url: str, latest: int = -1) -> list[Visit]:
        """A page's visits that have a body, or the `latest` few of them. Oldest first."""
        condition = f"page = ? AND {_HAS_BODY} ORDER BY visited DESC, id DESC LIMIT ?"
        return self._visits(condition, [page_key(url), latest])[::-1]

    def visits_at(self, origin: str, near: datetime, limit: int) -> list[Visit]:
        """The visits to an origin that have a body, nearest first, and earlier before later."""
        pages = prefix_range(page_key(f"{origin}/"))
        sql = f"""SELECT id, url, page, time, source, media_type FROM (
                      SELECT id, page FROM visits WHERE page BETWEEN ?1 AND ?2
                      ORDER BY visited > ?3, abs(visited - ?3) {SORTED_FIRST}
                  ) CROSS JOIN captures USING (id) WHERE {_HAS_BODY} LIMIT ?4"""
        return list(map(as_visit, self._database.rows(sql, [*pages, to_micros(near), limit])))

    def next_visit(self, visit: Visit) -> Visit | None:
        """The first later visit to the same page that has a body."""
        condition = f"page = ? AND +time > ? AND {_HAS_BODY} ORDER BY +time LIMIT 1"
        return next(iter(self._visits(condition, [visit.page, to_micros(visit.time)])), None)

    def is_in_history(self, url: str) -> bool:
        return bool(self._visits(f"page = ? AND NOT {_HAS_BODY} LIMIT 1", [page_key(url)]))

    def nearest_visit(self, url: str, at: datetime | None = None) -> Visit | None:
        """The visit nearest to `at`, or the latest, that had this address or that it led to."""
        moment = to_micros(at) if at else LATEST
        reached = self.visit_reached(url, at)
        visits = [*([reached] if reached else []), *self._visits_moved_to(url)]
        return min(visits, key=lambda visit: abs(to_micros(visit.time) - moment), default=None)

    def _visits_moved_to(self, url: str) -> list[Visit]:
        """The visits whose scripts put this address in the address bar."""
        page = page_key(url)
        sql = f"""SELECT about, url FROM captures INDEXED BY addresses
                  WHERE kind = '{ADDRESS_EVENT}' AND key BETWEEN ? AND ?"""
        rows = (row for bounds in key_ranges(page) for row in self._database.rows(sql, bounds))
        ids = {row["about"] for row in rows if page_key(row["url"]) == page}
        return self.visits(ids) if ids else []

    def visit_reached(self, url: str, at: datetime | None = None) -> Visit | None:
        """Like `nearest_visit`, but only of the page that `url` names or redirects to."""
        moment = to_micros(at) if at else LATEST
        for _ in range(_MAX_REDIRECTS):
            nearest = f"page = ? AND {_HAS_BODY} ORDER BY abs(time - ?), time DESC, id LIMIT 1"
            if visits := self._visits(nearest, [page_key(url), moment]):
                return visits[0]
            rest = resource_key(url).partition("://")[2]
            url = self._database.value(
                """SELECT redirect FROM captures WHERE key IN (?1, ?2) AND redirect NOT IN (?1, ?2)
                   ORDER BY abs(time - ?3) LIMIT 1""",
                [f"http://{rest}", f"https://{rest}", moment],
            )
            if url is None:
                break
        return None

    def count_pages(self) -> int:
        return int(self._database.value("SELECT count(DISTINCT page) FROM visits"))

    def count_visits(self) -> int:
        return int(self._database.value("SELECT count(*) FROM visits"))

    def count_unresolved(self) -> int:
        """Revisit records whose original is not in the archive."""
        return int(self._database.value("SELECT count(*) FROM captures WHERE original IS NULL"))

    def count_captures(self) -> int:
        return int(self._database.value("SELECT count(*) FROM captures"))

    def all_visits(self) -> list[Visit]:
        return self._visits("true", [])

    def addresses(
        self, is_wanted: Callable[[str], bool] = lambda _: True
    ) -> Iterator[tuple[str, str, str]]:
        """The id, address and type of each capture from the hosts that are wanted.

        It never holds the catalog for long, since recording would have to wait.
        """
        rows = f"SELECT id, url, media_type FROM captures WHERE serial {IN_LIST}"
        for host in filter(is_wanted, self._hosts()):
            sql = "SELECT serial FROM captures WHERE reversed_host = ?"
            serials = sorted(self._database.column(sql, [reversed_host(host)]))
            for start in range(0, len(serials), _BATCH):
                batch = self._database.rows(rows, [listed(serials[start : start + _BATCH])])
                yield from ((capture_id, url, media_type) for capture_id, url, media_type in batch)

    def use_by_host(self) -> list[tuple[str, int, int]]:
        """Each host with its bytes on disk and its number of visits."""
        sizes = self._database.rows("SELECT reversed_host, sum(length) FROM captures GROUP BY 1")
        visits = self._database.pairs("SELECT visited_host, count(*) FROM visits GROUP BY 1")
        return [(host := _host_in(name), size, visits.get(host, 0)) for name, size in sizes]

    def cutoff_for_size(self, size: int, but: Collection[str] = ()) -> datetime | None:
        """The time by which the oldest captures, except those in `but`, add up to `size` bytes.

        If all of them take less, it is the time of the newest.
        """
        micros = self._database.value(
            """WITH chosen AS NOT MATERIALIZED (
                   SELECT time, length FROM captures
                   WHERE id NOT IN (SELECT value FROM json_each(?1))
               )
               SELECT coalesce(
                   (SELECT time FROM (SELECT time, sum(length) OVER (ORDER BY time) AS total
                                      FROM chosen) WHERE total >= ?2 LIMIT 1),
                   (SELECT max(time) FROM chosen)
               ) WHERE ?2 > 0""",
            [listed(but), size],
        )
        return None if micros is None else from_micros(micros)

    def partial_documents(self) -> list[str]:
        """The addresses of the PDFs of which the archive has only parts."""
        return self._database.column(
            """SELECT DISTINCT url FROM captures AS part
               WHERE range_total IS NOT NULL AND media_type = ? AND NOT EXISTS (
                   SELECT 1 FROM captures
                   WHERE key = part.key AND status = 200 AND NOT truncated AND kind = ''
               )""",
            [PDF_TYPE],
        )

    def _hosts(self) -> Iterator[str]:
        """Every host, by one index seek each. DISTINCT would read every capture."""
        sql, name = "SELECT min(reversed_host) FROM captures WHERE reversed_host > ?", ""
        while name := self._database.value(sql, [name]):
            yield _host_in(name)

    def _traffic(self, condition: str, parameters: Parameters) -> list[Capture]:
        """The captures that meet a condition and are HTTP exchanges, not events."""
        return self._captures(f"kind = '' AND {condition}", parameters)

    def _captures(self, condition: str, parameters: Parameters) -> list[Capture]:
        sql = f"{SELECT_CAPTURES} WHERE original IS NOT NULL AND {condition}"
        return [as_capture(row) for row in self._database.rows(sql, parameters)]

    def _visits(self, condition: str, parameters: Parameters) -> list[Visit]:
        rows = self._database.rows(f"{SELECT_VISITS} WHERE {condition}", parameters)
        return [as_visit(row) for row in rows]


def _host_in(reversed_name: str) -> str:
    return reversed_name[::-1].removeprefix(".")
