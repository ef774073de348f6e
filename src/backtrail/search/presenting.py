"""From a ranking to what the user sees: results with snippets and versions, and counts."""

from collections import defaultdict
from contextlib import suppress
from datetime import datetime

import numpy as np

from backtrail.page.languages import LANGUAGES
from backtrail.page.urls import site_of
from backtrail.search import snippets
from backtrail.search.ledger import Ledger
from backtrail.search.passages import passages_of
from backtrail.search.query_terms import Needs
from backtrail.search.ranking import Found
from backtrail.search.results import Result, Snippet, Version, VisitTime
from backtrail.search.snapshot import Snapshot
from backtrail.store.exchange import Source
from backtrail.store.renditions import Renditions
from backtrail.store.sql import from_micros, to_micros

_SITES = 12


class Presenter:
    def __init__(
        self, snapshot: Snapshot, ledger: Ledger, renditions: Renditions, is_within: np.ndarray
    ) -> None:
        self._snapshot, self._ledger, self._renditions = snapshot, ledger, renditions
        self._is_within = is_within

    def result(self, found: Found, needs: Needs) -> Result | None:
        """None if the version went while the search ran."""
        version = self._snapshot.versions[found.row]
        visits = self._ledger.visits_to(int(version["page"]))
        is_own = self._is_within & (self._snapshot.visits["page"] == version["page"])
        keys = set(self._snapshot.visits["key"][is_own].tolist())
        within = [visit for visit in visits if visit["key"] in keys]
        if not within:
            return None
        number = int(version["number"])
        own = {visit["version"] for visit in visits if visit["number"] == number}
        # While a commit replaces the version, the page's latest visit stands in.
        matches = [v for v in within if own & {v["version"], v["attached"]}] or within
        shown = when = min(matches, key=lambda visit: visit["attached"] is not None)
        if when["attached"]:  # known from history alone, so show what was recorded nearest to it
            bodies = [visit for visit in visits if visit["version"] == when["attached"]]
            shown = min(bodies or [when], key=lambda visit: abs(visit["time"] - when["time"]))
        if (texts := self._renditions.texts(shown["version"])) is None:
            return None
        title, *blocks = texts
        language = LANGUAGES[version["language"]]
        snippet = found.spot and snippets.snippet_at(blocks, found.spot, language, needs)
        by_version = defaultdict(list)
        for visit in visits:
            by_version[visit["attached"] or visit["version"]].append(
                VisitTime(visit["id"], from_micros(visit["time"]), Source(visit["source"]))
            )
        return Result(
            url=shown["url"],
            title=title,
            visit_id=shown["id"],
            visited=from_micros(when["time"]),
            version=shown["version"],
            snippet=snippet or self._without_words(shown["version"], found.passage),
            versions=tuple(Version(name, tuple(seen)) for name, seen in by_version.items()),
            source=Source(shown["source"]),
            score=found.score,
        )

    def sites(self, rows: np.ndarray) -> tuple[tuple[str, int], ...]:
        """`rows` has one for each result, best first, which decides between equal counts."""
        versions = self._snapshot.versions
        _, firsts, counts = np.unique(versions["site"][rows], return_index=True, return_counts=True)
        top = np.lexsort((firsts, -counts))[:_SITES]
        numbers = versions["number"][rows[firsts[top]]].tolist()
        hosts = self._ledger.hosts_of(numbers)
        counted = zip(numbers, counts[top].tolist(), strict=True)
        return tuple((site_of(hosts[number]), n) for number, n in counted if number in hosts)

    def months(self, rows: np.ndarray) -> tuple[tuple[str, int], ...]:
        """For each local month, how many documents had a visit then to one of these versions."""
        snapshot = self._snapshot
        is_matching = np.zeros(len(snapshot.versions), bool)
        is_matching[rows] = True
        times = snapshot.visits["time"]
        counted = is_matching[snapshot.visit_rows] & self._is_within
        times, documents = times[counted], snapshot.documents[snapshot.visit_rows[counted]]
        starts = _month_starts(times)
        months = np.searchsorted(list(starts.values()), times, side="right")
        # One number for each pair of document and month: the month replaces a hash's low bits.
        pairs = np.sort(documents << 20 | months)
        distinct = pairs[np.diff(pairs, prepend=-1) != 0]
        counts = np.bincount(distinct & 0xFFFFF, minlength=len(starts) + 1)[1:].tolist()
        return tuple((name, n) for name, n in zip(starts, counts, strict=True) if n)[::-1]

    def _without_words(self, version: str, passage: int | None) -> Snippet:
        """For a page with no matching block: the passage closest in meaning, or its opening."""
        if (rendition := self._renditions.get(version)) is None:
            return Snippet()
        if passage and (passages := passages_of(rendition)[passage:]):
            return snippets.excerpt(passages[0])
        return snippets.opening(rendition)


def _month_starts(times: np.ndarray) -> dict[str, int]:
    """When each local month that may hold one of `times` begins, in order."""
    days = np.unique(times // 86_400_000_000).astype("datetime64[D]")
    starts = {}
    for month in np.unique(np.concatenate([days - 1, days + 1]).astype("datetime64[M]")):
        with suppress(ValueError, OverflowError, OSError):  # outside the system's calendar
            starts[str(month)] = to_micros(datetime.fromisoformat(f"{month}-01").astimezone())
    return starts
