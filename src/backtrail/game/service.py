"""The re-finding game: from a glimpse of a page once read, search until it is near the top."""

import random
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from backtrail.core import Core
from backtrail.errors import BacktrailError, NotArchivedError, UsageError
from backtrail.game.clues import Level, passage_clue, picture_clue
from backtrail.game.search_log import REAL, Round, SearchLog
from backtrail.page.urls import page_key
from backtrail.search.results import Result
from backtrail.search.service import Searcher, SearchHook
from backtrail.store.entries import Visit
from backtrail.ui.hiding import hidden_hosts

TOP = 5

_CANDIDATES = 200


class Game(SearchHook):
    """Runs the game's rounds, and passes real searches on to the search log."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._archive = core.archive
        self._searcher = core.get(Searcher)
        self._eraser_lock = core.eraser.lock  # so that no forgotten address is logged
        self.log = core.get(SearchLog)

    @property
    def is_listening(self) -> bool:
        return self.log.keeps_real_searches()

    def on_search(self, query: str, results: Sequence[Result]) -> None:
        self.log.log_real_search(query, results)

    def start(self, level: Level, days_ago: int) -> int:
        """Begin a round on a page read about `days_ago`, or with 0 at any time."""
        with self._eraser_lock:
            candidates = self._candidates(days_ago)
            for visit in random.sample(candidates, len(candidates)):
                if self._clue(level, visit.id, seed=0):
                    return self.log.begin(level, visit.id, visit.url)
        if not candidates:
            if days_ago and self._candidates(0):
                raise BacktrailError("You read no page at that time. Try another.")
            raise BacktrailError("The game needs pages that you have read, and there are none yet.")
        lacks = "enough text" if level is Level.PASSAGE else "a picture yet"
        raise BacktrailError(f"No page from that time has {lacks}. Try another time or level.")

    def round(self, round_id: int) -> Round:
        found = self.log.round(round_id)
        if found is None or found.kind == REAL:
            raise NotArchivedError("There is no such round. Its page may have been forgotten.")
        return found

    def clue(self, round_id: int) -> str | bytes:
        """A round's clue: a passage, or a WebP picture."""
        found = self.round(round_id)
        return self._clue(Level(found.kind), found.visit, seed=round_id)

    def guess(self, round_id: int, query: str) -> None:
        found = self.round(round_id)
        if not query.strip():
            raise UsageError("Type some words to search for.")
        if not found.outcome:
            results = self.top(query)
            self.log.log_query(round_id, query, results)
            if self.rank(found, results):
                self.log.end(round_id, "found")

    def top(self, query: str) -> Sequence[Result]:
        return self._searcher.find(query, limit=TOP).results

    def rank(self, sought: Round, results: Sequence[Result]) -> int | None:
        page = page_key(sought.url)
        return next((n for n, each in enumerate(results, 1) if page_key(each.url) == page), None)

    def opened_from_search(self, query: str, visit_id: str) -> None:
        with self._eraser_lock:
            visit = self._archive.catalog.visit(visit_id)
            results = self._searcher.find(query).results
            if visit and (search_id := self.log.log_real_search(query, results)):
                self.log.log_real_click(search_id, visit.id, visit.url)

    def _candidates(self, days_ago: int) -> list[Visit]:
        now, age = datetime.now(UTC), timedelta(days=days_ago)
        since, until = (now - age * 2, now - age / 2) if days_ago else (None, None)
        lists = self._archive.visit_lists
        hidden = list(filter(hidden_hosts(self._core), lists.hosts()))
        return self._archive.catalog.visits(lists.sample(since, until, hidden, _CANDIDATES))

    def _clue(self, level: Level, visit_id: str, seed: int) -> str | bytes:
        """A passage or picture of a visit; empty if it has none."""
        versions, chance = self._archive.versions, random.Random(seed)
        version = versions.version_of(visit_id) or ""
        if level is Level.PASSAGE:
            rendition = versions.renditions.get(version)
            return passage_clue(rendition, chance) if rendition else ""
        thumbnail = versions.renditions.thumbnail(version)
        return picture_clue(thumbnail, level, chance) if thumbnail else b""
