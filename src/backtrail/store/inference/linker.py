"""Works through new captures, oldest first, and enters the uses that it infers.

The catalog queues each capture in `unlinked`. Once none is left there, each visit whose links have
changed is linked to what it took from the cache. Late evidence queues again what it bears on.
"""

import threading
from collections.abc import Callable, Collection, Iterable
from datetime import datetime

from backtrail.errors import BacktrailError
from backtrail.page.urls import resource_key, root_of
from backtrail.store.database import Database, Row
from backtrail.store.digests import short_hash
from backtrail.store.exchange import Exchange, Source
from backtrail.store.inference.cached_uses import (
    link_named,
    link_shared_code,
    pack_tags,
    unpack_tags,
)
from backtrail.store.inference.contents import Contents, read_contents, terms_in_address
from backtrail.store.inference.frames import demote_frames
from backtrail.store.inference.senders import (
    CLOCK_SLACK,
    LOADING_TIME,
    READING_TIME,
    SenderFinder,
)
from backtrail.store.pages import ADDRESS_EVENT, HTML_TYPES
from backtrail.store.schema import SELECT_CAPTURES
from backtrail.store.sql import EARLIEST, IN_LIST, LATEST, SECOND, listed, to_micros
from backtrail.store.use_index import CACHED, LOADED, POSSIBLE, add_uses

_BATCH, _VISITS_A_BATCH = 100, 10  # recording waits for one
_MAX_REDIRECTS = 20
_VISITS_OF_HOST = 200

_IS_INFERRED = "part_of IS NULL AND kind = ''"
_QUEUE_VISITS = """INSERT OR IGNORE INTO unlinked_visits
                   SELECT serial, time FROM captures WHERE is_referrer"""


def resource_tags(urls: Iterable[str]) -> set[int]:
    return {short_hash(resource_key(url)) for url in urls}


