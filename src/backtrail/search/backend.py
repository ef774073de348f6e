"""What ranking needs of an inverted index.

A back end neither splits text nor scores it, so every back end, and every part of one, gives the
same results.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypeVar

import numpy as np

Field = Literal["words", "title", "terms"]
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Entry:
    """A piece as it is indexed. Its strings are tokens separated by spaces."""

    id: int  # positive, rising and never used again
    words: list[str]  # one string a block; no phrase spans two
    title: list[str]
    levels: list[str]  # all its terms, then those that matter more, then those that matter most
    layout: bytes  # only stored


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
        """After much was written, make it smaller and quicker to search. Publish it next."""

    def gather(self, read: Callable[[], T]) -> T:
        """Call `read`, which uses the methods below, in as few round trips as may be.

        It must have no effects, for it may first be called with made-up answers.
        """

    def counts(self, field: Field, tokens: Sequence[str]) -> list[int]:
        """How many entries have each token."""

    def words_from(self, prefix: str) -> dict[str, int]:
        """The words that begin with `prefix`, and how many entries have each."""

    def matching(self, field: Field, phrase: Sequence[str]) -> np.ndarray:
        """The ids of the entries that have these tokens in a row."""

    def levels(self, terms: Sequence[str], any_of: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The ids of the entries with a term in `any_of`, and a row for each of them.

        The row tells, for each of `terms`, how many of the entry's levels have it.
        """

    def layouts(self, ids: Collection[int]) -> dict[int, bytes]: ...

    def close(self) -> None: ...
