"""Which open pages are left out, kept across restarts as keyed digests that name none of them."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from backtrail.archive.database import Database
from backtrail.archive.digests import keyed_digest
from backtrail.archive.schema import from_micros, to_micros
from backtrail.errors import BacktrailError

# A digest would confirm a guess, and a route that is never reloaded would stay out for good.
LIFE = timedelta(days=7)

_SCHEMA = "CREATE TABLE IF NOT EXISTS left_out (subject TEXT PRIMARY KEY, seen INTEGER NOT NULL)"
_REFRESH = timedelta(days=1)


class LeftOut:
    def __init__(self, settings: Database, key: bytes) -> None:
        self._settings = settings
        self._key = key
        settings.define(_SCHEMA)
        lapsed = to_micros(datetime.now(UTC) - LIFE)
        self._write("DELETE FROM left_out WHERE seen < ?", lapsed)
        rows = settings.rows("SELECT subject, seen FROM left_out")
        self._seen = {subject: from_micros(seen) for subject, seen in rows}

    def seen(self, place: str) -> datetime | None:
        """When a page or origin was known to be left out, if it still is."""
        return self._seen.get(self._subject(place)) if self._seen else None

    def set(self, place: str, since: datetime | None) -> None:
        """None if it is recorded."""
        seen = self.seen(place)
        if since and (seen is None or since - seen > _REFRESH):
            self._seen[subject := self._subject(place)] = since
            self._write("INSERT OR REPLACE INTO left_out VALUES (?, ?)", subject, to_micros(since))
        elif seen and not since:
            del self._seen[subject := self._subject(place)]
            self._write("DELETE FROM left_out WHERE subject = ?", subject)

    def _write(self, sql: str, *values: str | int) -> None:
        with suppress(BacktrailError):  # a full disk must not stop the judging
            self._settings.execute(sql, values)

    def _subject(self, place: str) -> str:
        return keyed_digest(self._key, "left out", place)[:24]
