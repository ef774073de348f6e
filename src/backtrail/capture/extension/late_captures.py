"""Refuses captures that waited in the browser, if a pause or a forget covers their time."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime

from backtrail.capture.extension.messages import Document, Message, Reading, Snapshot
from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.ingest.events import SNAPSHOT_TYPE
from backtrail.page.parse import parse_page
from backtrail.page.urls import host_of
from backtrail.page.words import words_of
from backtrail.search.query import parse_query
from backtrail.store.eraser import ForgetRequest, Forgetter, Plan
from backtrail.store.erasure import Erasure
from backtrail.store.exchange import Headers
from backtrail.store.exclusions import LIFE, Exclusion, Kind
from backtrail.store.selection import Selection, port_of
from backtrail.store.sql import from_micros, to_micros


class LateCaptures(Forgetter):
    """Remembers the spans of pauses and forgets, to check late messages against them."""

    name = "embargo"  # as the journal of a forget has it

    def __init__(self, core: Core) -> None:
        self._exclusions = core.exclusions

    def follow_pause(self, until: datetime | None) -> None:
        """Begin, extend or, with None, end the current pause."""
        now = to_micros(datetime.now(UTC))
        current = self._exclusions.find(Kind.PAUSE, first=now + 1)
        first = current[0].first if current else now
        pause = Exclusion(Kind.PAUSE, "", first, to_micros(until) if until else now)
        self._exclusions.replace(current, [pause] if current or until else [])

    def last_resumed(self) -> datetime | None:
        now = to_micros(datetime.now(UTC))
        ends = [each.last for each in self._exclusions.find(Kind.PAUSE) if each.last <= now]
        return from_micros(max(ends)) if ends else None

    def pauses(self) -> list[str]:
        """An id for each remembered pause, so that a new one is noticed even if the clock jumps."""
        return sorted(str(each.first) for each in self._exclusions.find(Kind.PAUSE))

    def was_paused(self, start: datetime, end: datetime) -> bool:
        return bool(self._exclusions.find(Kind.PAUSE, None, to_micros(start) + 1, to_micros(end)))

    def plan(self, erasure: Erasure, request: ForgetRequest) -> Plan:
        # Visits that were chosen one by one have their tombstones.
        chosen = (each for each in request.selections if each.visits is None)
        return Plan(exclusions=[found for each in chosen for found in self._exclusions_for(each)])

    def is_forgotten(self, urls: Iterable[str], time: datetime, message: Message) -> bool:
        """Whether a forget would have taken this message, had it arrived in time."""
        subjects = {subject for url in urls for subject in self._subjects(url)}
        found = self._exclusions.find(Kind.WITHHELD, subjects, to_micros(time), to_micros(time))
        queries = [each.phrases for each in found]
        return bool(queries) and ("" in queries or self._matches(message, queries))

    def _subjects(self, url: str) -> set[str]:
        labels = host_of(url).split(".")
        sites = [".".join(labels[start:]) for start in range(len(labels))]
        places = ["", *sites, *(f"{site}:{port_of(url)}" for site in sites)]
        return {*map(self._subject, places), *self._exclusions.page_subjects(Kind.WITHHELD, url)}

    def _exclusions_for(self, selection: Selection) -> list[Exclusion]:
        """The exclusions that refuse late captures which a selection covers.

        A query's phrases are stored as JSON: length, digest, and whether each must occur.
        """
        now, query = datetime.now(UTC), parse_query(selection.query or "")
        if selection.query is not None and not query.wanted:
            return []
        first = to_micros(max([selection.since or now - LIFE, *query.since]))
        last = to_micros(min([selection.until or now, now, *query.until]))
        phrases = [(words, True) for words in query.loose]
        phrases += [(list(each.words), not each.is_excluded) for each in query.phrases]
        digests = [(len(words), self._phrase(words), is_wanted) for words, is_wanted in phrases]
        if selection.url:
            subjects = self._exclusions.page_subjects(Kind.WITHHELD, selection.url)
        else:
            site = f"{selection.site}:{selection.port}" if selection.port else selection.site
            named = [each.host for each in query.sites if not each.is_excluded]
            subjects = set(map(self._subject, [site] if site else named or [""]))
        words = json.dumps(digests) if digests else ""
        return [Exclusion(Kind.WITHHELD, each, first, last, words) for each in subjects]

    def _matches(self, message: Message, queries: list[str]) -> bool:
        try:
            words = words_of(_text_of(message))
        except BacktrailError:
            return True  # it cannot be parsed, so it may match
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

    def _subject(self, place: str) -> str:
        return place and self._exclusions.subject(Kind.WITHHELD, place)

    def _phrase(self, words: Iterable[str]) -> str:
        return self._exclusions.subject("withheld words", " ".join(words))


def _text_of(message: Message) -> str:
    """The text in a message. Files, screenshots and clicks have none: they go with their page."""
    match message:
        case Document():
            content_type = Headers(message.exchange.response_headers).get("content-type")
            return "\n".join(
                parse_page(message.view.url, content_type, message.exchange.body).texts
            )
        case Snapshot():
            markups = [message.html, *(frame.html for frame in message.frames)]
            pages = (parse_page(message.view.url, SNAPSHOT_TYPE, each.encode()) for each in markups)
            return "\n".join(text for page in pages for text in page.texts)
        case Reading():
            return "\n".join(block.text for block in message.spell.blocks)
    return ""
