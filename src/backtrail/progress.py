"""How long work tells its caller how far it has come."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    activity: str
    done: int
    total: int


OnProgress = Callable[[Progress], None]


def unwatched(_: Progress) -> None:
    """For callers that show no progress."""
