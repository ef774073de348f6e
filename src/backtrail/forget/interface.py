"""What commands can ask of forgetting, and what it answers."""

from dataclasses import dataclass
from datetime import datetime
from math import inf
from typing import Protocol

from backtrail.progress import OnProgress, unwatched
from backtrail.store.selection import Selection
from backtrail.ui.amounts import counted, format_size
from backtrail.ui.feature import Interface

MAX_DAYS = 36_500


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
        """A message about what matches but stays; empty if nothing does."""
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
class Expiry:
    """The limits of age and size past which the oldest visits are erased."""

    days: int | None = None
    quota: int | None = None  # bytes

    def keeps_more_than(self, other: "Expiry") -> bool:
        """Whether either of the other's limits is lifted or raised here."""
        pairs = ((self.days, other.days), (self.quota, other.quota))
        return any((own or inf) > (theirs or inf) for own, theirs in pairs)

    @property
    def caution(self) -> str:
        """A warning that expiry will drop imported visits; empty without limits."""
        limits = [f"older than {counted(self.days, 'day')}"] if self.days else []
        limits += [f"beyond {format_size(self.quota)}, oldest first"] if self.quota else []
        return (
            f"Expiry is on: visits {' or '.join(limits)} are not kept unless they are starred. "
            "To keep them, lift the limit and import again."
        ) * bool(limits)


class ForgetInterface(Interface, Protocol):
    def preview(self, selection: Selection) -> Preview: ...

    def forget(self, token: str) -> None:
        """Erase what a preview showed, and no page visited since."""

    def expiry(self) -> Expiry: ...

    def preview_expiry(self, expiry: Expiry) -> Preview:
        """What these limits would erase at once."""

    def set_expiry(self, expiry: Expiry) -> None: ...


@dataclass(frozen=True, slots=True)
class Saving:
    """How many visits are thinned, and their size before and after."""

    visits: int = 0
    before: int = 0  # bytes
    after: int = 0

    @property
    def forecast(self) -> str:
        return (
            f"Thinning {counted(self.visits, 'visit')} takes their {format_size(self.before)} to "
            f"about {format_size(self.after)}. Their text, main pictures and thumbnails stay. "
            "Their looks, scripts and other files go for good."
        )

    @property
    def outcome(self) -> str:
        sizes = f"{format_size(self.before)} to {format_size(self.after)}"
        return f"Thinned {counted(self.visits, 'visit')}, from {sizes}."


class ThinningInterface(Interface, Protocol):
    def days(self) -> int | None:
        """The age at which the running service thins a visit."""

    def set_days(self, days: int | None) -> None: ...

    def preview(self, days: int) -> Saving:
        """What thinning at this age would save. The size after is estimated from a sample."""

    def thin(self, days: int, on_progress: OnProgress = unwatched) -> Saving: ...
