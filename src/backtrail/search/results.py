"""What a search returns."""

from dataclasses import dataclass
from datetime import datetime

from backtrail.store.exchange import Source


@dataclass(frozen=True, slots=True)
class VisitTime:
    id: str
    time: datetime
    source: Source = Source.BROWSED


@dataclass(frozen=True, slots=True)
class Version:
    """One content of a page, with the visits that saw it, newest first."""

    id: str
    visits: tuple[VisitTime, ...]


@dataclass(frozen=True, slots=True)
class Snippet:
    text: str = ""
    highlights: tuple[tuple[int, int], ...] = ()  # start and end in `text`, in characters
    passage: str = ""  # a few words, exactly as on the page, for the replay to open at


@dataclass(frozen=True, slots=True)
class Result:
    """A page, shown by its latest visit that has the words and is inside the time filter."""

    url: str
    title: str
    visit_id: str
    visited: datetime
    version: str
    snippet: Snippet
    versions: tuple[Version, ...]  # all of the page's, last seen first
    source: Source = Source.BROWSED
    score: float = 0.0  # comparable within one search only
    language: str = ""


@dataclass(frozen=True, slots=True)
class Results:
    results: tuple[Result, ...] = ()
    total: int = 0
    sites: tuple[tuple[str, int], ...] = ()  # the commonest sites, with their numbers of results
    months: tuple[tuple[str, int], ...] = ()  # likewise local months ("2026-03"), newest first
    corrections: tuple[tuple[str, str], ...] = ()  # a word that no page has, and what stood in
    hidden: tuple[tuple[str, int], ...] = ()  # a hidden label, and the results that naming it gives
    is_provisional: bool = False  # reranking was left out, and may change the order
    unrelated: int = 0  # left out, as they share some words with the query but not its subject
    like: str = ""  # the title of the page that `like:` names
    notes: tuple[str, ...] = ()  # parts of the query that were ignored, and why
