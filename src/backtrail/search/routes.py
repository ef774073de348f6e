"""The search page, which is also the first thing that a new user sees."""

from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from math import ceil
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response

from backtrail.errors import UsageError
from backtrail.search.interface import Sort
from backtrail.search.results import Results
from backtrail.search.service import Searcher, SearchHook
from backtrail.ui.frame import Frame, PageNumber, own_origin
from backtrail.ui.selections import typed_selection

_PAGE_SIZES = {"": 10, "grid": 24}

# Each shortcut's first and last day, in days before today.
_SHORTCUTS = {
    "Any time": (None, None),
    "Today": (0, None),
    "Yesterday": (1, 1),
    "Past week": (7, None),
    "Past month": (31, None),
    "Over a week ago": (None, 7),
    "Over a month ago": (None, 31),
}

router = APIRouter()


@dataclass(frozen=True, slots=True)
class Search:
    """What the form holds. Times are spelled as its date pickers spell them."""

    q: str = ""
    since: str = ""
    until: str = ""
    site: str = ""
    sort: Sort = "best"
    view: str = ""  # "grid" for pictures instead of a list
    page: int = 1
    unrelated: bool = False  # whether to list pages that only share words with the query

    @property
    def choices(self) -> dict[str, str]:
        """What links have set, and the form must keep."""
        fields = {"site": self.site, "sort": self.sort * (self.sort != "best"), "view": self.view}
        return {name: value for name, value in fields.items() if value}

    def link(self, page: int = 1, **changes: Any) -> str:
        other = replace(self, **changes)
        fields = {"q": other.q, "from": other.since, "to": other.until, **other.choices}
        fields["unrelated"] = "true" * other.unrelated
        fields["page"] = str(page) if page > 1 else ""
        query = urlencode({name: value for name, value in fields.items() if value})
        return f"/?{query}" if query else "/"

    def within_site(self, site: str) -> str:
        return self.link(site=site)

    def within_month(self, month: str) -> str:
        """The part of the month that is inside the period already chosen."""
        since = self.since if self.since.startswith(month) else month
        return self.link(since=since, until=self.until if self.until.startswith(month) else month)


@router.get("/")
def search(
    frame: Frame,
    q: str = "",
    since: Annotated[str, Query(alias="from")] = "",
    until: Annotated[str, Query(alias="to")] = "",
    site: str = "",
    sort: Sort = "best",
    view: Literal["", "grid"] = "",
    page: PageNumber = 1,
    unrelated: bool = False,
    rerank: bool = True,
) -> Response:
    asked = Search(q, since, until, site, sort, view, page, unrelated)
    try:
        period = typed_selection(since=since or None, until=until or None)
    except UsageError as error:
        return _render(frame, asked, Results(), problem=str(error))
    found = frame.get(Searcher).find(
        q,
        since=period.since,
        until=period.until,
        site=site,
        sort=sort,
        limit=_PAGE_SIZES[view],
        offset=(page - 1) * _PAGE_SIZES[view],
        with_counts=True,
        rerank=rerank,
        with_unrelated=unrelated,
    )
    if page == 1 and frame.is_navigation:  # not mid-word
        for hook in frame.core.all(SearchHook):
            hook.on_search(q, found.results)
    since, until = _picked(period.since, time.min), _picked(period.until, time.max)
    return _render(frame, replace(asked, since=since, until=until), found)


@router.get("/opensearch.xml")
def search_engine(frame: Frame) -> Response:
    response = frame.render("search/opensearch.xml", origin=own_origin(frame.request))
    response.headers["Content-Type"] = "application/opensearchdescription+xml"
    return response


def _render(frame: Frame, asked: Search, found: Results, problem: str = "") -> Response:
    core = frame.core
    return frame.render(
        "search/search.html",
        400 if problem else 200,
        asked=asked,
        found=found,
        refusal=problem,
        last_page=ceil(found.total / _PAGE_SIZES[asked.view]),
        shortcuts={label: tuple(map(_days_ago, days)) for label, days in _SHORTCUTS.items()},
        is_first_run=not found.total and not core.archive.catalog.count_visits(),
        is_observed=any(hook.is_listening for hook in frame.core.all(SearchHook)),
        pending=core.pipeline.stages["words"].pending(),
    )


def _picked(moment: datetime | None, edge_of_day: time) -> str:
    """A date alone if that says it all."""
    if moment is None:
        return ""
    local = moment.astimezone().replace(tzinfo=None)
    is_whole_day = local.time() == edge_of_day
    return local.date().isoformat() if is_whole_day else local.isoformat(timespec="seconds")


def _days_ago(days: int | None) -> str:
    today = datetime.now().astimezone().date()
    return "" if days is None else (today - timedelta(days=days)).isoformat()
