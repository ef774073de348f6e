"""The status in the JSON interface."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from backtrail.store.disk import Space
from backtrail.ui.api import api_router
from backtrail.ui.frame import Frame
from backtrail.upkeep.service import Upkeep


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


router = api_router()


@router.get("/status", response_model=Status)
def status(frame: Frame) -> dict[str, Any]:
    """The state of the service and the size of the archive."""
    return asdict(frame.get(Upkeep).status())
