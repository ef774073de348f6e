"""The timeline: a picture of each visit, by day, under a calendar."""

from collections.abc import Iterator
from datetime import date
from itertools import groupby
from math import ceil, log1p
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response

from backtrail.errors import UsageError
from backtrail.page.hosts import bracketed
from backtrail.page.urls import host_of, typed_url, without_www
from backtrail.store.selection import port_of
from backtrail.store.visit_lists import SiteFilter
from backtrail.timeline.service import Timeline
from backtrail.ui.frame import Frame

_VISITS_A_PAGE = 60
_SHADES = 4

router = APIRouter()


class Day(NamedTuple):
    date: date
    visits: int
    shade: int


@router.get("/timeline")
def timeline(
    frame: Frame,
    site: str = "",
    day: Annotated[date | None, Query(gt=date(1970, 1, 2), lt=date(9000, 1, 1))] = None,
    before: str = "",
) -> Response:
    try:
        where = _site_filter(site)
    except UsageError as error:
        frame.refuse_query(error)
        where = SiteFilter()
    site = bracketed(where.site) + (f":{where.port}" if where.port else "")
    source = frame.get(Timeline)
    last_seen = frame.visit(before) if before else None
    listed = source.visits(_VISITS_A_PAGE, where, day=day, before=last_seen)
    by_day = groupby(listed.visits, lambda entry: entry[0].time.astimezone().date())
    days = {shown: list(entries) for shown, entries in by_day}
    years = source.years()
    current = next(iter(days), day)
    year = (day or current or date(max(years, default=2000), 1, 1)).year
    counts = source.activity(year, where)

    def link(**fields: Any) -> str:
        filled = {name: value for name, value in ({"site": site} | fields).items() if value}
        return f"/timeline?{urlencode(filled)}"

    return frame.render(
        "timeline/timeline.html",
        site=site,
        days=days,
        current=current,
        older=link(before=listed.visits[-1][0].id) if listed.has_older else "",
        years=years,
        year=year,
        months=list(_months(counts.days)),
        hidden=counts.hidden,
        link=link,
    )


def _site_filter(typed: str) -> SiteFilter:
    """The filter for what was typed: a site's name, or any address on it."""
    if not typed.strip():
        return SiteFilter()
    url = typed_url(typed.strip().removeprefix("*."))
    port = port_of(url)
    return SiteFilter(without_www(host_of(url)), None if port in (80, 443) else port)


def _months(activity: dict[date, int]) -> Iterator[list[Day]]:
    busiest = log1p(max(activity.values()) or 1)
    for _, days in groupby(activity.items(), lambda item: item[0].month):
        yield [Day(day, count, ceil(_SHADES * log1p(count) / busiest)) for day, count in days]
