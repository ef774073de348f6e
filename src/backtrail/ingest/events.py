"""The clicks and reading time that the browser extension recorded."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from backtrail.page.outline import tidy
from backtrail.store.archive import Archive
from backtrail.store.exchange import Exchange, Headers

SNAPSHOT_TYPE = "text/html; charset=utf-8"
_START_LENGTH = 40

Transition = Literal["link", "typed", "form", "back_forward", "reload", "redirect", "other"]


class Click(BaseModel):
    href: str = ""
    text: str = ""
    context: str = ""
    path: str = ""
    new_tab: bool = False


class Navigation(BaseModel, frozen=True):
    """The body of a "navigation" event: in which tab a visit began, and how."""

    version: Literal[1] = 1
    tab: str = Field("", max_length=100)
    opener: str = Field("", max_length=100)
    transition: Transition = "other"
    is_route: bool = False


class Head(BaseModel):
    """The body of a "head" event: how the server answered, for a visit that is a snapshot."""

    version: Literal[1] = 1
    ip: str = ""
    headers: list[tuple[str, str]] = []


class _Viewed(BaseModel):
    text: str = ""
    seconds: float = Field(0, ge=0, le=1e6)


class _ReadingInterval(BaseModel):
    seconds: float = Field(0, ge=0, le=1e6)
    blocks: list[_Viewed] = []
    popup: bool = False


@dataclass(frozen=True, slots=True)
class Attention:
    seconds: float | None
    by_start: dict[str, float]
    is_popup: bool = False

    def on(self, text: str) -> float:
        return self.by_start.get(_start(text), 0.0)


def read_click(archive: Archive, event_id: str) -> Click:
    try:
        return Click.model_validate_json(archive.read(event_id).body) if event_id else Click()
    except ValidationError:  # events also come in imported files
        return Click()


def read_navigation(archive: Archive, visit_id: str) -> Navigation | None:
    """How a visit began. None if no extension reported it."""
    for event in archive.catalog.events(visit_id, "navigation"):
        with suppress(ValidationError):
            return Navigation.model_validate_json(archive.read(event.id).body)
    return None


def read_head(archive: Archive, capture_id: str) -> Exchange | None:
    """A capture with its server's address and headers.

    A snapshot has them in an event, unless no server answered, as for a route.
    """
    exchange = archive.read(capture_id)
    if not exchange.event:
        return exchange
    for event in archive.catalog.events(capture_id, "head"):
        with suppress(ValidationError):
            head = Head.model_validate_json(archive.read(event.id).body)
            return replace(exchange, ip=head.ip, response_headers=Headers(head.headers))
    return None


def read_attention(archive: Archive, event_ids: Collection[str]) -> Attention:
    intervals = []
    for event_id in event_ids:
        try:
            intervals.append(_ReadingInterval.model_validate_json(archive.read(event_id).body))
        except ValidationError:
            continue
    by_start: defaultdict[str, float] = defaultdict(float)
    for interval in intervals:
        for block in interval.blocks:
            by_start[_start(block.text)] += block.seconds
    seconds = sum(interval.seconds for interval in intervals) if intervals else None
    return Attention(seconds, dict(by_start), bool(intervals) and intervals[0].popup)


def _start(text: str) -> str:
    """The start of a text, without spaces or case, which style sheets change."""
    return tidy(text).replace(" ", "").casefold()[:_START_LENGTH]
