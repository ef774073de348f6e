"""Erases the rounds of the search log that name, found or quote a forgotten page."""

from contextlib import suppress
from functools import cache

from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.game.search_log import SearchLog
from backtrail.page.urls import page_key
from backtrail.page.words import has_unspaced, spaced, words_of
from backtrail.replay.library import Library
from backtrail.search.engine import SearchEngine
from backtrail.search.query import parse_query
from backtrail.store.eraser import ForgetRequest, Forgetter, Plan
from backtrail.store.erasure import Erasure
from backtrail.store.selection import Selection
from backtrail.ui.amounts import counted


class LogForgetting(Forgetter):
    name = "search log"

    def __init__(self, core: Core) -> None:
        self._core = core
        self._log = core.get(SearchLog)

    def plan(self, erasure: Erasure, request: ForgetRequest) -> Plan:
        rounds = {*self._log.touched_by(erasure), *self._quoting(erasure)}
        rounds.update(*map(self._selected, request.selections))
        note = f"This also erases {counted(len(rounds), 'round')} of the search log."
        return Plan([note] if rounds else [], {"rounds": sorted(rounds)})

    def apply(self, erasure: Erasure, plan: Plan) -> None:
        # A round may have listed one of the pages since the plan was made.
        self._log.erase([*plan.keys.get("rounds", ()), *self._log.touched_by(erasure)])

    def _selected(self, selection: Selection) -> set[int]:
        """The rounds with a query in the selection's period that has its words and address."""
        if selection.visits is not None:
            return set()
        phrases = parse_query(selection.query or "").wanted
        if selection.query is not None and not phrases:
            return set()
        place = page_key(selection.url) if selection.url else selection.site or ""
        place += f":{selection.port}" if selection.port else ""
        wanted = [spaced(" ".join(words)) for words in phrases] + [spaced(place)] * bool(place)
        return {
            round_id
            for round_id, text, time in self._log.queries()
            if selection.covers_time(time) and all(each in spaced(text) for each in wanted)
        }

    def _quoting(self, erasure: Erasure) -> set[int]:
        """The rounds whose queries name a forgotten site or page, or a word only found there."""
        queries = self._log.queries() if erasure.visits else []
        if not queries:
            return set()
        gone = set(erasure.visits)
        words = self._words_of(gone)
        places = {*erasure.hosts, *(page for page in erasure.pages if "/" in page.rstrip("/"))}

        @cache
        def is_only_in_forgotten(phrase: str) -> bool:
            if not words.issuperset(phrase.split()):
                return False
            try:
                return self._core.get(SearchEngine).visits_with_words(f'"{phrase}"') <= gone
            except BacktrailError:  # an index that is out of reach must not hold up a forget
                return True

        names = list(map(spaced, places))
        return {
            round_id
            for round_id, text, _ in queries
            if any(map(spaced(text).__contains__, names))
            or any(map(is_only_in_forgotten, _phrases(text)))
        }

    def _words_of(self, visits: set[str]) -> set[str]:
        archive = self._core.archive
        by_version = {archive.versions.version_of(v.id): v for v in archive.catalog.visits(visits)}
        words: set[str] = set()
        for visit in by_version.values():
            with suppress(BacktrailError):
                rendition = self._core.get(Library).rendition(visit)
                for text in rendition.texts:
                    words.update(words_of(text))
        return words


def _phrases(query: str) -> list[str]:
    """A query's words and, in scripts without spaces, the runs that it was typed in."""
    runs = (" ".join(words_of(run)) for run in query.split() if has_unspaced(run))
    return [*words_of(query), *runs]
