"""Which captures belong to which pages: what a page loaded, and what others still need of it.

Nothing on the wire says so outright. `Referer` is often only an origin, imported records may have
none, and a page may use a copy that the browser cached for another. So this goes by `Referer` and
time together with what pages and stylesheets name.
"""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from sqlite3 import Row

from backtrail.errors import BacktrailError
from backtrail.page.parse import parse_page
from backtrail.page.resources import stylesheet_references
from backtrail.page.text import decode_text
from backtrail.page.urls import page_key, resource_key, root_of
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_body
from backtrail.store.database import Parameters
from backtrail.store.exchange import Source
from backtrail.store.pages import HTML_TYPES
from backtrail.store.schema import SELECT_CAPTURES
from backtrail.store.selection import Selection, port_of
from backtrail.store.sql import EARLIEST, IN_LIST, LATEST, SECOND, listed, prefix_range, to_micros

_REDIRECT_DELAY = 60 * SECOND
_WORD_OR_FILE_NAME = re.compile(rb"[\w.~@-]+")

Rows = dict[str, Row]


class Subresources:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    def where(self, condition: str, parameters: Parameters = ()) -> list[Row]:
        return self._archive.database.rows(f"{SELECT_CAPTURES} WHERE {condition}", parameters)

    def by_id(self, ids: Iterable[str]) -> Rows:
        return _by_id(self.where(f"id {IN_LIST}", [listed(ids)]))

    def selected(self, selection: Selection, with_words: Collection[str] | None) -> Rows:
        """The captures that `selection` names. `with_words` are the visits that its query finds."""
        since = to_micros(selection.since) if selection.since else EARLIEST
        until = to_micros(selection.until) if selection.until else LATEST
        conditions: list[str] = ["time BETWEEN ? AND ?"]
        parameters: list[str | int] = [since, until]
        if selection.site is not None:
            conditions.append("(host = ? OR substr(host, ?) = ?)")
            parameters += [selection.site, -len(selection.site) - 1, f".{selection.site}"]
        at_url = None if selection.url is None else self._of_page(selection.url)
        for ids in (at_url, selection.visits, with_words):
            if ids is not None:
                conditions.append(f"id {IN_LIST}")
                parameters.append(listed(ids))
        rows = self.where(" AND ".join(conditions), parameters)
        if selection.port is not None:
            rows = [row for row in rows if port_of(row["url"]) == selection.port]
        # What was read in a period belongs to a visit that may have begun before it.
        return _by_id(rows) | self.by_id(row["about"] for row in rows if row["about"])

    def parts(self, documents: Iterable[Row], *, borrowed: bool) -> Rows:
        """What these pages loaded, and the redirects that led to any of it.

        `borrowed` adds the copies that they use but that another page loaded.
        """
        frontier = list(documents)
        seen = _by_id(frontier)
        found: Rows = {}
        while frontier:
            parent = frontier.pop()
            for row in (
                *self._requested_by(parent),
                *self._named_by(parent, borrowed),
                *self._joined_to(parent),
                *self.where("about = ?1 OR also_about = ?1", [parent["id"]]),
            ):
                if row["page"] is None and row["id"] not in seen:
                    seen[row["id"]] = found[row["id"]] = row
                    frontier.append(row)
        return found

    def with_parts(self, capture_ids: Iterable[str]) -> set[str]:
        """These captures, and all that they need to stand on their own."""
        chosen = self.by_id(capture_ids)
        known = self._archive.uses.needed_by(chosen)
        return {*known, *self.parts(chosen.values(), borrowed=True)}

    def still_needed(self, candidates: Rows, gone_visits: Collection[str]) -> set[str]:
        """Those of `candidates` without which a remaining visit would replay differently."""
        by_key = {row["key"]: row for row in candidates.values() if not row["kind"]}
        code_by_name = defaultdict(list)
        for key, row in by_key.items():
            if _is_script(row) or row["media_type"] == "text/css":
                code_by_name[key.partition("?")[0].rpartition("/")[2].encode()].append(key)

        used_at = self._archive.versions.embedders(by_key, but=gone_visits)
        unread = list(used_at)
        while unread:
            user = by_key[unread.pop()]
            named = [*self._references(user), user["redirect"]]
            if _is_script(user):
                names = set(_WORD_OR_FILE_NAME.findall(self.body(user))) & code_by_name.keys()
                named += [key for name in names if b"." in name for key in code_by_name[name]]
            for key in named:
                if key in by_key and key not in used_at:
                    used_at[key] = used_at[user["key"]]
                    unread.append(key)

        needed = set()
        for key, times in used_at.items():
            copies = self.where(
                "key = ? AND kind = '' AND original IS NOT NULL ORDER BY time", [key]
            )
            remaining = [copy for copy in copies if copy["id"] not in candidates]
            for time in times:
                used, fallback = _nearest(copies, time), _nearest(remaining, time)
                if used and not (fallback and fallback["digest"] == used["digest"]):
                    needed.add(used["id"])
        return needed

    def _of_page(self, url: str) -> Rows:
        """Every capture of a page, error pages included, and of the page that it redirects to."""
        visit = self._archive.catalog.nearest_visit(url)
        found: Rows = {}
        for page in {page_key(url), visit.page if visit else page_key(url)}:
            path = re.split("[?#]", page)[0]
            for start in (f"http://{path}", f"https://{path}"):
                rows = self.where(
                    "key = ? OR key BETWEEN ? AND ?", [start, *prefix_range(f"{start}?")]
                )
                found |= _by_id(row for row in rows if page_key(row["url"]) == page)
        return found

    def _requested_by(self, parent: Row) -> list[Row]:
        if parent["about"] or parent["source"] == Source.HISTORY:
            return []
        is_document = parent["page"] is not None or parent["media_type"] in HTML_TYPES
        if not (is_document or _is_script(parent) or parent["media_type"] == "text/css"):
            return []
        root = root_of(parent["key"])
        during = "time >= ? AND time < ? AND destination != 'document' AND kind = ''"
        rows = []
        if parent["key"] != root:
            until = self._next(parent, "key = ?", [parent["key"]])
            rows += self.where(
                f"referrer != '' AND referrer = ? AND {during}",
                [parent["key"], parent["time"], until],
            )
        if is_document:
            # A bare origin, or an address that pushState made up, means its latest document.
            kind = "page IS NOT NULL" if parent["page"] else "media_type = 'text/html'"
            until = self._next(parent, f"key BETWEEN ? AND ? AND {kind}", [*prefix_range(root)])
            rows += self.where(
                f"""referrer != '' AND referrer BETWEEN ? AND ? AND {during} AND (
                    referrer = ?
                    OR NOT EXISTS (SELECT 1 FROM captures AS known WHERE key = captures.referrer)
                )""",
                [*prefix_range(root), parent["time"], until, root],
            )
        return rows

    def _next(self, after: Row, condition: str, parameters: list[str]) -> int:
        rows = self.where(
            f"""time > ? AND about IS NULL AND source != 'history' AND {condition}
                ORDER BY time LIMIT 1""",
            [after["time"], *parameters],
        )
        return int(rows[0]["time"]) if rows else LATEST

    def _named_by(self, parent: Row, borrowed: bool) -> list[Row]:
        nearest = "key = ? AND kind = '' ORDER BY abs(time - ?) LIMIT 1"
        own_referrers = ("", parent["key"], root_of(parent["key"]))
        return [
            row
            for key in self._references(parent)
            for row in self.where(nearest, [key, parent["time"]])
            if borrowed or row["referrer"] in own_referrers
        ]

    def _joined_to(self, row: Row) -> list[Row]:
        """The redirects on either side of a capture, and the ranges that it was assembled from."""
        return self.where(
            """(redirect = :key AND time BETWEEN :time - :delay AND :time + :second)
               OR (key = :target AND time BETWEEN :time - :second AND :time + :delay
                   AND destination != 'document' AND kind = '')
               OR (key = :key AND range_total = :size)""",
            {"delay": _REDIRECT_DELAY, "second": SECOND, "target": row["redirect"], **dict(row)},
        )

    def _references(self, row: Row) -> list[str]:
        """The keys of what a page, frame or stylesheet names."""
        urls: Iterable[str] = ()
        with suppress(BacktrailError):
            if row["media_type"] == "text/css":
                urls = stylesheet_references(decode_text(self.body(row), "text/css"), row["url"])
            elif row["media_type"] in HTML_TYPES and row["status"] == 200:
                if (known := self._archive.versions.embedded_by(row["id"])) is not None:
                    return known
                urls = parse_page(row["url"], "text/html", self.body(row)).resources
        return [resource_key(url) for url in urls]

    def body(self, row: Row) -> bytes:
        try:
            return decoded_body(self._archive.read(row["id"]))
        except BacktrailError:
            return b""


def _by_id(rows: Iterable[Row]) -> Rows:
    return {row["id"]: row for row in rows}


def _is_script(row: Row) -> bool:
    return "script" in row["media_type"]


def _nearest(copies: list[Row], time: int) -> Row | None:
    after = bisect(copies, time, key=lambda copy: copy["time"])
    neighbours = copies[max(after - 1, 0) : after + 1]
    return min(neighbours, key=lambda copy: abs(copy["time"] - time), default=None)
