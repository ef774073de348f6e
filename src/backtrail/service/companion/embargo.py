"""Pauses and forgets, remembered for as long as a capture from before them can still arrive."""

from datetime import UTC, datetime, timedelta

from backtrail.archive.database import Database
from backtrail.archive.digests import keyed_digest
from backtrail.archive.schema import IN_LIST, from_micros, listed, to_micros
from backtrail.archive.selection import Selection
from backtrail.page.urls import host_of, page_key

# The extension drops what has waited for longer.
LONGEST_WAIT = timedelta(days=7)

_SCHEMA = """
CREATE TABLE IF NOT EXISTS pauses (first INTEGER NOT NULL, last INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS withheld (
    subject TEXT NOT NULL, -- a keyed digest of a page or a site; empty for all
    first INTEGER NOT NULL, last INTEGER NOT NULL
);
"""


class Embargo:
    def __init__(self, settings: Database, key: bytes) -> None:
        self._settings = settings
        self._key = key
        settings.define(_SCHEMA)

    def follow_pause(self, until: datetime | None) -> None:
        now = datetime.now(UTC)
        sql = "UPDATE pauses SET last = ? WHERE last > ?"
        was_paused = self._settings.execute(sql, [to_micros(until or now), to_micros(now)])
        if until and not was_paused:
            self._add("pauses", to_micros(now), to_micros(until))

    def last_resumed(self) -> datetime | None:
        sql = "SELECT max(last) FROM pauses WHERE last <= ?"
        micros = self._settings.value(sql, [to_micros(datetime.now(UTC))])
        return None if micros is None else from_micros(micros)

    def was_paused(self, start: datetime, end: datetime) -> bool:
        sql = "SELECT 1 FROM pauses WHERE first <= ? AND last > ?"
        return bool(self._settings.value(sql, [to_micros(end), to_micros(start)]))

    def withhold(self, selection: Selection) -> None:
        """Words cannot be remembered, so they stand for all that the rest of a selection names."""
        if selection.visits is not None:
            return  # their tombstones do this
        now = datetime.now(UTC)
        place = page_key(selection.url) if selection.url else selection.site
        self._add(
            "withheld",
            self._subject(place) if place else "",
            to_micros(selection.since or now - LONGEST_WAIT),
            to_micros(min(selection.until or now, now)),
        )

    def withholds(self, url: str, time: datetime) -> bool:
        labels = host_of(url).split(".")
        places = [page_key(url), *(".".join(labels[start:]) for start in range(len(labels)))]
        sql = f"SELECT 1 FROM withheld WHERE subject {IN_LIST} AND ? BETWEEN first AND last"
        subjects = listed(["", *map(self._subject, places)])
        return bool(self._settings.value(sql, [subjects, to_micros(time)]))

    def _add(self, table: str, *values: str | int) -> None:
        lapsed = to_micros(datetime.now(UTC) - LONGEST_WAIT)
        with self._settings.transaction():
            self._settings.execute(f"DELETE FROM {table} WHERE last < ?", [lapsed])
            slots = ", ".join("?" * len(values))
            self._settings.execute(f"INSERT INTO {table} VALUES ({slots})", values)

    def _subject(self, place: str) -> str:
        return keyed_digest(self._key, "withheld", place)[:24]
