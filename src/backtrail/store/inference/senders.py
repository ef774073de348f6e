"""Which stored visit sent a request, going by its headers and its time.

A `Referer` may name the page, a frame or stylesheet of it, a route that was never loaded, only an
origin, or nothing.
"""

from collections.abc import Iterable
from typing import NamedTuple

from backtrail.page.urls import host_of, root_of
from backtrail.store.database import Database, Parameters, Row
from backtrail.store.exchange import Source
from backtrail.store.pages import HTML_TYPES
from backtrail.store.schema import SELECT_CAPTURES
from backtrail.store.sql import EARLIEST, SECOND, listed, prefix_range

# Other tools stamp a record when it ends, or to the second, so a page can follow its resources.
CLOCK_SLACK = 60 * SECOND
LOADING_TIME = 600 * SECOND
READING_TIME = 12 * 3600 * SECOND

_JUST_OPENED = 30 * SECOND
_LEAVING = 5 * SECOND  # a page that is being left may still send something
_OPEN_TABS = 16
_PARALLEL_CRAWLERS = 4


class Senders(NamedTuple):
    """The serials of the visits that may have sent a request."""

    likely: int | None = None
    possible: Iterable[int] = ()


class SenderFinder:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, request: Row) -> Senders:
        referrer = request["referrer"]
        if not referrer:
            return self._of_unnamed(request)
        if referrer == root_of(referrer):
            return self._of_origin(referrer, request)
        return self._of_address(referrer, request)

    def _of_address(self, key: str, request: Row) -> Senders:
        time = request["time"]
        named = "key = ? AND (is_referrer OR media_type LIKE '%script%')"
        sources = self._before(named, [key], time) or self._just_after(named, [key], time)
        owner = self._owner(sources[0]) if sources else None
        if owner is None:
            return self._of_origin(root_of(key), request)
        (source,) = sources
        is_document = source["page"] or source["media_type"] in HTML_TYPES
        if time - source["time"] <= (READING_TIME if is_document else LOADING_TIME):
            return Senders(owner["serial"])
        # A later page of the site may have routed there, or had that file from the cache.
        senders = self._of_origin(root_of(owner["key"]), request)
        return Senders(senders.likely, [*senders.possible, owner["serial"]])

    def _of_origin(self, root: str, request: Row) -> Senders:
        time = request["time"]
        # The plus keeps SQLite on the index of hosts and times.
        there = "is_referrer AND host = ? AND +key BETWEEN ? AND ?"
        place = [host_of(root), *prefix_range(root)]
        sources = self._before(there, place, time, limit=_OPEN_TABS)
        if not sources or request["source"] != Source.BROWSED:
            sources += self._just_after(there, place, time)
        sources = [each for each in sources if each["serial"] != request["serial"]]
        if not sources:
            return Senders()
        is_late = not _is_loading(sources[0], request)
        if is_late and request["referrer"] == root == root_of(request["key"]):
            # Within a site a Referer is whole as a rule, so it means the front page.
            sources.sort(key=lambda each: not (each["key"] == root and _is_open(each, time)))
        elif is_late and (rivals := self._active_since(sources[0], sources[1:])):
            return Senders(None, self._owners([sources[0], *rivals]))
        owners = self._owners(sources[:1] + [each for each in sources if _is_open(each, time)])
        return Senders(owners[0], owners[1:]) if owners else Senders()

    def _of_unnamed(self, request: Row) -> Senders:
        time, site = request["time"], request["fetch_site"]
        if site == "none":  # the browser's own
            return Senders()
        if site == "same-origin":
            return self._of_origin(root_of(request["key"]), request)
        pages = "is_referrer AND page IS NOT NULL"
        recent = self._before(pages, [], time, time - LOADING_TIME, _PARALLEL_CRAWLERS)
        hiding = self._before("hides_referrer", [], time, time - READING_TIME, _OPEN_TABS)
        if not (site or (hiding and request["destination"])):  # a crawler, or no browser at all
            on_host = f"{pages} AND host = ?"
            recent += self._before(
                on_host, [request["host"]], time, time - LOADING_TIME, _OPEN_TABS
            )
            return Senders(None, self._owners(recent + self._just_after(pages, [], time)))
        # Any page can hide its address from a single picture or frame.
        sources = hiding + recent
        owners = self._owners(sources)
        is_clear = len(owners) == 1 or (owners and time - sources[0]["time"] <= _JUST_OPENED)
        return Senders(owners[0], owners[1:]) if is_clear else Senders(None, owners)

    def _active_since(self, latest: Row, earlier: list[Row]) -> list[Row]:
        """The earlier pages that still sent requests after `latest` opened, so from other tabs."""
        pages = {each["key"]: each for each in reversed(earlier) if each["page"]}
        active = self._database.column(
            """SELECT value FROM json_each(?) WHERE EXISTS (
                   SELECT 1 FROM captures WHERE referrer != '' AND referrer = value
                   AND time BETWEEN ? AND ? AND destination NOT IN ('document', '')
               )""",
            [
                listed(pages.keys() - {latest["key"], root_of(latest["key"])}),
                latest["time"] + _LEAVING,
                latest["time"] + READING_TIME,
            ],
        )
        return [pages[key] for key in active]

    def _owners(self, sources: Iterable[Row]) -> list[int]:
        owners = filter(None, map(self._owner, sources))
        return list(dict.fromkeys(owner["serial"] for owner in owners))

    def _owner(self, source: Row) -> Row | None:
        """The page itself, or the one that loaded this frame, stylesheet or script."""
        if source["page"] or source["destination"] == "document":
            return source
        rows = self._database.rows(
            """SELECT serial, key FROM uses CROSS JOIN captures ON serial = visit WHERE capture = ?
               ORDER BY how DESC, visit LIMIT 1""",
            [source["serial"]],
        )
        return rows[0] if rows else None

    def _before(
        self, condition: str, values: Parameters, time: int, since: int = EARLIEST, limit: int = 1
    ) -> list[Row]:
        return self._database.rows(
            f"""{SELECT_CAPTURES} WHERE {condition} AND time BETWEEN ? AND ?
                ORDER BY time DESC LIMIT ?""",
            [*values, since, time, limit],
        )

    def _just_after(self, condition: str, values: Parameters, time: int) -> list[Row]:
        return self._database.rows(
            f"{SELECT_CAPTURES} WHERE {condition} AND time BETWEEN ? AND ? ORDER BY time LIMIT 1",
            [*values, time + 1, time + CLOCK_SLACK],
        )


def _is_open(source: Row, time: int) -> bool:
    return bool(time - source["time"] <= READING_TIME)


def _is_loading(source: Row, request: Row) -> bool:
    is_embedded = request["destination"] not in ("empty", "document")
    return bool(is_embedded and request["time"] - source["time"] <= _JUST_OPENED)
