"""Remembers the open pages that are left out, since tabs outlive a restart. It holds no address."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec

from backtrail.errors import BacktrailError
from backtrail.page.urls import origin_of
from backtrail.store.archive import Archive
from backtrail.store.exclusions import LIFE, Exclusion, Exclusions, Kind
from backtrail.store.inference.open_page import OpenPage, Status
from backtrail.store.pages import HTML_TYPES
from backtrail.store.sql import EARLIEST, IN_LIST, from_micros, listed, to_micros

_REFRESH = timedelta(minutes=10) // timedelta.resolution


@dataclass(frozen=True, slots=True)
class _Details:
    """What is stored of a left-out page, as the `phrases` of its origin's exclusion."""

    address: str  # a digest; empty where the rules know the page by themselves
    status: Status
    policy: str | None
    version: int = 1


class LeftOut:
    """Saves left-out pages as exclusions, and reads them back."""

    def __init__(self, exclusions: Exclusions) -> None:
        self._exclusions = exclusions
        self._saved: dict[tuple[str, _Details], int] = {}  # when, by subject and details
        exclusions.drop_lapsed()

    def digest(self, place: str) -> str:
        return self._exclusions.subject(Kind.LEFT_OUT, place)

    def read_new(self) -> Iterator[tuple[str, str, OpenPage]]:
        """The stored pages not read before, as (origin's digest, address's digest, page)."""
        for row in reversed(self._exclusions.find(Kind.LEFT_OUT)):
            details = _details_of(row)
            if (row.subject, details) not in self._saved:
                self._saved[row.subject, details] = row.last
                page = OpenPage("", details.status, from_micros(row.last), policy=details.policy)
                yield row.subject, details.address, page

    def save(self, page: OpenPage) -> None:
        new = _row_of(self._exclusions, page)
        place = new.subject, _details_of(new)
        if new.last - self._saved.get(place, EARLIEST) > _REFRESH:
            self._replace(page, [new])
            self._saved[place] = new.last

    def clear(self, page: OpenPage) -> None:
        self._replace(page, [])

    def _replace(self, page: OpenPage, new: list[Exclusion]) -> None:
        row = _row_of(self._exclusions, page)
        found = self._exclusions.find(Kind.LEFT_OUT, [row.subject, self.digest(page.key)])
        old = [each for each in found if _details_of(each).address == _details_of(row).address]
        for each in old:
            self._saved.pop((each.subject, _details_of(each)), None)
        with suppress(BacktrailError):  # a full disk must not stop the judging
            self._exclusions.replace(old, new)


def forgotten_tabs(
    exclusions: Exclusions, archive: Archive, capture_ids: Collection[str]
) -> list[Exclusion]:
    """Exclusions for the pages and frames among these whose tabs may still send requests."""
    ids = listed(capture_ids)
    rows = archive.database.rows(
        f"""SELECT key, hides_referrer, max(max(time), coalesce((
                SELECT max(time) FROM captures WHERE referrer != '' AND referrer = gone.key
            ), 0)) FROM captures AS gone
            WHERE id {IN_LIST} AND is_referrer AND media_type {IN_LIST} AND kind = ''
            AND source = 'browsed' AND part_of IS NULL AND time > ? AND NOT EXISTS (
                SELECT 1 FROM captures WHERE key = gone.key AND time > gone.time
                AND +id NOT {IN_LIST}
            ) GROUP BY key""",
        [ids, listed(HTML_TYPES), to_micros(datetime.now(UTC) - LIFE), ids],
    )
    pages = (
        OpenPage(key, Status.FORGOTTEN, from_micros(active), policy=None if hides else "")
        for key, hides, active in rows
    )
    return [_row_of(exclusions, page) for page in pages]


def _row_of(exclusions: Exclusions, page: OpenPage) -> Exclusion:
    address, origin = (
        exclusions.subject(Kind.LEFT_OUT, x) for x in (page.key, origin_of(page.key))
    )
    is_ruled_out = page.status is Status.RULED_OUT
    details = (
        _Details("", page.status, None)
        if is_ruled_out
        else _Details(address, page.status, page.policy)
    )
    time = to_micros(page.active)
    return Exclusion(Kind.LEFT_OUT, origin, time, time, msgspec.json.encode(details).decode())


def _details_of(row: Exclusion) -> _Details:
    """Parse an exclusion's details.

    Release 0.1.0 wrote none, and its subject is either an address or an origin.
    """
    if not row.phrases:
        return _Details(row.subject, Status.UNRECORDED, "")
    return msgspec.json.decode(row.phrases, type=_Details)
