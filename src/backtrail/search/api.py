"""Search in the JSON interface."""

from typing import Annotated

from fastapi import Query
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from backtrail.search.interface import Sort
from backtrail.search.service import Searcher
from backtrail.ui.api import api_router
from backtrail.ui.frame import Frame
from backtrail.ui.selections import typed_selection

MAX_LIMIT = 1000
MAX_OFFSET = 1_000_000

_TIME = "ISO 8601, a date, or words such as `last week`. Local time unless a zone is given."


class Result(BaseModel, extra="allow"):
    url: str
    title: str
    visited: str = Field(description="ISO 8601, in UTC.")
    snippet: str = Field(description="Plain text.")
    highlights: list[tuple[int, int]] = Field(description="Start and end, in characters.")
    replay_url: str
    versions: int
    visit: str = Field(description="The visit's id.")


class Results(BaseModel, extra="allow"):
    results: list[Result]
    total: int
    corrections: dict[str, str] = Field(description="Words that no page has, and what stood in.")
    hidden: dict[str, int] = Field(description="Results left out, by the filter that shows them.")
    notes: list[str] = Field(description="What was ignored in the query, and why.")


router = api_router()


@router.get("/search", response_model=Results)
def search(
    frame: Frame,
    q: Annotated[str, Query(description="An empty query lists recent pages.")] = "",
    since: Annotated[str, Query(alias="from", description=_TIME)] = "",
    until: Annotated[str, Query(alias="to", description=_TIME)] = "",
    limit: Annotated[int, Query(ge=1, le=MAX_LIMIT)] = 10,
    offset: Annotated[int, Query(ge=0, le=MAX_OFFSET)] = 0,
    sort: Sort = "best",
) -> JSONResponse:
    """What `backtrail search --json` prints."""
    period = typed_selection(since=since or None, until=until or None)
    found = frame.get(Searcher).search(q, period.since, period.until, limit, offset, sort)
    return JSONResponse(found)  # as it is: checking it against its model takes another thread
