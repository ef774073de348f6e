"""A notice tells the other devices of a forget, in ids and keyed digests that name no page."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache

from backtrail.page.urls import host_of, page_key
from backtrail.search.query import parse_query
from backtrail.store.digests import keyed_digest
from backtrail.store.entries import Visit
from backtrail.store.exclusions import Exclusion
from backtrail.store.selection import Selection, port_of
from backtrail.store.sql import EARLIEST, to_micros

_DIGEST_LENGTH = 24


@dataclass(frozen=True, slots=True)
class Scope:
    """A forget's page or site, period and words. It also covers visits that only others have."""

    place: str  # the digest of a page or a site; empty for any
    first: int
    last: int
    phrases: list[tuple[int, str, bool]]  # each one's length and digest, and whether it is wanted


@dataclass(frozen=True, slots=True)
class Notice:
    """One forget as the other devices get it: the records to erase, and its scopes."""

    key: bytes  # of its digests
    time: int
    records: dict[str, list[Exclusion]] = field(default_factory=dict)  # with their tombstones
    visits: list[str] = field(default_factory=list)  # which of those were visits
    unlinked: list[str] = field(default_factory=list)  # records that stay, but lose their Referer
    vanished: frozenset[str] = frozenset()  # the pages and hosts of which nothing was left
    scopes: list[Scope] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.records or self.unlinked or self.scopes)

    def has_vanished(self, url: str) -> bool:
        """Whether the forget left nothing of this address's page, or of its host."""
        return any(
            digest(self.key, each) in self.vanished for each in (page_key(url), host_of(url))
        )

    def covers(self, visit: Visit, words: Callable[[], list[str]]) -> bool:
        """Whether a visit is in one of its scopes. `words` reads the page, if that is needed."""
        scopes = [each for each in self.scopes if each.first <= to_micros(visit.time) <= each.last]
        places = {"", *(digest(self.key, each) for each in _places(visit.url))} if scopes else set()
        return any(each.place in places and self._has_phrases(each, words) for each in scopes)

    def _has_phrases(self, scope: Scope, read: Callable[[], list[str]]) -> bool:
        if not scope.phrases:
            return True
        words = read()
        held = {
            length: {digest(self.key, " ".join(run)) for run in _runs(words, length)}
            for length in {length for length, _, _ in scope.phrases}
        }
        return all(
            (phrase in held[length]) == is_wanted for length, phrase, is_wanted in scope.phrases
        )


@lru_cache(maxsize=2**16)
def digest(key: bytes, text: str) -> str:
    return keyed_digest(key, "notice", text)[:_DIGEST_LENGTH]


def scope_of(selection: Selection, key: bytes, now: datetime) -> Scope | None:
    """The scope of a selection; None unless it names a page, a site or plain words.

    A period alone does not travel: on a device whose clock is off, it would take other pages.
    """
    if selection.visits is not None:
        return None
    if selection.query is not None and not _is_plain(selection.query):
        return None
    if selection.url and not selection.covers_address(selection.url):
        return None
    query = parse_query(selection.query or "")
    phrases = [(words, True) for words in query.loose]
    phrases += [(list(each.words), not each.is_excluded) for each in query.phrases]
    site = f"{selection.site}:{selection.port}" if selection.port else selection.site
    place = page_key(selection.url) if selection.url else site
    if not (place or phrases):
        return None
    return Scope(
        digest(key, place) if place else "",
        to_micros(selection.since) if selection.since else EARLIEST,
        to_micros(min(selection.until or now, now)),
        [(len(words), digest(key, " ".join(words)), is_wanted) for words, is_wanted in phrases],
    )


def _is_plain(query: str) -> bool:
    """Whether a query only asks for words. A scope cannot express an operator."""
    return ":" not in query and bool(parse_query(query).wanted)


def _places(url: str) -> list[str]:
    labels = host_of(url).split(".")
    sites = [".".join(labels[start:]) for start in range(len(labels))]
    return [page_key(url), *sites, *(f"{site}:{port_of(url)}" for site in sites)]


def _runs(words: list[str], length: int) -> set[tuple[str, ...]]:
    return {tuple(words[start : start + length]) for start in range(len(words) - length + 1)}
