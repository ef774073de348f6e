"""The visits in order of time, and how many there were each day."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from backtrail.core import Core
from backtrail.page.urls import host_of
from backtrail.store.entries import Visit
from backtrail.store.visit_lists import SiteFilter
from backtrail.ui.hiding import hidden_hosts


@dataclass(frozen=True, slots=True)
class VisitPage:
    """One page of the timeline: visits, newest first, with their titles."""

    visits: list[tuple[Visit, str]]
    has_older: bool


@dataclass(frozen=True, slots=True)
class YearCounts:
    days: dict[date, int]  # the number of visits on each local day
    hidden: int  # those that are left out of that


class Timeline:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._archive = core.archive

    def visits(
        self, limit: int, where: SiteFilter, *, day: date | None = None, before: Visit | None = None
    ) -> VisitPage:
        """The latest visits up to the end of `day`, or those that come next after `before`."""
        end = _midnight(day + timedelta(days=1)) if day else None
        position = (before.time, before.id) if before else (end, "")
        is_hidden = hidden_hosts(self._core)
        shown: list[Visit] = []
        while len(shown) <= limit and (
            batch := self._archive.visit_lists.before(*position, where, limit + 1)
        ):
            shown += (visit for visit in batch if not is_hidden(host_of(visit.url)))
            position = batch[-1].time, batch[-1].id
        titles = self._archive.versions.titles([visit.id for visit in shown])
        listed = [(visit, titles.get(visit.id, "")) for visit in shown[:limit]]
        return VisitPage(listed, len(shown) > limit)

    def activity(self, year: int, where: SiteFilter) -> YearCounts:
        first = date(year, 1, 1)
        days = [first + timedelta(days=n) for n in range((date(year + 1, 1, 1) - first).days)]
        bounds = list(map(_midnight, [*days, date(year + 1, 1, 1)]))
        by_host = self._archive.visit_lists.count_by_host(bounds[0], bounds[-1], where)
        hidden = list(filter(hidden_hosts(self._core), by_host))
        shown = self._archive.visit_lists.count_between(bounds, where, but=hidden)
        return YearCounts(dict(zip(days, shown, strict=True)), sum(by_host[h] for h in hidden))

    def years(self) -> list[int]:
        """The local years that have visits, oldest first."""
        years: list[int] = []
        start = None
        while first := self._archive.visit_lists.first_time(start):
            years.append(first.astimezone().year)
            start = _midnight(date(years[-1] + 1, 1, 1))
        return years


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time.min).astimezone()
