"""Remembers that something was forgotten, but not what, so that no import brings it back."""

import time
from collections.abc import Iterable
from datetime import datetime

from backtrail.archive.database import Database
from backtrail.archive.digests import keyed_digest
from backtrail.archive.schema import SECOND, from_micros, to_micros
from backtrail.page.urls import page_key

_SCHEMA = """
CREATE TABLE IF NOT EXISTS tombstones (
    subject TEXT, first INTEGER, last INTEGER, PRIMARY KEY (subject, first, last)
) WITHOUT ROWID;
"""
# The proxy, the browser's history and a HAR file give the same visit slightly different times.
_SAME_VISIT = 120 * SECOND

Tombstone = tuple[str, int, int]


class Tombstones:
    def __init__(self, settings: Database, key: bytes) -> None:
        self._settings = settings
        self._key = key
        settings.define(_SCHEMA)

    def make(self, url: str, micros: int) -> Tombstone:
        # It never reaches past now: opening the page again is a new visit.
        last = max(micros, min(micros + _SAME_VISIT, time.time_ns() // 1000))
        return self._subject(url), micros - _SAME_VISIT, last

    def add(self, tombstones: Iterable[Tombstone]) -> None:
        self._settings.execute_many("INSERT OR IGNORE INTO tombstones VALUES (?, ?, ?)", tombstones)

    def cover(self, url: str, when: datetime) -> bool:
        sql = "SELECT 1 FROM tombstones WHERE subject = ? AND ? BETWEEN first AND last"
        return bool(self._settings.value(sql, [self._subject(url), to_micros(when)]))

    def latest(self, url: str, since: datetime) -> datetime | None:
        """The time of a page's latest forgotten record, if its tombstone reaches to `since`."""
        sql = "SELECT max(first) FROM tombstones WHERE subject = ? AND last >= ?"
        first = self._settings.value(sql, [self._subject(url), to_micros(since)])
        return None if first is None else from_micros(first + _SAME_VISIT)

    def _subject(self, url: str) -> str:
        return keyed_digest(self._key, "tombstone", page_key(url))[:24]
