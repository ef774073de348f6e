"""Bookmarks as sync sees them. A feed's address and the schedule stay with their device."""

import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import msgspec

from backtrail.bookmarks.interface import Bookmark, Example
from backtrail.bookmarks.method.example_features import ExampleFeatures
from backtrail.bookmarks.store import BookmarkStore
from backtrail.core import Core
from backtrail.ingest.replica import Replica
from backtrail.page.urls import page_key


class BookmarkReplica(Replica):
    """Presents bookmarks to sync as items, keyed by their bookmark's name.

    Each value has the name too, so that an edit can outlast the bookmark's deletion.
    """

    name = "bookmarks"

    def __init__(self, core: Core) -> None:
        self._core = core
        self._store = BookmarkStore(core.settings)

    def items(self) -> dict[str, Any]:
        with self._store.transaction():
            return {
                key: value
                for each in self._store.all()
                for key, value in self._items_of(each).items()
            }

    def update(self, changes: Mapping[str, Any]) -> None:
        wanted: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        for key, value in (self.items() | dict(changes)).items():
            if value is not None:
                wanted[json.loads(key)[0]][key] = value
        with self._store.transaction():
            known = {each.name.casefold(): each for each in self._store.all()}
            for folded in known.keys() - wanted.keys():
                self._rename_or_delete(
                    known[folded], {k: v for k, v in wanted.items() if k not in known}
                )
            for folded in {json.loads(key)[0] for key in changes} & wanted.keys():
                self._create_or_update(wanted[folded])

    def visit_of(self, key: str) -> str:
        _, kind, *rest = json.loads(key)
        return str(rest[0]) if kind == "example" else ""

    def holding_edits(self) -> AbstractContextManager[object]:
        return self._store.transaction()

    def _items_of(self, bookmark: Bookmark) -> dict[str, Any]:
        items: dict[str, Any] = {_key(bookmark, "name"): {}}
        items |= {_page_key(bookmark, site.url): {"url": site.url} for site in bookmark.sites}
        for each in bookmark.examples:
            example, features = replace(each, id=0), self._store.features(each)
            plain = msgspec.json.decode(
                msgspec.json.encode({"example": example, "features": features})
            )
            items[_example_key(bookmark, each)] = plain
        return {key: value | {"name": bookmark.name} for key, value in items.items()}

    def _rename_or_delete(self, bookmark: Bookmark, new: Mapping[str, dict[str, Any]]) -> None:
        """Delete a bookmark, or rename it if a new one has the same items.

        Renaming keeps its feed and schedule.
        """
        parts = _parts(self._items_of(bookmark))
        taken = {each.name.casefold() for each in self._store.all()}
        for folded, items in new.items():
            if folded not in taken and _parts(items) == parts:
                self._store.rename(bookmark, next(iter(items.values()))["name"])
                return
        self._store.delete(bookmark)

    def _create_or_update(self, items: Mapping[str, Any]) -> None:
        name = min(value["name"] for value in items.values())
        self._store.rename(self._store.named_or_new(name), name)
        bookmark = self._store.named(name)
        held = self._items_of(bookmark)
        for example in bookmark.examples:
            if (key := _example_key(bookmark, example)) not in items or _differs(
                items[key], held[key]
            ):
                self._store.remove_example(example)
        for site in bookmark.sites:
            if _page_key(bookmark, site.url) not in items:
                self._store.unfollow(bookmark, site)
        for key, value in items.items():
            if "example" in value and (key not in held or _differs(value, held[key])):
                example = msgspec.convert(value["example"], Example)
                features = msgspec.convert(value["features"], ExampleFeatures)
                self._store.add_example(bookmark, example, features)
            elif "url" in value and key not in held:
                self._store.follow(bookmark, value["url"], value["url"])


def _key(bookmark: Bookmark, *part: object) -> str:
    return json.dumps([bookmark.name.casefold(), *part])


def _page_key(bookmark: Bookmark, url: str) -> str:
    return _key(bookmark, "page", page_key(url))


def _example_key(bookmark: Bookmark, example: Example) -> str:
    return _key(bookmark, "example", example.visit, example.selector)


def _parts(items: Mapping[str, Any]) -> set[str]:
    return {json.dumps(json.loads(key)[1:]) for key in items}


def _differs(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    return bool(one["example"] != other["example"])
