"""What the service answers. Plain data, light to import, since commands unpickle it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from backtrail.service.amounts import format_size

_PURPOSES = {
    "words": "Indexing words",
    "meaning": "Indexing meaning",
    "layout": "Drawing thumbnails and blocks",
    "trails": "Following trails",
    "spam": "Checking pages for spam",
    "spam model": "Training the spam model",
    "cluster": "Updating the cluster",
    "erasing": "Erasing from the cluster",
}


class Progress(NamedTuple):
    activity: str
    done: int
    total: int


OnProgress = Callable[[Progress], None]


def unwatched(_: Progress) -> None:
    """For callers that show no progress."""


@dataclass(frozen=True, slots=True)
class Space:
    free: int
    level: Literal["ample", "low", "full"]


@dataclass(frozen=True, slots=True)
class Status:
    running: bool
    url: str | None  # of the web app, while it is served
    proxy: str | None
    token: str
    ca: str
    pages: int
    visits: int
    pending: int  # visits not yet searchable by words
    background: dict[str, int]  # outstanding work by stage
    troubles: dict[str, str]  # why a stage is not working
    paused: bool
    paused_until: datetime | None  # None also for a pause without an end
    stopped: str  # why nothing can be recorded
    space: Space
    set_aside: list[tuple[str, str]]  # address and problem

    @staticmethod
    def purpose(stage: str) -> str:
        return _PURPOSES.get(stage, stage.capitalize())


@dataclass(slots=True)
class ImportReport:
    files: int = 0
    records: int = 0
    visits: int = 0
    known: int = 0  # records that were here already
    dropped: Counter[str] = field(default_factory=Counter)  # records, by reason
    problems: list[str] = field(default_factory=list)  # what could not be read
    notes: list[str] = field(default_factory=list)  # what was kept but cannot be searched


@dataclass(frozen=True, slots=True)
class PreviewedPage:
    url: str
    title: str
    visits: tuple[datetime, ...]


@dataclass(frozen=True, slots=True)
class Preview:
    """What a forget would erase. Its `token` erases exactly that."""

    token: str
    pages: list[PreviewedPage]
    records: int
    size: int
    notes: list[str]  # what else goes with it
    spared: int  # bytes that match, but that kept pages need

    @property
    def is_empty(self) -> bool:
        return not (self.records or self.notes)

    @property
    def remainder(self) -> str:
        """What matches and yet stays, in words; empty if nothing does."""
        if not self.spared:
            return ""
        return (
            f"{format_size(self.spared)} of what matches stays, because pages that you keep "
            "need it. It goes with the last of them."
        )

    @property
    def visits(self) -> int:
        return sum(len(page.visits) for page in self.pages)


@dataclass(frozen=True, slots=True)
class SiteUsage:
    site: str
    size: int
    visits: int


@dataclass(frozen=True, slots=True)
class Expiry:
    days: int | None = None
    quota: int | None = None  # bytes


@dataclass(frozen=True, slots=True)
class CheckReport:
    records: int
    faults: list[str]
    notes: list[str]


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    level: Literal["ok", "warning", "fault"]
    text: str
    cure: str = ""


def iso(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
