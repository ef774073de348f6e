"""Requests that hold a page's text or address, though no `Referer` ties them to it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from functools import cache
from html import unescape
from sqlite3 import Row
from urllib.parse import unquote

from backtrail.page.urls import page_key, resolve, resource_key, root_of
from backtrail.store.archive import Archive
from backtrail.store.sql import IN_LIST, SECOND, listed, prefix_range, to_micros
from backtrail.store.subresources import Rows, Subresources

_JUST_BEFORE, _LONG_BEFORE = 5 * SECOND, 3600 * SECOND
_NEIGHBOURS = 5
_RUN = 5  # words in a row, which two texts do not share by chance
_JSON_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")
_ADDRESS = re.compile(r"""https?://[^\s"<>|]+""")
_NESTING = 3
# Scripts choose a route's address, so it stands for this tab only if no response has it.
_DATA_OF_TAB = """
    referrer != '' AND referrer BETWEEN :root AND :end AND time >= :loaded
    AND source = 'browsed' AND destination = 'empty' AND page IS NULL AND (
        referrer = :document
        OR (referrer = :root AND key NOT BETWEEN :root AND :end)
        OR NOT EXISTS (SELECT 1 FROM captures AS other
                       WHERE key = captures.referrer AND (kind = '' OR key != :route))
    )"""


def fetched_by_tab(archive: Archive, document: str, route: str, loaded: datetime) -> list[str]:
    """The ids of the data that a tab's scripts have fetched since it loaded its document."""
    root, end = prefix_range(root_of(route))
    keys = {"document": resource_key(document), "route": resource_key(route)}
    bounds = {"root": root, "end": end, "loaded": to_micros(loaded)}
    return [row["id"] for row in Subresources(archive).where(_DATA_OF_TAB, keys | bounds)]


def fetched_ahead(archive: Archive, visits: Rows, but: Collection[str]) -> Iterator[Row]:
    """The data that a single-page app drew these routes from, asked for under an earlier address.

    It is known by text that they show and the kept pages around them do not: a run of words, or in
    the moment before the route changed, any word.
    """
    subresources = Subresources(archive)
    routes = defaultdict(list)
    for visit in visits.values():
        if visit["kind"] == "snapshot":
            routes[root_of(visit["key"])].append(visit)
    for root, group in routes.items():
        asked = (row for route in group for row in _asked_before(subresources, route))
        requests = {row["id"]: row for row in asked if row["id"] not in but}
        if not requests:
            continue
        near = (_kept_near(subresources, root, route["time"], visits) for route in group)
        kept = {row["id"]: row for rows in near for row in rows}
        own = _shown(archive, (route["id"] for route in group)) - _shown(archive, kept)
        for row in requests.values():
            words = _words(_unescaped(subresources.body(row)))
            is_recent = _gap(row, group) < min(_JUST_BEFORE, _gap(row, kept.values()))
            lengths = (1, _RUN) if is_recent else (_RUN,)
            if any(not own.isdisjoint(_runs(words, length)) for length in lengths):
                yield row


def reporting(archive: Archive, pages: Collection[str], since: int) -> Iterator[Row]:
    """Requests with one of these page keys inside their own address, such as a tracker's."""
    rows = archive.database.rows(
        """SELECT id, key, referrer FROM captures WHERE time >= ? AND kind = ''
           AND (key LIKE '%!%%2F%' ESCAPE '!' OR key LIKE '%?%/%' OR key LIKE '%//%//%')""",
        [since],
    )
    found = (
        capture_id
        for capture_id, key, referrer in rows
        if any(page_key(url) in pages for url in _addresses_in(key.split("/", 3)[-1], referrer))
    )
    yield from Subresources(archive).where(f"page IS NULL AND id {IN_LIST}", [listed(found)])


def drawn_from(archive: Archive, requests: Iterable[Row], gone: Rows) -> set[str]:
    """The addresses of kept pages that show text from the answers to these requests."""
    subresources = Subresources(archive)
    shown = cache(lambda visit_id: _shown(archive, [visit_id]))
    pages: set[str] = set()
    for row in requests:
        if row["referrer"] and row["destination"] in ("empty", ""):
            runs = set(_runs(_words(_unescaped(subresources.body(row))), _RUN))
            root = root_of(row["referrer"])
            near = _kept_near(subresources, root, row["time"], gone) if runs else []
            # A route is kept as a snapshot, which needs no data.
            recorded = (visit for visit in near if not visit["kind"])
            pages.update(visit["url"] for visit in recorded if runs & shown(visit["id"]))
    return pages


def _asked_before(subresources: Subresources, route: Row) -> list[Row]:
    return subresources.where(
        """referrer != '' AND referrer BETWEEN ? AND ? AND time BETWEEN ? AND ?
           AND destination IN ('empty', '') AND kind = '' AND page IS NULL""",
        [
            *prefix_range(root_of(route["key"])),
            route["time"] - _LONG_BEFORE,
            route["time"] + SECOND,
        ],
    )


def _gap(request: Row, visits: Iterable[Row]) -> int:
    return min((abs(visit["time"] - request["time"]) for visit in visits), default=_LONG_BEFORE)


def _kept_near(subresources: Subresources, root: str, time: int, gone: Rows) -> list[Row]:
    return subresources.where(
        f"""key BETWEEN ? AND ? AND page IS NOT NULL AND source != 'history' AND id NOT {IN_LIST}
            ORDER BY abs(time - ?) LIMIT ?""",
        [*prefix_range(root), listed(gone), time, _NEIGHBOURS],
    )


def _shown(archive: Archive, visit_ids: Iterable[str]) -> set[str]:
    """The words of these visits, and their runs of words."""
    shown: set[str] = set()
    for rendition in filter(None, map(archive.versions.rendition_of, visit_ids)):
        for text in rendition.texts:
            for words in map(_words, text.split("\n")):
                shown.update(words, _runs(words, _RUN))
    return shown


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _runs(words: list[str], length: int) -> Iterator[str]:
    return (" ".join(words[start : start + length]) for start in range(len(words) - length + 1))


def _unescaped(body: bytes) -> str:
    text = body.decode(errors="replace")
    return unescape(_JSON_ESCAPE.sub(lambda found: chr(int(found[1] or "20", 16)), text))


def _addresses_in(text: str, base: str, depth: int = _NESTING) -> Iterator[str]:
    """Whole addresses and paths among parameters, also where those are packed into another."""
    for parameter in re.split("[&;]", text.replace("?", "&", 1)):
        value = unquote(parameter.partition("=")[2] or parameter)
        yield from _ADDRESS.findall(value)
        if base and value.startswith("/") and (url := resolve(value, base)):
            yield url
        if depth and value != parameter and ("%" in value or "=" in value):
            yield from _addresses_in(value, base, depth - 1)
