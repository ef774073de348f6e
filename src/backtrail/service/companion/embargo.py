"""Pauses and forgets, remembered for as long as a capture from before them can still arrive."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from backtrail.archive.database import Database
from backtrail.archive.digests import keyed_digest
from backtrail.archive.schema import IN_LIST, from_micros, listed, to_micros
from backtrail.archive.selection import Selection, port_of
from backtrail.errors import BacktrailError
from backtrail.page.parse import parse_page
from backtrail.page.urls import host_of, page_key
from backtrail.search.query import parse_query
from backtrail.search.words import words_of
from backtrail.service.companion.messages import SNAPSHOT_TYPE, Message, Reading, Snapshot

# The extension drops what has waited for longer.
LONGEST_WAIT = timedelta(days=7)

_SCHEMA = """
CREATE TABLE IF NOT EXISTS pauses (first INTEGER NOT NULL, last INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS withheld (
    subject TEXT NOT NULL, -- a keyed digest of a page or a site; empty for all
    first INTEGER NOT NULL, last INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS withheld_words (
    subject TEXT NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
    phrases TEXT NOT NULL -- as JSON: each one's length, its keyed digest, and whether it is wanted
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
        if selection.visits is not None:
            return  # their tombstones do this
        now = datetime.now(UTC)
        query = parse_query(selection.query or "")
        first = max([selection.since or now - LONGEST_WAIT, *query.since])
        last = min([selection.until or now, now, *query.until])
        period = to_micros(first), to_micros(last)
        site = f"{selection.site}:{selection.port}" if selection.port else selection.site
        place = page_key(selection.url) if selection.url else site
        if selection.query is None:
            self._add("withheld", self._subject(place), *period)
        elif query.wanted:
            phrases = [(words, True) for words in query.loose]
            phrases += [(list(each.words), not each.is_excluded) for each in query.phrases]
            digests = [(len(words), self._phrase(words), is_wanted) for words, is_wanted in phrases]
            sites = [each.host for each in query.sites if not each.is_excluded]
            for each in [place] if place or not sites else sites:
                self._add("withheld_words", self._subject(each), *period, json.dumps(digests))

    def withholds(self, url: str, time: datetime, message: Message) -> bool:
        labels = host_of(url).split(".")
        sites = [".".join(labels[start:]) for start in range(len(labels))]
        places = [page_key(url), *sites, *(f"{site}:{port_of(url)}" for site in sites)]
        covering = f"WHERE subject {IN_LIST} AND ? BETWEEN first AND last"
        parameters = [listed(["", *map(self._subject, places)]), to_micros(time)]
        if self._settings.value(f"SELECT 1 FROM withheld {covering}", parameters):
            return True
        queries = self._settings.column(
            f"SELECT phrases FROM withheld_words {covering}", parameters
        )
        return bool(queries) and self._matches(message, queries)

    def _matches(self, message: Message, queries: list[str]) -> bool:
        try:
            words = words_of(_text_of(message))
        except BacktrailError:
            return True  # there is no telling
        asked = list(map(json.loads, queries))
        runs = {
            tuple(words[start : start + length])
            for length in {length for phrases in asked for length, _, _ in phrases}
            for start in range(len(words) - length + 1)
        }
        held = set(map(self._phrase, runs))
        return any(
            all((digest in held) == is_wanted for _, digest, is_wanted in phrases)
            for phrases in asked
        )

    def _add(self, table: str, *values: str | int) -> None:
        lapsed = to_micros(datetime.now(UTC) - LONGEST_WAIT)
        with self._settings.transaction():
            self._settings.execute(f"DELETE FROM {table} WHERE last < ?", [lapsed])
            slots = ", ".join("?" * len(values))
            self._settings.execute(f"INSERT INTO {table} VALUES ({slots})", values)

    def _subject(self, place: str | None) -> str:
        return keyed_digest(self._key, "withheld", place)[:24] if place else ""

    def _phrase(self, words: Iterable[str]) -> str:
        return keyed_digest(self._key, "withheld words", " ".join(words))[:24]


def _text_of(message: Message) -> str:
    """Screenshots and clicks have none to go by, and share the fate of their snapshot."""
    match message:
        case Snapshot():
            page = parse_page(message.view.url, SNAPSHOT_TYPE, message.html.encode())
            return "\n".join(page.texts)
        case Reading():
            return "\n".join(block.text for block in message.spell.blocks)
    return ""
