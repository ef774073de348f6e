"""What commands can ask of trails and the interest profile, and what they answer."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Protocol

from backtrail.store.entries import Visit
from backtrail.ui.feature import Interface

SESSION_GAP = timedelta(minutes=30)  # a longer pause ends a trail


@dataclass(frozen=True, slots=True)
class FollowedLink:
    """The link that led to a visit."""

    source: str = ""  # the id of the visit that it was on
    anchor: str = ""
    context: str = ""
    new_tab: bool = False
    seconds: float | None = None  # of reading what it led to, where that is known


@dataclass(frozen=True, slots=True)
class TrailEntry:
    """A visit on a trail, with the link that led to it."""

    visit: Visit
    title: str = ""
    query: str = ""  # what was typed into a search box to get this page
    link: FollowedLink = FollowedLink()

    def from_source(self, source_id: str) -> "TrailEntry":
        return replace(self, link=replace(self.link, source=source_id))


@dataclass(frozen=True, slots=True)
class Need:
    """What the reader was looking for on a trail."""

    name: str
    terms: tuple[str, ...]  # weightiest first
    text: str = ""


@dataclass(frozen=True, slots=True)
class Trail:
    """Visits joined by followed links, and the need behind them."""

    entries: tuple[TrailEntry, ...]  # in the order visited
    need: Need

    @property
    def start(self) -> datetime:
        return self.entries[0].visit.time

    @property
    def end(self) -> datetime:
        return self.entries[-1].visit.time


@dataclass(frozen=True, slots=True)
class Listing:
    """One page of the list of trails."""

    trails: list[Trail]
    hidden: int  # the pages that were left out of them, or of trails between them


@dataclass(frozen=True, slots=True)
class VisitContext:
    """How a visit was reached, and where it led."""

    before: tuple[TrailEntry, ...]  # the links followed, first to last
    here: TrailEntry
    after: tuple[TrailEntry, ...]  # those reached from it, directly or not, in the order visited
    trail: Trail | None


@dataclass(frozen=True, slots=True)
class Interest:
    word: str  # or, more often, a phrase
    weight: float  # the strongest in its list has 1


@dataclass(frozen=True, slots=True)
class Profile:
    is_on: bool
    current: tuple[Interest, ...] = ()
    months: tuple[tuple[str, tuple[Interest, ...]], ...] = ()  # local, as "2026-03"; newest first
    pruned: tuple[str, ...] = ()


class TrailsInterface(Interface, Protocol):
    def find(
        self, query: str = "", limit: int | None = None, offset: int = 0, *, with_text: bool = False
    ) -> list[Trail]:
        """List trails, newest first.

        With a query, those whose links or pages have all its words.
        """


class InterestsInterface(Interface, Protocol):
    def profile(self, months: int = 12) -> Profile: ...

    def prune(self, words: str) -> None:
        """Keep these words, in all their forms, out of the profile from now on."""

    def restore(self, words: str) -> None: ...

    def turn(self, on: bool) -> None: ...
