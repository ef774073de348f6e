"""The JSON interface, which `/openapi.json` describes."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from backtrail.service.choosing import typed_selection
from backtrail.service.reports import Space
from backtrail.web.frame import Frame

MAX_LIMIT = 1000
MAX_OFFSET = 1_000_000

_TIME = "ISO 8601, a date, or words such as `last week`. Local time unless a zone is given."


class Failure(BaseModel):
    error: str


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
    notes: list[str] = Field(description="What was ignored in the query, and why.")


class Status(BaseModel):
    """What `backtrail status` tells, but for the token."""

    running: bool
    url: str | None
    proxy: str | None
    ca: str
    pages: int
    visits: int
    pending: int = Field(description="Visits that cannot be found by their words yet.")
    background: dict[str, int] = Field(description="Outstanding work, by stage.")
    troubles: dict[str, str] = Field(description="Why a stage is not working.")
    paused: bool
    paused_until: datetime | None
    stopped: str = Field(description="Why nothing can be recorded, if that is so.")
    space: Space
    set_aside: list[tuple[str, str]] = Field(description="Address and problem.")


# The dependency only documents the token: `Access` has checked it by now.
router = APIRouter(
    prefix="/api",
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={"4XX": {"model": Failure, "description": "The request was refused."}},
)


@router.get("/search", response_model=Results)
def search(
    frame: Frame,
    q: Annotated[str, Query(description="An empty query lists recent pages.")] = "",
    since: Annotated[str, Query(alias="from", description=_TIME)] = "",
    until: Annotated[str, Query(alias="to", description=_TIME)] = "",
    limit: Annotated[int, Query(ge=1, le=MAX_LIMIT)] = 10,
    offset: Annotated[int, Query(ge=0, le=MAX_OFFSET)] = 0,
) -> JSONResponse:
    """What `backtrail search --json` prints."""
    period = typed_selection(since=since or None, until=until or None)
    found = frame.backtrail.library.search(q, period.since, period.until, limit, offset)
    return JSONResponse(found)  # as it is: checking it against its model takes another thread


@router.get("/status", response_model=Status)
def status(frame: Frame) -> dict[str, Any]:
    """The state of the service and the size of the archive."""
    return asdict(frame.backtrail.status())