class Linker:
    """Infers which visit used which capture. It does nothing in a read-only archive."""

    def __init__(self, database: Database, read: Callable[[str], Exchange], writable: bool) -> None:
        self._database = database
        self._read = read
        self._writable = writable
        self._senders = SenderFinder(database)
        self._lock = threading.Lock()

    def note_markup(self, visit_id: str, resources: set[int], frames: Iterable[str]) -> None:
        """Store what a visit's markup names, and demote visits that turn out to be its frames."""
        with self._database.transaction():
            for visit in self._database.rows(f"{SELECT_CAPTURES} WHERE id = ?", [visit_id]):
                self._add_mentions(visit, resources)
                self._queue_visits([visit["serial"]])
                demote_frames(self._database, visit, resource_tags(frames))

    def unlink(self, capture_ids: Collection[str]) -> None:
        """Delete the inferred uses of captures that prove to be a refused page's or frame's."""
        self.catch_up()
        self._database.execute(
            f"""DELETE FROM uses WHERE NOT how & {CACHED}
                AND capture IN (SELECT serial FROM captures WHERE id {IN_LIST})""",
            [listed(capture_ids)],
        )

    def catch_up(self, visit_time: datetime | None = None) -> None:
        """Link all that is queued, or only what bears on the visits of one time."""
        while self.step(visit_time):
            pass

    def step(self, visit_time: datetime | None = None) -> bool:
        """Link one batch of what `catch_up` would. Returns False if nothing was left."""
        period = visit_period = [EARLIEST, LATEST]
        if visit_time:
            time = to_micros(visit_time)
            period, visit_period = [time - CLOCK_SLACK, time + READING_TIME], [time, time]
        with self._lock:
            return self._writable and (
                self._link_captures(period) or self._link_visits(visit_period)
            )

    def _link_captures(self, period: list[int]) -> bool:
        if not (queued := self._queued("unlinked", period, _BATCH)):
            return False
        contents = self._contents(queued)  # outside the transaction, since it takes longest
        with self._database.transaction():
            batch = self._take("unlinked", queued)
            for row in batch:
                self._enter_contents(row, contents.get(row["id"], Contents()))
            unclaimed = [row for row in batch if not self._link(row)]
            self._queue_visits_near([row for row in unclaimed if row["source"] != Source.BROWSED])
        return True

    def _link_visits(self, period: list[int]) -> bool:
        if not (queued := self._queued("unlinked_visits", period, _VISITS_A_BATCH)):
            return False
        with self._database.transaction():
            for visit in self._take("unlinked_visits", queued):
                link_named(self._database, visit)
                is_inferred = visit["page"] and visit["part_of"] != visit["id"]
                if is_inferred and link_shared_code(self._database, visit):
                    self._queue_next_of_host(visit)
        return True

    def _queued(self, queue: str, period: list[int], limit: int) -> list[Row]:
        return self._database.rows(
            f"""{SELECT_CAPTURES} WHERE serial IN (
                    SELECT capture FROM {queue} WHERE queued BETWEEN ? AND ? ORDER BY queued LIMIT ?
                )""",
            [*period, limit],
        )

    def _take(self, queue: str, rows: list[Row]) -> list[Row]:
        """Take rows off a queue, and return those that were not erased meanwhile."""
        sql = f"{SELECT_CAPTURES} WHERE id {IN_LIST} ORDER BY time, page IS NULL, serial"
        rows = self._database.rows(sql, [listed(row["id"] for row in rows)])
        sql = f"DELETE FROM {queue} WHERE capture {IN_LIST}"
        self._database.execute(sql, [listed(row["serial"] for row in rows)])
        return rows

    def _contents(self, rows: list[Row]) -> dict[str, Contents]:
        readable = [row for row in rows if _is_frame_or_style(row)]
        first = {(row["key"], row["digest"]): row for row in reversed(readable)}
        read = {copy: self._contents_of(row) for copy, row in first.items()}
        return {row["id"]: read[row["key"], row["digest"]] for row in readable}

    def _contents_of(self, row: Row) -> Contents:
        try:
            return read_contents(self._read(row["id"]), row["media_type"])
        except BacktrailError:  # damaged, erased just now, or past a limit
            return Contents()

    def _enter_contents(self, row: Row, contents: Contents) -> None:
        if contents.mentions:
            self._add_mentions(row, contents.mentions)
        if not row["page"] and row["kind"] in ("", ADDRESS_EVENT):
            terms = terms_in_address(row["key"], row["referrer"]) | contents.terms
            self._database.execute_many(
                "INSERT OR IGNORE INTO terms VALUES (?, ?)", ((t, row["serial"]) for t in terms)
            )

    def _add_mentions(self, row: Row, tags: Collection[int]) -> None:
        known = self._database.value("SELECT tags FROM mentions WHERE capture = ?", [row["serial"]])
        packed = pack_tags(unpack_tags(known).union(tags))
        sql = "INSERT OR REPLACE INTO mentions VALUES (?, ?)"
        self._database.execute(sql, [row["serial"], packed])

    def _link(self, row: Row) -> bool:
        """Link a capture to its visit. Returns False if it is not known which that is."""
        if row["page"]:
            self._link_redirects_and_ranges(row, row["serial"])
        if row["page"] and row["source"] != Source.HISTORY:  # a line of history sent no requests
            self._queue_overtakers(row)
            self._queue_visits([row["serial"]])
        if row["part_of"] and row["is_referrer"]:
            self._database.execute(f"{_QUEUE_VISITS} AND id = ?", [row["part_of"]])
        if row["part_of"] or row["kind"] or _is_navigation(row):
            return True
        self._database.execute(
            f"UPDATE uses SET how = how & ~{LOADED | POSSIBLE} WHERE capture = ?", [row["serial"]]
        )
        self._database.execute("DELETE FROM uses WHERE capture = ? AND how = 0", [row["serial"]])
        likely, possible = self._senders.of(row)
        senders = dict.fromkeys(possible, POSSIBLE) | ({likely: LOADED} if likely else {})
        senders.pop(row["serial"], None)
        add_uses(self._database, ((visit, row["serial"], how) for visit, how in senders.items()))
        if likely and row["is_download"]:
            self._link_redirects_and_ranges(row, likely)
        if row["destination"] != "empty":  # markup names no data, and data names nothing
            self._queue_visits(senders)
        return likely is not None

    def _link_redirects_and_ranges(self, row: Row, visit: int) -> None:
        """Link the redirects that led to a page or download, and the ranges that it was made of."""
        serials = self._database.column(
            f"SELECT serial FROM captures WHERE key = ? AND range_total = ? AND {_IS_INFERRED}",
            [row["key"], row["size"]],
        )
        for _ in range(_MAX_REDIRECTS):
            hops = self._database.rows(
                f"""SELECT serial, key, time FROM captures INDEXED BY redirects
                    WHERE redirect = ? AND time BETWEEN ? AND ? AND {_IS_INFERRED}
                    AND serial NOT {IN_LIST} ORDER BY time DESC LIMIT 1""",
                [row["key"], row["time"] - CLOCK_SLACK, row["time"] + SECOND, listed(serials)],
            )
            if not hops:
                break
            row = hops[0]
            serials.append(row["serial"])
        add_uses(self._database, ((visit, serial, LOADED) for serial in serials))

    def _queue_overtakers(self, visit: Row) -> None:
        """Queue again the requests that were stored before this slow page, and may be its own."""
        following = self._database.value(
            "SELECT min(visited) FROM visits WHERE page = ? AND visited > ?",
            [visit["page"], visit["time"]],
        )
        until = min(following or LATEST, visit["time"] + LOADING_TIME)
        since = visit["time"] - (0 if visit["source"] == Source.BROWSED else CLOCK_SLACK)
        queue = f"""INSERT OR IGNORE INTO unlinked SELECT serial, time FROM captures
                    WHERE time BETWEEN ? AND ? AND +serial < ? AND {_IS_INFERRED}
                    AND id NOT IN (SELECT id FROM visits)"""
        earlier = [since, until, visit["serial"]]
        self._database.execute(
            f"{queue} AND referrer != '' AND referrer IN (?, ?)",
            [*earlier, visit["key"], root_of(visit["key"])],
        )
        if visit["hides_referrer"]:
            self._database.execute(f"{queue} AND referrer = ''", earlier)

    def _queue_visits(self, serials: Iterable[int]) -> None:
        self._database.execute(f"{_QUEUE_VISITS} AND serial {IN_LIST}", [listed(serials)])

    def _queue_next_of_host(self, visit: Row) -> None:
        self._database.execute(
            f"""{_QUEUE_VISITS} AND host = ? AND time > ? AND id IN (SELECT id FROM visits)
                ORDER BY time LIMIT 1""",
            [visit["host"], visit["time"]],
        )

    def _queue_visits_near(self, rows: list[Row]) -> None:
        """Queue the visits that may name these, since a crawl's pages can be in an earlier file."""
        for span in {row["time"] // LOADING_TIME for row in rows}:
            self._database.execute(
                """INSERT OR IGNORE INTO unlinked_visits SELECT serial, time
                   FROM visits JOIN captures USING (id) WHERE visited BETWEEN ? AND ?""",
                [(span - 1) * LOADING_TIME, (span + 1) * LOADING_TIME + CLOCK_SLACK],
            )
        for host in {row["host"] for row in rows}:
            self._database.execute(
                f"""{_QUEUE_VISITS} AND host = ? AND id IN (SELECT id FROM visits)
                    ORDER BY time DESC LIMIT ?""",
                [host, _VISITS_OF_HOST],
            )


def _is_frame_or_style(row: Row) -> bool:
    is_readable = row["media_type"] in (*HTML_TYPES, "text/css") and row["status"] == 200
    return bool(is_readable and row["is_referrer"] and not row["page"])


def _is_navigation(row: Row) -> bool:
    """Whether a capture is a page load of its own, not a part of the page that linked to it."""
    if row["is_download"]:
        return False
    return bool(row["destination"] == "document" or (row["page"] and not row["destination"]))
