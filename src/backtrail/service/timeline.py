"""The visits in order of time, and how many there were each day."""

import json
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from backtrail.archive.entries import Visit
from backtrail.archive.schema import from_micros, to_micros
from backtrail.service.core import Core

_ON_SITE = "(:site = '' OR substr('.' || visited_host, -length(:site) - 1) = '.' || :site)"
_END_OF_TIME = 2**62


@dataclass(frozen=True, slots=True)
class Stretch:
    """Some visits, newest first, with their titles."""

    visits: list[tuple[Visit, str]]
    has_older: bool


class Timeline:
    def __init__(self, core: Core) -> None:
        self._archive = core.archive

    def stretch(
        self, limit: int, site: str = "", *, day: date | None = None, before: Visit | None = None
    ) -> Stretch:
        """The latest visits up to the end of `day`, or those that come next after `before`."""
        end = _midnight(day + timedelta(days=1)) if day else _END_OF_TIME
        moment, last_id = (to_micros(before.time), before.id) if before else (end, "")
        ids = self._archive.database.column(
            f"""SELECT id FROM visits WHERE (visited, id) < (:moment, :last_id) AND {_ON_SITE}
                ORDER BY visited DESC, id DESC LIMIT :limit + 1""",
            {"moment": moment, "last_id": last_id, "site": site, "limit": limit},
        )
        titles = self._archive.versions.titles(ids)
        visits = reversed(self._archive.catalog.visits(ids[:limit]))
        return Stretch([(visit, titles.get(visit.id, "")) for visit in visits], len(ids) > limit)

    def activity(self, year: int, site: str = "") -> dict[date, int]:
        """The number of visits on each local day of a year."""
        first = date(year, 1, 1)
        days = [first + timedelta(days=n) for n in range((date(year + 1, 1, 1) - first).days)]
        bounds = [(_midnight(day), _midnight(day + timedelta(days=1))) for day in days]
        counts = self._archive.database.column(
            f"""SELECT (
                    SELECT count(*) FROM visits WHERE visited >= json_extract(value, '$[0]')
                    AND visited < json_extract(value, '$[1]') AND {_ON_SITE}
                ) FROM json_each(:bounds)""",
            {"bounds": json.dumps(bounds), "site": site},
        )
        return dict(zip(days, counts, strict=True))

    def years(self) -> list[int]:
        """The local years that have visits, oldest first."""
        years: list[int] = []
        start = -_END_OF_TIME
        sql = "SELECT min(visited) FROM visits WHERE visited >= ?"
        while (first := self._archive.database.value(sql, [start])) is not None:
            years.append(from_micros(first).astimezone().year)
            start = _midnight(date(years[-1] + 1, 1, 1))
        return years


def _midnight(day: date) -> int:
    return to_micros(datetime.combine(day, time.min).astimezone())
