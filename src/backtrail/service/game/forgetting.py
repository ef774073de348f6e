"""Which rounds of the search log go with a forget: a query can give away what it did not find."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from backtrail.archive.erasure import Erasure
from backtrail.archive.selection import Selection
from backtrail.errors import BacktrailError
from backtrail.page.urls import page_key
from backtrail.search.query import parse_query
from backtrail.search.words import has_unspaced, spaced, words_of
from backtrail.service.amounts import counted
from backtrail.service.core import Core
from backtrail.service.game.search_log import SearchLog


class LogForgetting:
    def __init__(self, core: Core, log: SearchLog) -> None:
        self._core = core
        self._log = log
        core.forgetting.on_preview(self._describe)
        core.forgetting.on_forget(lambda selection: log.erase(self._selected(selection)))
        core.eraser.before_erase(lambda erasure: log.erase(self._quoting(erasure)))
        core.eraser.on_erase(lambda erasure: log.erase(log.touched_by(erasure)))

    def _describe(self, erasure: Erasure, selections: Sequence[Selection]) -> list[str]:
        rounds = {*self._log.touched_by(erasure), *self._quoting(erasure)}
        rounds.update(*map(self._selected, selections))
        note = f"This also erases {counted(len(rounds), 'round')} of the search log."
        return [note] if rounds else []

    def _selected(self, selection: Selection) -> set[int]:
        """With a query from the selection's period that has its words and names its place."""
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
        """With a query that names a forgotten place, or has a word that only these pages have."""
        queries = self._log.queries() if erasure.visits else []
        if not queries:
            return set()
        gone = set(erasure.visits)
        words = self._words_of(gone)
        places = {*erasure.hosts, *(page for page in erasure.pages if "/" in page.rstrip("/"))}

        @cache
        def is_telling(phrase: str) -> bool:
            if not words.issuperset(phrase.split()):
                return False
            try:
                return self._core.engine.visits_with_words(f'"{phrase}"') <= gone
            except BacktrailError:  # an index that is out of reach must not hold up a forget
                return True

        names = list(map(spaced, places))
        return {
            round_id
            for round_id, text, _ in queries
            if any(map(spaced(text).__contains__, names)) or any(map(is_telling, _phrases(text)))
        }

    def _words_of(self, visits: set[str]) -> set[str]:
        archive = self._core.archive
        by_version = {archive.versions.version_of(v.id): v for v in archive.catalog.visits(visits)}
        words: set[str] = set()
        for visit in by_version.values():
            with suppress(BacktrailError):
                rendition = self._core.library.rendition(visit)
                for text in rendition.texts:
                    words.update(words_of(text))
        return words


def _phrases(query: str) -> list[str]:
    """Its words; in scripts where a word is one character, also the runs that it was typed in."""
    runs = (" ".join(words_of(run)) for run in query.split() if has_unspaced(run))
    return [*words_of(query), *runs]
