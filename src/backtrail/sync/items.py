"""Merges what the user authored, for every `Replica`.

Each edit of an item is a new entry, its version, and removes the versions that it knew of. So edits
made apart leave several versions, and never does one of them overwrite the other unseen.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from backtrail.ingest.replica import Replica
from backtrail.store.database import Database
from backtrail.sync.entries import Entries, Kind


@dataclass(frozen=True, slots=True)
class _Item:
    replica: str
    key: str
    value: Any
    visit: str


class _Base(NamedTuple):
    """An item as it was when this device last agreed with the entries."""

    digest: str  # of the value here; empty if this device has dropped the item for itself
    versions: frozenset[str]


class Items:
    """Keeps the items of each `Replica` in step with the shared entries."""

    def __init__(self, settings: Database, entries: Entries, replicas: Sequence[Replica]) -> None:
        self._settings = settings
        self._entries = entries
        self._replicas = replicas

    def edited(self) -> list[list[str]]:
        """The replica and key of each item that differs here from what was last agreed."""
        return [[each.name, key] for each in self._replicas for key in self._edits(each)]

    def record_edits(self) -> None:
        """Turn this device's edits into entries."""
        for replica in self._replicas:
            self._record(replica)

    def ignore_edits(self, but: Sequence[list[str]]) -> None:
        """Keep the current edits from being sent, except those that `edited` listed earlier."""
        for replica in self._replicas:
            with self._settings.transaction():
                bases = self._bases(replica)
                for key, value in self._edits(replica).items():
                    if key in bases and [replica.name, key] not in but:
                        self._set_base(replica, key, value, bases[key].versions)

    def merge(self, forgotten_among: Callable[[set[str]], set[str]]) -> None:
        """Merge other devices' edits with this one's, and remove the items of forgotten visits."""
        self.record_edits()
        items = self._entries.of(Kind.ITEM, _Item)
        forgotten = forgotten_among({item.visit for item in items.values()})
        self._entries.remove(key for key, item in items.items() if item.visit in forgotten)
        for replica in self._replicas:
            with replica.holding_edits():
                self._record(replica)
                changes = self._remote_changes(replica)
                if changes:
                    replica.update({key: value for key, (value, _) in changes.items()})
            if changes:
                replica.finish(changes.keys())
                with self._settings.transaction():
                    for key, (value, versions) in changes.items():
                        self._set_base(replica, key, value, versions)
                self._record(replica)  # what it would not take

    def _record(self, replica: Replica) -> None:
        """Turn one replica's edits into entries, which replace the versions that it knew."""
        with self._settings.transaction():
            bases = self._bases(replica)
            for key, value in self._edits(replica).items():
                self._entries.remove(bases[key].versions if key in bases else ())
                versions = [] if value is None else [self._add(replica, key, value)]
                self._set_base(replica, key, value, versions)

    def _edits(self, replica: Replica) -> dict[str, Any]:
        """The items that differ from their bases, by key. A deleted one is None."""
        items, bases = replica.items(), self._bases(replica)
        return {
            key: items.get(key)
            for key in items.keys() | bases.keys()
            if _digest(items.get(key)) != (bases[key].digest if key in bases else "")
        }

    def _remote_changes(self, replica: Replica) -> dict[str, tuple[Any, Collection[str]]]:
        """The value and versions of each item whose versions have changed."""
        found: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        for version, item in self._entries.of(Kind.ITEM, _Item).items():
            if item.replica == replica.name:
                found[item.key][version] = item.value
        bases, changes = self._bases(replica), {}
        for key in sorted(found.keys() | bases.keys()):
            if key not in bases or bases[key].versions != found[key].keys():
                changes[key] = self._merged(replica, key, found[key])
        return changes

    def _merged(
        self, replica: Replica, key: str, versions: dict[str, Any]
    ) -> tuple[Any, Collection[str]]:
        """One value for an item's versions. If they conflict, a merged version replaces them."""
        distinct = {_digest(value): value for value in versions.values()}
        values = [distinct[digest] for digest in sorted(distinct)]
        if len(values) < 2:
            return next(iter(values), None), versions
        value = replica.merge(key, values)
        with self._settings.transaction():
            self._entries.remove(versions)
            return value, [self._add(replica, key, value)]

    def _add(self, replica: Replica, key: str, value: object) -> str:
        return self._entries.add(Kind.ITEM, _Item(replica.name, key, value, replica.visit_of(key)))

    def _bases(self, replica: Replica) -> dict[str, _Base]:
        sql = "SELECT key, digest, versions FROM sync_bases WHERE replica = ?"
        rows = self._settings.rows(sql, [replica.name])
        return {key: _Base(digest, frozenset(versions.split())) for key, digest, versions in rows}

    def _set_base(
        self, replica: Replica, key: str, value: object, versions: Collection[str]
    ) -> None:
        item = [replica.name, key]
        self._settings.execute("DELETE FROM sync_bases WHERE replica = ? AND key = ?", item)
        if versions:
            sql = "INSERT INTO sync_bases VALUES (?, ?, ?, ?)"
            self._settings.execute(sql, [*item, _digest(value), " ".join(versions)])


def _digest(value: object) -> str:
    text = json.dumps(value, sort_keys=True)
    return "" if value is None else hashlib.sha256(text.encode()).hexdigest()[:32]
