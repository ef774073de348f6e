"""Syncs stars. The star, each tag, the note and each highlight are separate items."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import astuple
from datetime import UTC, datetime
from difflib import SequenceMatcher
from typing import Any

from backtrail.core import Core
from backtrail.ingest.annotations import Annotation, Highlight, Star
from backtrail.ingest.replica import Replica
from backtrail.page.quotes import TextQuote
from backtrail.stars.service import Stars


class StarReplica(Replica):
    """Syncs stars. Each value names its visit, so an edit can outlast the star's removal."""

    name = "stars"

    def __init__(self, core: Core) -> None:
        self._core = core
        self._stars = core.get(Stars)

    def items(self) -> dict[str, Any]:
        return {
            key: value for star in self._stars.store.all() for key, value in _items_of(star).items()
        }

    def update(self, changes: Mapping[str, Any]) -> None:
        by_visit: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        for key, value in changes.items():
            by_visit[self.visit_of(key)][key] = value
        store = self._stars.store
        with self._core.settings.transaction():
            for visit_id, changed in by_visit.items():
                known = next(map(_items_of, store.of_visits([visit_id])), {})
                if items := {key: value for key, value in (known | changed).items() if value}:
                    store.put(_star_from(visit_id, items))
                else:
                    store.remove([visit_id])

    def merge(self, key: str, values: Sequence[Any]) -> Any:
        texts = [value["text"] for value in values]
        is_prose = json.loads(key)[1] in ("note", "highlight")
        return values[0] | {"text": merge_lines(texts) if is_prose else min(texts)}

    def visit_of(self, key: str) -> str:
        return str(json.loads(key)[0])

    def holding_edits(self) -> AbstractContextManager[object]:
        return self._core.archive.write_lock

    def finish(self, keys: Collection[str]) -> None:
        for visit_id in set(map(self.visit_of, keys)):
            self._stars.reindex(visit_id)


def merge_lines(texts: Sequence[str]) -> str:
    """Merge texts line by line, keeping every line, and shared ones only once."""
    first, *others = (text for text in texts if not any(text in other != text for other in texts))
    lines = first.split("\n")
    for text in others:
        theirs, known, merged = text.split("\n"), set(lines), []
        for kind, start, end, their_start, their_end in SequenceMatcher(
            None, lines, theirs
        ).get_opcodes():
            new = [
                line
                for line in theirs[their_start:their_end]
                if kind != "equal" and not (line and line in known)
            ]
            merged += [*lines[start:end], *(new if any(new) else ())]
        lines = merged
    return "\n".join(lines)


def _items_of(star: Star) -> dict[str, Any]:
    annotation = star.annotation
    texts: dict[tuple[str, ...], str] = {("star",): star.starred.isoformat()}
    texts |= {("tag", tag.casefold()): tag for tag in annotation.tags}
    texts |= {("note",): annotation.note} if annotation.note else {}
    texts |= {
        ("highlight", *astuple(each.selector)): each.comment for each in annotation.highlights
    }
    visit = {"url": star.url, "visited": star.visited.isoformat()}
    return {
        json.dumps([star.visit_id, *part]): visit | {"text": text} for part, text in texts.items()
    }


def _star_from(visit_id: str, items: Mapping[str, Any]) -> Star:
    parts = defaultdict(list)
    for key, value in items.items():
        _, kind, *name = json.loads(key)
        parts[kind].append((name, value["text"]))
    annotation = Annotation(
        tuple(text for _, text in parts["tag"]),
        "".join(text for _, text in parts["note"]),
        tuple(Highlight(TextQuote(*name), text) for name, text in parts["highlight"]),
    )
    now, visit = datetime.now(UTC), next(iter(items.values()))
    starred = next((datetime.fromisoformat(text) for _, text in parts["star"]), now)
    return Star(
        visit_id, visit["url"], datetime.fromisoformat(visit["visited"]), starred, now, annotation
    )
