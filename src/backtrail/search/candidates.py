"""The few results that the back end picks, each with the entries that it is to be shown by."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from backtrail.search.backend import Backend, Hit, Weights, date_rank
from backtrail.search.conditions import Between, Condition, all_of
from backtrail.search.filters import VisitFilter
from backtrail.search.keys import has_key
from backtrail.search.ledger import EntryRow, Ledger

_MOST_ENTRIES = 2000  # that are looked at to choose among pages' versions, or among their visits
_LARGEST = 2**63 - 1


@dataclass(slots=True)
class Candidate:
    parts: list[EntryRow]  # one for each page; an article has several, the best first
    seen: int  # when, last within the filter
    weight: float  # of its page's best visit within the filter
    score: float = 0.0
    cosine: float = 0.0


class Candidates:
    """Picks results among the entries that meet `condition`, which includes that of `visits`."""

    def __init__(
        self, backend: Backend, ledger: Ledger, condition: Condition, visits: VisitFilter
    ) -> None:
        self._backend, self._ledger = backend, ledger
        self._condition, self._filter = condition, visits
        # Of the visits within the filter: the highest weight by page, and the first and last time
        # by version and labels.
        self._weights: dict[int, float] = {}
        self._times = defaultdict[tuple[int | None, str], list[int]](list)

    def best_hits(self, weights: Weights, count: int, among: Condition) -> list[Hit]:
        """The best entry of each of the best results."""
        condition = all_of(self._condition, among)
        return _one_each(lambda c, n: self._backend.best(c, weights, n), condition, count)

    def with_fullest_versions(self, hits: Sequence[Hit], weights: Weights) -> list[Candidate]:
        """A candidate for each hit, shown by the version that has the most of the query.

        Among equals, that is the newest with a body.
        """
        entries = self._entries(hits)
        coverage = {hit.id: -1.0 for hit in hits}
        shared = [entry.result for entry in entries.values() if not entry.is_alone]
        if ids := shared and self._ledger.entry_ids_of(shared, _MOST_ENTRIES):
            others = self._backend.coverage(ids, self._condition, weights)
            coverage |= {hit.id: round(hit.value, 5) for hit in others}
            entries |= self._entries(hit for hit in others if hit.id not in entries)
        seen = self._seen(entries.values(), max)
        parts = defaultdict[int, dict[int, EntryRow]](dict)
        for entry in sorted(
            entries.values(), key=lambda e: (-coverage[e.id], e.is_bare, -seen[e.id], e.version)
        ):
            parts[entry.result].setdefault(entry.page, entry)
        chosen = ((hit, [*parts[hit.result].values()]) for hit in hits if hit.result in parts)
        return [
            Candidate(own, seen[own[0].id], self._weights.get(own[0].page, 1), hit.value)
            for hit, own in chosen
        ]

    def by_date(self, field: Literal["newest", "oldest"], count: int) -> list[Candidate]:
        """The first `count` results by their last, or first, visit within the filter."""
        sign = 1 if field == "newest" else -1
        low, high = sorted((sign * self._filter.since, sign * self._filter.until))
        top = min(date_rank(high, 0), _LARGEST)
        condition = self._condition
        inside = (
            all_of(condition, Between(field, -_LARGEST, top - 1)) if top < _LARGEST else condition
        )
        hits = _one_each(lambda c, n: self._backend.highest(c, field, n), inside, count)
        if top < _LARGEST:
            # The back end sorts an entry by its outermost visit, and these have that beyond the
            # period. Only those with another visit among the hits' can be among the first.
            low = (
                max(low, (int(hits[-1].value) >> 14) * 1000) if hits and len(hits) == count else low
            )
            window = Between("times", *sorted((sign * low, sign * high)))
            beyond = all_of(condition, Between(field, top, _LARGEST), window)
            hits = hits + self._backend.highest(beyond, "id", _MOST_ENTRIES + count)
        entries = self._entries(hits).values()
        times = self._seen(entries, max if sign > 0 else min)
        first: dict[int, EntryRow] = {}
        for entry in sorted(
            entries, key=lambda e: (-date_rank(sign * times[e.id], e.result), e.is_bare, e.version)
        ):
            first.setdefault(entry.result, entry)
        return [Candidate([entry], times[entry.id], 1) for entry in first.values()][:count]

    def _entries(self, hits: Iterable[Hit]) -> dict[int, EntryRow]:
        entries, visits = self._ledger.entries(hit.id for hit in hits), self._filter
        pages = {entry.page for entry in entries.values()} - self._weights.keys()
        for each in self._ledger.summaries(pages, visits.since, visits.until) if pages else ():
            if visits.admits(each.last, each.labels.splitlines()):
                self._weights[each.page] = max(each.weight, self._weights.get(each.page, 0))
                for version in (each.version, each.attached):
                    self._times[version, each.labels] += each.first, each.last
        return entries

    def _seen(self, entries: Iterable[EntryRow], pick: Callable[..., int]) -> dict[int, int]:
        """By entry, the time of its first or last visit within the filter."""
        return {e.id: pick(self._times[e.version, e.labels], default=0) for e in entries}


def _one_each(
    search: Callable[[Condition, int], list[Hit]], condition: Condition, count: int
) -> list[Hit]:
    """The first hit of each of `count` results. One page's versions must not crowd others out."""
    first: dict[int, Hit] = {}
    while len(first) < count:
        limit = (count - len(first)) * 3 // 2 + 10
        hits = search(all_of(condition, excluded=(has_key("result", first),)), limit)
        for hit in hits:
            first.setdefault(hit.result, hit)
        if len(hits) < limit:
            break
    return list(first.values())[:count]
