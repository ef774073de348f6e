"""The spam marks as sync sees them. Each device trains a model of its own."""

from collections.abc import Mapping, Sequence
from typing import Any

from backtrail.core import Core
from backtrail.ingest.replica import Replica
from backtrail.spam.service import Spam


class MarkReplica(Replica):
    name = "spam marks"

    def __init__(self, core: Core) -> None:
        self._spam = core.get(Spam)

    def items(self) -> dict[str, Any]:
        return dict(self._spam.gate().marks)

    def update(self, changes: Mapping[str, Any]) -> None:
        self._spam.set_marks(changes)

    def merge(self, key: str, values: Sequence[Any]) -> Any:
        return False  # in doubt, a site is not blocked
