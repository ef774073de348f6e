"""A page, frame, stylesheet or script that was lately loaded, and that may send requests."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto

from backtrail.errors import BacktrailError
from backtrail.store.exchange import Exchange
from backtrail.store.inference.contents import read_contents

# For so long after its last sign of life, a page counts as open beside later ones.
DOUBT = timedelta(hours=3)

_JUST_OPENED = timedelta(seconds=30)


class Status(Enum):
    RECORDED = auto()
    ARRIVING = auto()  # its head has come, and its body is yet to be judged
    SIGN_IN = auto()  # skipped, but a tab soon moves on from it
    SKIPPED = auto()
    UNRECORDED = auto()  # as after a pause: with all its routes, until it is opened anew


KEPT = (Status.RECORDED, Status.ARRIVING)


class Role(Enum):
    PAGE = auto()
    FRAME = auto()
    STYLE = auto()
    SCRIPT = auto()


@dataclass(eq=False, slots=True)
class OpenPage:
    key: str
    status: Status
    active: datetime  # when it last gave a sure sign of life
    opened: datetime | None = None  # None if that was not seen
    role: Role = Role.PAGE
    parent: "OpenPage | None" = None  # of a frame
    skip_reason: str = ""
    policy: str | None = None  # on referrers; None if its markup was not seen
    is_left: bool = False  # a sign-in page that has led on to another
    is_excluded: bool = False  # by a rule or a forget that came after it
    checked: int = -1  # the revision of the settings for which that holds
    source: Exchange | None = None  # kept for a while, in case `names` is asked
    _mentions: frozenset[int] = frozenset()

    @property
    def is_document(self) -> bool:
        return self.role in (Role.PAGE, Role.FRAME)

    def was_just_opened(self, now: datetime) -> bool:
        return self.opened is not None and abs(now - self.opened) <= _JUST_OPENED

    def names(self, key_tag: int) -> bool:
        """Whether its markup embeds an address."""
        if source := self.source:
            self.source = None
            try:
                self._mentions = read_contents(source, source.media_type).mentions
            except BacktrailError:
                return False
        return key_tag in self._mentions

    def drop_source(self) -> None:
        self.source, self._mentions = None, frozenset()
