"""The rules as sync sees them. The pause, and the list of skipped sites, stay with their device."""

from collections.abc import Mapping, Sequence
from typing import Any

from backtrail.core import Core
from backtrail.ingest.privacy.rules import Action
from backtrail.ingest.replica import Replica
from backtrail.rules.service import Rules

_STRICTEST_FIRST = (Action.SKIP, Action.KEEP, Action.RECORD)


class RuleReplica(Replica):
    """Syncs the rules.

    An item is a rule, a removed default, or what a rule once kept out of the index.
    """

    name = "rules"

    def __init__(self, core: Core) -> None:
        self._settings = core.settings
        self._policy = core.policy
        self._rules = core.get(Rules)

    def items(self) -> dict[str, Any]:
        return self._settings.pairs(
            """SELECT 'rules ' || pattern, action FROM rules
               UNION ALL SELECT 'removed_defaults ' || pattern, '' FROM removed_defaults
               UNION ALL SELECT 'kept_before ' || pattern, '' FROM kept_before"""
        )

    def update(self, changes: Mapping[str, Any]) -> None:
        with self._rules.reindexing():
            with self._settings.transaction():
                for key, action in changes.items():
                    table, _, pattern = key.partition(" ")
                    assert table in ("rules", "removed_defaults", "kept_before")
                    self._settings.execute(f"DELETE FROM {table} WHERE pattern = ?", [pattern])
                    if action is not None:
                        row = [pattern, action] if action else [pattern]
                        sql = f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})"
                        self._settings.execute(sql, row)
            self._policy.reload()

    def merge(self, key: str, values: Sequence[Any]) -> Any:
        return min(values, key=_STRICTEST_FIRST.index)
