"""What must stay out of the archive, remembered as keyed digests that do not say what it was."""

import re
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from backtrail.errors import BacktrailError
from backtrail.page.urls import page_key
from backtrail.store.database import Database
from backtrail.store.digests import keyed_digest
from backtrail.store.migrations import Schema
from backtrail.store.sql import EARLIEST, IN_LIST, LATEST, SECOND, from_micros, listed, to_micros

_FORMAT_1 = """
CREATE TABLE IF NOT EXISTS tombstones (subject TEXT, first INTEGER, last INTEGER);
CREATE TABLE IF NOT EXISTS left_out (subject TEXT, seen INTEGER);
CREATE TABLE IF NOT EXISTS pauses (first INTEGER, last INTEGER);
CREATE TABLE IF NOT EXISTS withheld (subject TEXT, first INTEGER, last INTEGER);
CREATE TABLE IF NOT EXISTS withheld_words (subject TEXT, first INTEGER, last INTEGER, phrases TEXT);
"""
_ONE_TABLE = """
CREATE TABLE exclusions (
    kind TEXT NOT NULL, subject TEXT NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
    phrases TEXT NOT NULL, PRIMARY KEY (kind, subject, first, last, phrases)
) WITHOUT ROWID;
INSERT OR IGNORE INTO exclusions
          SELECT 'tombstone', subject, first, last, '' FROM tombstones
UNION ALL SELECT 'left out', subject, seen, seen, '' FROM left_out
UNION ALL SELECT 'pause', '', first, last, '' FROM pauses
UNION ALL SELECT 'withheld', subject, first, last, '' FROM withheld
UNION ALL SELECT 'withheld', subject, first, last, phrases FROM withheld_words;
DROP TABLE tombstones;
DROP TABLE left_out;
DROP TABLE pauses;
DROP TABLE withheld;
DROP TABLE withheld_words;
"""
SCHEMA = Schema("exclusions", [_FORMAT_1, _ONE_TABLE])

# A digest would confirm a guess, so those of open tabs lapse. The extension queues for no longer.
LIFE = timedelta(days=7)
# The proxy, the browser's history and a HAR file give the same visit slightly different times.
_SAME_VISIT = 120 * SECOND
# Never change this copy: a digest cannot be taken again when the list in `page/urls.py` grows.
_FORMAT_1_TRACKING = re.compile(
    r"(utm_\w+|pk_(campaign|kwd|source|medium)|mtm_\w+|mc_[ce]id|_hs(enc|mi)|_ga|_gl|mkt_tok"
    r"|(fb|g|d|ms|tw|tt|y)clid|[gw]braid|gad_\w+|srsltid|igshid|vero_id|oly_\w+_id|ref_src"
    r"|wt[._]mc|wt_zmc|s_cid)(=|$)",
    re.IGNORECASE,
)


class Kind(StrEnum):
    TOMBSTONE = "tombstone"  # a forgotten record, which no import may bring back
    EXPIRED = "expired"  # a tombstone for this device alone, until the expiry limit is lifted
    LEFT_OUT = "left out"  # an open page or origin whose requests are not recorded
    FRAME = "frame"  # one that was refused for its content, in a page that is recorded
    PAUSE = "pause"  # a time from which the extension may yet deliver something
    WITHHELD = "withheld"  # a forget, which also covers what the extension has yet to deliver


class Exclusion(NamedTuple):
    """Something that must stay out of the archive: a digest of it, and a period."""

    kind: Kind
    subject: str  # from `Exclusions.subject`; empty for everything
    first: int  # microseconds
    last: int
    phrases: str = ""  # narrows it to pages with certain words, for its owner to interpret


