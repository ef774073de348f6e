"""What the catalog knows of how a visit was reached."""

from dataclasses import dataclass
from datetime import timedelta

from backtrail.archive.catalog import Catalog
from backtrail.archive.entries import Visit
from backtrail.archive.schema import SELECT_VISITS, as_visit, prefix_range, to_micros
from backtrail.page.urls import page_key, resource_key, root_of
from backtrail.trails.model import PAUSE

_TAB_LIFE = timedelta(days=7)  # how long a page may stay open before a link in it is followed
_REDIRECT_TIME = timedelta(minutes=1)
_MAX_REDIRECTS = 10
_CANDIDATES = 5
_MAX_FOLLOWERS = 1000


@dataclass(frozen=True, slots=True)
class Arrival:
    visit: Visit
    pages: tuple[str, ...]  # what a link to it may name: it, and the addresses that redirected
    candidates: tuple[Visit, ...]  # where it may have come from, likeliest first
    is_referred: bool  # whether it came from one of them even if none shows a link
    click: str = ""  # the ids of the extension's notes
    readings: tuple[str, ...] = ()


class Arrivals:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._database = catalog.database

    def of(self, visit: Visit) -> Arrival | None:
        """None if there is no earlier page that it can have come from."""
        rows = self._database.rows(
            "SELECT key, referrer, destination FROM captures WHERE id = ?", [visit.id]
        )
        if not rows:
            return None
        key, referrer, destination = rows[0]
        hops = {key: referrer} | self._redirects(visit, key)
        referrer = next(filter(None, hops.values()), "")
        click, left = self._click(visit)
        if left:
            candidates = [left]
        elif referrer:
            candidates = self._referring(visit, referrer)
        elif destination == "document":  # a browser, which a page may have told to send no Referer
            candidates = self._recent(visit, "")
        else:
            candidates = []
        if not candidates:
            return None
        return Arrival(
            visit,
            pages=tuple(dict.fromkeys([visit.page, *map(page_key, hops)])),
            candidates=tuple(dict.fromkeys(candidates)),
            is_referred=bool(left or referrer),
            click=click,
            readings=tuple(note.id for note in self._catalog.notes(visit.id, "reading")),
        )

    def followers(self, visit: Visit) -> list[str]:
        """The later visits whose Referer may mean this one."""
        sql = """SELECT id FROM (
                     SELECT id, time FROM captures
                     WHERE referrer != '' AND referrer = ?1 AND time BETWEEN ?2 AND ?3
                     ORDER BY time LIMIT ?5
                 ) JOIN visits USING (id) WHERE (time, id) > (?2, ?4)"""
        start = to_micros(visit.time)
        names = {root_of(visit.url): PAUSE, resource_key(visit.url): _TAB_LIFE}
        return [
            follower
            for name, life in names.items()
            for follower in self._database.column(
                sql, [name, start, to_micros(visit.time + life), visit.id, _MAX_FOLLOWERS]
            )
        ]

    def _click(self, visit: Visit) -> tuple[str, Visit | None]:
        for note, source in self._database.rows(
            """SELECT id, also_about FROM captures
               WHERE about = ? AND kind = 'click' AND also_about != about
               ORDER BY time DESC, id""",
            [visit.id],
        ):
            if left := self._catalog.visit(source):
                return note, left
        return "", None

    def _redirects(self, visit: Visit, key: str) -> dict[str, str]:
        """The addresses that sent the browser on to `key`, each with its own Referer."""
        hops: dict[str, str] = {}
        while len(hops) < _MAX_REDIRECTS and (
            rows := self._database.rows(
                """SELECT key, referrer FROM captures INDEXED BY redirects
                   WHERE redirect = ? AND time BETWEEN ? AND ? ORDER BY time DESC, id LIMIT 1""",
                [key, *_span(visit, _REDIRECT_TIME)],
            )
        ):
            key, referrer = rows[0]
            if key in hops:
                break
            hops[key] = referrer
        return hops

    def _referring(self, visit: Visit, referrer: str) -> list[Visit]:
        named = self._earlier(visit, _TAB_LIFE, "page = ?", page_key(referrer))
        if referrer != root_of(referrer):
            return named[:2]  # the latest may be a line of history, which has no links
        # Between sites, browsers name only the origin.
        recent = self._recent(visit, referrer)
        return named[:1] + recent if visit.url.startswith(referrer) else recent + named[:1]

    def _recent(self, visit: Visit, prefix: str) -> list[Visit]:
        # The plus keeps SQLite on the index of times, whose range does not grow with the archive.
        return self._earlier(visit, PAUSE, "+key BETWEEN ? AND ?", *prefix_range(prefix))

    def _earlier(self, visit: Visit, within: timedelta, where: str, *values: str) -> list[Visit]:
        rows = self._database.rows(
            f"""{SELECT_VISITS} WHERE {where} AND time BETWEEN ? AND ? AND page != ?
                AND source != 'fetched' ORDER BY time DESC, id LIMIT ?""",
            [*values, *_span(visit, within), visit.page, _CANDIDATES],
        )
        return [as_visit(row) for row in rows]


def _span(visit: Visit, length: timedelta) -> tuple[int, int]:
    end = to_micros(visit.time)
    return end - length // timedelta.resolution, end
