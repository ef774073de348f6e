"""Finds the captures that hold a page's address or words, whichever visit used them."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from html import unescape

from backtrail.errors import BacktrailError
from backtrail.page.urls import root_of
from backtrail.page.words import words_of
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_body
from backtrail.store.database import Row
from backtrail.store.entries import Capture
from backtrail.store.inference.contents import address_term, frame_term, page_term, query_values
from backtrail.store.schema import SELECT_CAPTURES, as_capture
from backtrail.store.sql import IN_LIST, SECOND, listed, prefix_range

_JUST_BEFORE, _TYPING, _LONG_BEFORE = 5 * SECOND, 300 * SECOND, 3600 * SECOND
_NEIGHBOURS = 5
_RUN = 5  # words in a row, which two texts do not share by chance
_JSON_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")
_IS_DATA = "destination IN ('empty', '') AND kind = '' AND page IS NULL"


class RelatedRequests:
    """Finds captures by their terms and text. It caches, so make one for each erasure plan."""

    def __init__(self, archive: Archive) -> None:
        archive.linker.catch_up()
        self._archive = archive
        self._database = archive.database
        self._shown = cache(self._read_shown)

    def frames_with(self, words: Collection[str]) -> list[Capture]:
        return self._with_terms(set(map(frame_term, words)))

    def requests_with(self, words: Collection[str]) -> list[Capture]:
        """The requests that have every one of these words among the values of their query."""
        return self._with_terms(set(map(address_term, words)))

    def suggestion_requests(self, words: Sequence[str], near: Collection[str]) -> list[Capture]:
        """The requests for suggestions that were sent as these words were being typed."""
        typed, sql = " ".join(words), f"SELECT time FROM captures WHERE id {IN_LIST}"
        return [
            as_capture(row)
            for period in _periods(self._database.column(sql, [listed(near)]), _TYPING, _TYPING)
            for row in self._where(
                """time BETWEEN ? AND ? AND destination IN ('empty', 'script', '') AND kind = ''
                   AND page IS NULL AND key LIKE '%?%'""",
                period,
            )
            if any(
                len(start := " ".join(words_of(value))) > 2 and typed.startswith(start)
                for value in query_values(row["key"])
            )
        ]

    def requests_naming(self, pages: Iterable[str]) -> list[Row]:
        """Requests with one of these page keys inside their own address, such as a tracker's."""
        terms = listed(map(page_term, pages))
        return self._where(f"serial IN (SELECT capture FROM terms WHERE term {IN_LIST})", [terms])

    def prefetched_data(self, gone: dict[str, Row]) -> Iterator[Row]:
        """The data that a single-page app drew these routes from, asked for by an earlier route.

        It is known by text that they show and the kept pages around them do not: a run of words,
        or in the moment before the route changed, any word.
        """
        routes = defaultdict(list)
        for visit in gone.values():
            if visit["page"] and visit["kind"] == "snapshot":
                routes[root_of(visit["key"]), visit["host"]].append(visit)
        for (root, host), group in routes.items():
            times = sorted(route["time"] for route in group)
            periods = _periods(times, _LONG_BEFORE, SECOND)
            near = (row for each in periods for row in self._pages_in(root, host, *each))
            kept = {row["id"]: row for row in near if row["id"] not in gone}
            requests = [row for each in periods for row in self._data_of(kept, *each)]
            if not requests:
                continue
            own = self._shown_by(route["id"] for route in group) - self._shown_by(kept)
            kept_times = sorted(row["time"] for row in kept.values())
            for row in requests:
                gap, words = _gap(row["time"], times), self._words_in(row)
                is_recent = gap < min(_JUST_BEFORE, _gap(row["time"], kept_times))
                lengths = (1, _RUN) if is_recent else (_RUN,)
                if any(not own.isdisjoint(_runs(words, length)) for length in lengths):
                    yield row

    def pages_using_text_of(self, requests: Iterable[Row], gone: Collection[str]) -> set[str]:
        """The addresses of kept pages that show text from the responses to these requests."""
        pages: set[str] = set()
        for row in requests:
            # A route is kept as a snapshot, which needs no data.
            users = self._where(
                "serial IN (SELECT visit FROM uses WHERE capture = ?) AND kind = ''",
                [row["serial"]],
            )
            kept = [user for user in users if user["id"] not in gone]
            if kept and row["destination"] in ("empty", ""):
                runs = set(_runs(self._words_in(row), _RUN))
                pages.update(user["url"] for user in kept if runs & self._shown(user["id"]))
        return pages

    def _with_terms(self, terms: set[int]) -> list[Capture]:
        rows = self._where(
            f"""serial IN (SELECT capture FROM terms WHERE term {IN_LIST}
                           GROUP BY capture HAVING count(*) = ?)""",
            [listed(terms), len(terms)],
        )
        return list(map(as_capture, rows))

    def _pages_in(self, root: str, host: str, start: int, end: int) -> list[Row]:
        """An origin's visits in a period, and a few on either side."""
        there = "is_referrer AND host = ? AND +key BETWEEN ? AND ? AND page IS NOT NULL"
        place = [host, *prefix_range(root)]
        return [
            *self._where(f"{there} AND time BETWEEN ? AND ?", [*place, start, end]),
            *self._where(
                f"{there} AND time < ? ORDER BY time DESC LIMIT ?", [*place, start, _NEIGHBOURS]
            ),
            *self._where(f"{there} AND time > ? ORDER BY time LIMIT ?", [*place, end, _NEIGHBOURS]),
        ]

    def _data_of(self, visits: dict[str, Row], start: int, end: int) -> list[Row]:
        rows = self._where(f"time BETWEEN ? AND ? AND {_IS_DATA}", [start, end])
        sql = "SELECT id FROM uses CROSS JOIN captures ON serial = visit WHERE capture = ?"
        return [
            row
            for row in rows
            if not visits.keys().isdisjoint(self._database.column(sql, [row["serial"]]))
        ]

    def _where(self, condition: str, values: Sequence[str | int]) -> list[Row]:
        return self._database.rows(f"{SELECT_CAPTURES} WHERE {condition}", values)

    def _shown_by(self, visit_ids: Iterable[str]) -> set[str]:
        versions = self._archive.versions
        one_of_each = {versions.version_of(each): each for each in visit_ids}
        return set().union(*map(self._shown, one_of_each.values()))

    def _read_shown(self, visit_id: str) -> set[str]:
        """The words that a visit shows, and its runs of consecutive words."""
        rendition = self._archive.versions.rendition_of(visit_id)
        lines = (
            line for text in (rendition.texts if rendition else ()) for line in text.split("\n")
        )
        return {each for words in map(words_of, lines) for each in (*words, *_runs(words, _RUN))}

    def _words_in(self, row: Row) -> list[str]:
        try:
            text = decoded_body(self._archive.read(row["id"])).decode(errors="replace")
        except BacktrailError:
            return []
        text = _JSON_ESCAPE.sub(lambda found: chr(int(found[1] or "20", 16)), text)
        return words_of(unescape(text))


def _periods(times: Iterable[int], before: int, after: int) -> list[list[int]]:
    """The period around each of these times, with overlapping ones merged."""
    periods: list[list[int]] = []
    for time in sorted(times):
        if periods and time - before <= periods[-1][1]:
            periods[-1][1] = time + after
        else:
            periods.append([time - before, time + after])
    return periods


def _gap(time: int, ordered: list[int]) -> int:
    after = bisect(ordered, time)
    neighbours = ordered[max(after - 1, 0) : after + 1]
    return min((abs(each - time) for each in neighbours), default=_LONG_BEFORE)


def _runs(words: list[str], length: int) -> Iterator[str]:
    return (" ".join(words[start : start + length]) for start in range(len(words) - length + 1))
