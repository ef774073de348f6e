"""How a feature offers what the user authored to sync."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any


class Replica(ABC):
    """A feature's data as small items, each a key and a JSON value that is not null.

    A key names the same item on every device. Edits to different items never conflict, and an edit
    outlasts a removal that did not know of it.
    """

    name: str

    @abstractmethod
    def items(self) -> dict[str, Any]: ...

    @abstractmethod
    def update(self, changes: Mapping[str, Any]) -> None:
        """Take in other devices' items; None removes one. A refused item is removed everywhere."""

    def merge(self, key: str, values: Sequence[Any]) -> Any:
        """Resolve the values that devices gave an item at once.

        All devices get them in one order.
        """
        return values[0]

    def visit_of(self, key: str) -> str:
        """The id of the visit that an item is forgotten with, if any."""
        return ""

    def holding_edits(self) -> AbstractContextManager[object]:
        """Keeps the user's own edits from falling between `items` and `update`."""
        return nullcontext()

    def finish(self, keys: Collection[str]) -> None:  # noqa: B027
        """Do what must follow an update of these items, once edits are no longer held."""