class Exclusions:
    """Stores and looks up exclusions, in the settings."""

    def __init__(self, settings: Database, key: bytes, peer_keys: Sequence[bytes] = ()) -> None:
        self.peer_keys = peer_keys  # under which other devices' tombstones were made
        self._settings = settings
        self._key = key

    def subject(self, purpose: str, text: str) -> str:
        """The keyed digest that stands for a text in an exclusion."""
        return _subject(self._key, purpose, text)

    def page_subjects(self, kind: Kind, url: str) -> set[str]:
        """The digests of a page's key, by 0.1.0's list of tracking parameters and by today's."""
        return {self.subject(kind, key) for key in _page_keys(url)}

    def add(self, exclusions: Iterable[Exclusion]) -> None:
        sql = "INSERT OR IGNORE INTO exclusions VALUES (?, ?, ?, ?, ?)"
        self._settings.execute_many(sql, exclusions)

    def replace(self, old: Iterable[Exclusion], new: Iterable[Exclusion]) -> None:
        sql = "DELETE FROM exclusions WHERE (kind, subject, first, last, phrases) = (?, ?, ?, ?, ?)"
        with self._settings.transaction():
            self._settings.execute_many(sql, old)
            self.add(new)

    def find(
        self,
        kind: Kind,
        subjects: Iterable[str] | None = None,
        first: int = EARLIEST,
        last: int = LATEST,
    ) -> list[Exclusion]:
        """The exclusions of a kind that overlap a period, for these subjects or for any."""
        among, lists = (
            ("true", []) if subjects is None else (f"subject {IN_LIST}", [listed(subjects)])
        )
        rows = self._settings.rows(
            f"""SELECT subject, first, last, phrases FROM exclusions
                WHERE kind = ? AND last >= ? AND first <= ? AND {among}""",
            [kind, first, last, *lists],
        )
        return [Exclusion(kind, *row) for row in rows]

    def drop_lapsed(self) -> None:
        """Delete the exclusions that ended over `LIFE` ago, except tombstones and expiries."""
        kinds = listed(set(Kind) - {Kind.TOMBSTONE, Kind.EXPIRED})
        with suppress(BacktrailError):  # on a full disk they can wait
            sql = f"DELETE FROM exclusions WHERE kind {IN_LIST} AND last < ?"
            self._settings.execute(sql, [kinds, to_micros(datetime.now(UTC) - LIFE)])

    def drop_all(self, kind: Kind) -> None:
        self._settings.execute("DELETE FROM exclusions WHERE kind = ?", [kind])

    def is_expired(self, url: str, when: datetime, visit_ids: Collection[str] = ()) -> bool:
        """Whether expiry erased the record from exactly this time, or one of these visits."""
        if not self._has_any(Kind.EXPIRED):
            return False
        micros = to_micros(when)
        found = self.find(Kind.EXPIRED, self.page_subjects(Kind.TOMBSTONE, url), micros, micros)
        is_same = any(each.first + _SAME_VISIT == micros for each in found)
        return is_same or bool(self.find_visits(Kind.EXPIRED, visit_ids))

    def tombstones_for(self, url: str, micros: int) -> list[Exclusion]:
        """Make a record's tombstones. They end now at the latest, so a new visit is recorded."""
        last = max(micros, min(micros + _SAME_VISIT, time.time_ns() // 1000))
        subjects = self.page_subjects(Kind.TOMBSTONE, url)
        return [Exclusion(Kind.TOMBSTONE, each, micros - _SAME_VISIT, last) for each in subjects]

    def is_forgotten(self, url: str, when: datetime, *, exactly: bool = False) -> bool:
        """Whether a record of this address was forgotten, from about or `exactly` this time."""
        return bool(self._tombstones_over(url, to_micros(when), exactly=exactly))

    def lift(self, url: str, when: datetime) -> None:
        """Remove the tombstones of the record from exactly this time."""
        if found := self._tombstones_over(url, to_micros(when), exactly=True):
            self.replace(found, [])

    def of_visit(self, kind: Kind, visit_id: str, micros: int) -> Exclusion:
        """An exclusion of every record that names this visit, whatever its time."""
        return Exclusion(kind, self.subject("visit", visit_id), micros, micros)

    def find_visits(self, kind: Kind, visit_ids: Collection[str]) -> list[Exclusion]:
        subjects = [self.subject("visit", each) for each in visit_ids]
        return self.find(kind, subjects) if subjects else []

    def last_forgotten(self, url: str, since: datetime) -> datetime | None:
        """The time of a page's latest forgotten record, if its tombstone reaches to `since`."""
        found = self.find(Kind.TOMBSTONE, self.page_subjects(Kind.TOMBSTONE, url), to_micros(since))
        return from_micros(max(each.first for each in found) + _SAME_VISIT) if found else None

    def _has_any(self, kind: Kind) -> bool:
        return bool(self._settings.value("SELECT 1 FROM exclusions WHERE kind = ? LIMIT 1", [kind]))

    def _tombstones_over(self, url: str, micros: int, *, exactly: bool) -> list[Exclusion]:
        if not self._has_any(Kind.TOMBSTONE):
            return []
        keys = (self._key, *self.peer_keys)
        subjects = [_subject(key, Kind.TOMBSTONE, page) for page in _page_keys(url) for key in keys]
        found = self.find(Kind.TOMBSTONE, subjects, micros, micros)
        return [each for each in found if not exactly or each.first + _SAME_VISIT == micros]


def _subject(key: bytes, purpose: str, text: str) -> str:
    return keyed_digest(key, purpose, text)[:24]


def _page_keys(url: str) -> set[str]:
    return {page_key(url, _FORMAT_1_TRACKING), page_key(url)} if "?" in url else {page_key(url)}
