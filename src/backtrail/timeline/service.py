"""The visits in order of time, and how many there were each day."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from backtrail.core import Core
from backtrail.store.entries import Visit


@dataclass(frozen=True, slots=True)
class VisitPage:
    """Some visits, newest first, with their titles."""

    visits: list[tuple[Visit, str]]
    has_older: bool


class Timeline:
    def __init__(self, core: Core) -> None:
        self._archive = core.archive

    def visits(
        self, limit: int, site: str = "", *, day: date | None = None, before: Visit | None = None
    ) -> VisitPage:
        """The latest visits up to the end of `day`, or those that come next after `before`."""
        end = _midnight(day + timedelta(days=1)) if day else None
        moment, last_id = (before.time, before.id) if before else (end, "")
        ids = self._archive.visit_lists.before(moment, last_id, site, limit + 1)
        titles = self._archive.versions.titles(ids)
        visits = reversed(self._archive.catalog.visits(ids[:limit]))
        return VisitPage([(visit, titles.get(visit.id, "")) for visit in visits], len(ids) > limit)

    def activity(self, year: int, site: str = "") -> dict[date, int]:
        """The number of visits on each local day of a year."""
        first = date(year, 1, 1)
        days = [first + timedelta(days=n) for n in range((date(year + 1, 1, 1) - first).days)]
        bounds = list(map(_midnight, [*days, date(year + 1, 1, 1)]))
        counts = self._archive.visit_lists.count_between(bounds, site)
        return dict(zip(days, counts, strict=True))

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
