"""The counts beside a search's results. Each is the number of results that its link lists."""

from backtrail.search.backend import Backend
from backtrail.search.conditions import Between, Condition, all_of
from backtrail.search.filters import VisitFilter
from backtrail.search.keys import has_key
from backtrail.search.months import month_of, month_range
from backtrail.store.sql import EARLIEST, LATEST

Counts = tuple[tuple[str, int], ...]

_SITES = 12
_MONTHS = 1200


def count_sites(backend: Backend, condition: Condition) -> Counts:
    """The number of results on each of the commonest sites, the commonest first."""
    counts = backend.count_by(condition, "site", 2 * _SITES)
    if len(counts) == 2 * _SITES:  # there are more, so each part or shard left out others
        among = all_of(condition, has_key("site", sorted(counts)))
        counts = backend.count_by(among, "site", len(counts))
    return tuple(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:_SITES])


def count_months(backend: Backend, condition: Condition, visits: VisitFilter) -> Counts:
    """The number of results in each month of the period, the latest first.

    An entry has the months of all its visits, also outside the period.
    """
    counts = backend.count_by(condition, "months", _MONTHS)
    first = visits.since != EARLIEST and month_of(visits.since)
    last = visits.until != LATEST and month_of(visits.until)
    counts = {month: n for month, n in counts.items() if (first or "") <= month <= (last or "~")}
    for month in counts.keys() & {first, last}:
        start, end = month_range(month)
        period = Between("times", max(start, visits.since), min(end, visits.until))
        counts[month] = backend.count(all_of(condition, period))
    return tuple(sorted(((month, n) for month, n in counts.items() if n), reverse=True))
