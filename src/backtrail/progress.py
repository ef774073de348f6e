"""Progress reports from long-running work to its caller."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    activity: str
    done: int
    total: int


OnProgress = Callable[[Progress], None]


def unwatched(_: Progress) -> None:
    """A progress callback that does nothing."""
