"""A page, frame, stylesheet or script that was lately loaded, and that may send requests."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum, StrEnum, auto

from backtrail.store.exchange import Exchange
from backtrail.store.exclusions import LIFE
from backtrail.store.pages import HIDING_POLICIES

MOMENT = timedelta(seconds=30)
DORMANT_AFTER = timedelta(hours=3)


class Status(StrEnum):
    """Whether an open page is recorded and, if not, why."""

    RECORDED = auto()
    ARRIVING = auto()  # only its start has come, so it is yet to be judged
    SIGN_IN = auto()  # skipped, but its tab will soon show another page
    RULED_OUT = auto()  # skipped for its address
    SKIPPED = auto()  # for its content, or as part of another
    FORGOTTEN = auto()
    UNRECORDED = auto()  # as after a pause: with all its routes, until it is opened anew


KEPT = (Status.RECORDED, Status.ARRIVING)


class Role(Enum):
    PAGE = auto()
    FRAME = auto()
    STYLE = auto()
    SCRIPT = auto()


@dataclass(eq=False, slots=True)
class OpenPage:
    key: str  # empty if it is from before a restart, and has not named itself since
    status: Status
    active: datetime  # when it was loaded, or last sent a request in its own name
    opened: datetime | None = None  # None if that was not seen
    role: Role = Role.PAGE
    parent: "OpenPage | None" = None  # of a frame
    skip_reason: str = ""
    policy: str | None = None  # on referrers; None if its markup was not seen
    has_posted: bool = False
    was_left: bool = False  # by a link, which may have opened another tab
    closed: datetime | None = None
    checked: int = -1  # the revision of the settings for which its status holds
    overtakers: list[Exchange] = field(default_factory=list)  # admitted while it was arriving

    @property
    def is_document(self) -> bool:
        return self.role in (Role.PAGE, Role.FRAME)

    @property
    def may_hide_address(self) -> bool:
        return self.policy in (None, *HIDING_POLICIES)

    def was_just_opened(self, now: datetime) -> bool:
        return self.opened is not None and abs(now - self.opened) <= MOMENT

    def may_be_open(self, now: datetime) -> bool:
        if self.parent and self.parent.closed:
            return self.parent.may_be_open(now)
        return now <= self.closed if self.closed else now - self.active <= LIFE

    def is_dormant(self, now: datetime) -> bool:
        """Whether its tab has most likely been closed, or has moved on."""
        return self.was_left or now - self.active > DORMANT_AFTER
