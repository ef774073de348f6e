"""What search needs of an engine: to filter entries, count them, and pick the best.

Splitting text into words is ours, so every back end matches the same entries.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple, Protocol, TypeVar

from msgspec import Struct

from backtrail.search.conditions import Condition, NumberField, TextField

T = TypeVar("T")
Facet = Literal["site", "months"]
# For each word of a query, the terms that may stand for it and their weights. The best one counts.
Weights = tuple[tuple[tuple[str, float], ...], ...]


class Tokens(Struct, frozen=True):
    """An entry's text. Each string is tokens separated by spaces."""

    words: list[str]  # one string a block, so that no phrase spans two
    title: list[str]
    terms: str
    positions: bytes  # only stored


class Entry(Struct, frozen=True):
    """What is indexed: a version of a page, with those of its visits that have the same labels."""

    id: int  # positive, rising and never used again
    result: int  # the page, or the article that it is a part of
    is_alone: bool  # no other entry has this result, so it is counted without looking at that
    tokens: Tokens
    keys: list[str]
    site: str
    months: list[str]
    times: list[int]
    newest: int  # see `date_rank`
    oldest: int


class Hit(NamedTuple):
    id: int
    result: int
    value: float  # what the hits are sorted by


def date_rank(time: int, result: int) -> int:
    """A sort key by the millisecond, with ties in an order that is the same in every index."""
    return time // 1000 << 14 | result & 0x3FFF


def essential_terms(weights: Weights, least: float) -> tuple[str, ...]:
    """The terms of which an entry needs one for its words to weigh `least` together."""
    left = sum(max(weight for _, weight in group) for group in weights)
    terms: list[str] = []
    for group in weights:
        if left < least - 1e-6:
            break
        terms += (term for term, _ in group)
        left -= max(weight for _, weight in group)
    return tuple(terms)


class Backend(Protocol):
    def write(self, added: Sequence[Entry], deleted: Collection[int]) -> None:
        """Change the index durably. Deleting what is not there does nothing.

        Writing nothing is a cheap way to learn whether it is available.
        """

    def publish(self) -> None:
        """Let the reading methods see what was written."""

    def expunge(self, deleted: Collection[int]) -> bool:
        """Leave no trace of these entries, whose deletion has been published.

        False if that takes a while: ask again shortly.
        """

    def compact(self) -> None:
        """Merge the index after much was written. Publish it next."""

    def gather(self, read: Callable[[], T]) -> T:
        """Call `read`, which uses the methods below, in as few round trips as may be.

        It must have no effects, for it may first be called with placeholder answers.
        """

    def frequencies(self, field: TextField, tokens: Sequence[str]) -> list[int]:
        """How many entries have each token."""

    def words_from(self, prefix: str) -> dict[str, int]:
        """The words that begin with `prefix`, and about how many entries have each.

        In a large index, some may be those of deleted entries only.
        """

    def count(self, condition: Condition) -> int:
        """How many results have an entry that meets the condition."""

    def count_by(self, condition: Condition, facet: Facet, limit: int) -> dict[str, int]:
        """`count` for each of a facet's commonest values. Exact if there are at most `limit`."""

    def best(self, condition: Condition, weights: Weights, limit: int) -> list[Hit]:
        """The best entries by BM25, with `weights` in place of the engine's IDF."""

    def coverage(self, ids: Collection[int], condition: Condition, weights: Weights) -> list[Hit]:
        """Those of `ids` that meet the condition, each with the total weight of its words."""

    def reaches(self, weights: Weights, least: float) -> bool:
        """Whether any entry's `coverage` is at least `least`."""

    def highest(self, condition: Condition, field: NumberField, limit: int) -> list[Hit]:
        """The entries that meet the condition, by `field`, the highest first."""

    def positions(self, ids: Collection[int]) -> dict[int, bytes]:
        """What `positions.pack` made of each of these entries."""

    def release_memory(self) -> None:
        """Free what searches have cached. Nothing else may use the back end meanwhile."""

    def close(self) -> None: ...
