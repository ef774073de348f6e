"""From a ranked entry to what the user sees: a result with its snippet and versions."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from backtrail.search import snippets
from backtrail.search.filters import VisitFilter
from backtrail.search.ledger import Ledger, VisitRow
from backtrail.search.passages import passages_of
from backtrail.search.query_terms import QueryTerms
from backtrail.search.ranking import RankedEntry
from backtrail.search.results import Result, Snippet, Version, VisitTime
from backtrail.store.exchange import Source
from backtrail.store.renditions import Renditions
from backtrail.store.sql import from_micros


class _Choice(NamedTuple):
    """The visits that a result stands for."""

    found: RankedEntry
    shown: VisitRow  # whose copy it opens
    time: int  # of the visit that matches, which may be a line of history
    notes: list[str]


class Presenter:
    def __init__(
        self, ledger: Ledger, renditions: Renditions, visits: VisitFilter, query: QueryTerms
    ) -> None:
        self._ledger, self._renditions = ledger, renditions
        self._filter, self._query = visits, query

    def results(self, found: Sequence[RankedEntry], *, is_oldest_first: bool) -> tuple[Result, ...]:
        """Make the results, leaving out the pages that were removed while the search ran."""
        pages = [each.entry.page for each in found]
        visits = self._ledger.visits_to(pages)
        names = {key: row["id"] for key, row in self._ledger.versions_of(pages).items()}
        choices = (self._choose(each, visits[each.entry.page], is_oldest_first) for each in found)
        chosen = [(each, names.get(each.shown.version, "")) for each in choices if each]
        texts = self._renditions.texts([version for _, version in chosen])
        return tuple(
            self._result(each, version, texts[version], _versions(visits[each.shown.page], names))
            for each, version in chosen
            if version in texts
        )

    def _choose(
        self, found: RankedEntry, visits: list[VisitRow], is_oldest_first: bool
    ) -> _Choice | None:
        entry = found.entry
        within = [v for v in visits if self._filter.admits(v.time, v.labels.splitlines())]
        own = [v for v in within if entry.version in (v.version, v.attached)]
        # While a commit replaces the version, the page's latest visit stands in.
        matches = [visit for visit in own if visit.labels == entry.labels] or own or within
        if not matches:
            return None
        matches = matches[::-1] if is_oldest_first else matches
        shown = when = min(matches, key=lambda visit: visit.attached is not None)
        if when.attached:  # known from history alone, so show what was recorded nearest to it
            bodies = [visit for visit in visits if visit.version == when.attached]
            shown = min(bodies or [when], key=lambda visit: abs(visit.time - when.time))
        notes = [line for visit in own for line in visit.note.splitlines()]
        return _Choice(found, shown, when.time, notes)

    def _result(
        self, choice: _Choice, version: str, texts: list[str], versions: tuple[Version, ...]
    ) -> Result:
        found, shown, time, notes = choice
        (title, *blocks), language = texts, found.entry.language
        snippet = found.location and snippets.snippet_at(
            blocks + notes, found.location, language, self._query
        )
        return Result(
            url=shown.url,
            title=title,
            visit_id=shown.id,
            visited=from_micros(time),
            version=version,
            snippet=snippet or self._without_words(version, found.passage),
            versions=versions,
            source=Source(shown.source),
            score=found.score,
            language=language,
        )

    def _without_words(self, version: str, passage: int | None) -> Snippet:
        """The snippet if no block matches: the passage closest in meaning, or the opening."""
        if (rendition := self._renditions.get(version)) is None:
            return Snippet()
        if passage and (passages := passages_of(rendition)[passage:]):
            return snippets.excerpt(passages[0])
        return snippets.opening(rendition)


def _versions(visits: list[VisitRow], names: dict[int, str]) -> tuple[Version, ...]:
    by_version = defaultdict(list)
    for visit in visits:
        by_version[names.get(visit.attached or visit.version, "")].append(
            VisitTime(visit.id, from_micros(visit.time), Source(visit.source))
        )
    return tuple(Version(name, tuple(seen)) for name, seen in by_version.items())
