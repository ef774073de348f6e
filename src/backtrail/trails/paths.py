"""Joins followed links into trails, and lays a trail out as the path taken."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from backtrail.trails.interface import SESSION_GAP, TrailEntry
from backtrail.trails.method.queries import topic_terms

_MAX_NESTING = 4
_SIBLINGS = 20  # the latest trails, among which a search looks for its own
_LONGEST_CHAIN = 100


@dataclass(slots=True)
class PathNode:
    """An entry on a path, with the side paths that leave it before the path goes on."""

    entry: TrailEntry
    side_paths: list[list["PathNode"]] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class _TrailBuilder:
    """A trail while its visits are being added."""

    origin: str  # the page where it began, or where the trail began that it branched off
    end: datetime
    entries: list[TrailEntry] = field(default_factory=list)
    _terms: set[str] = field(default_factory=set)  # of the first `_read` entries
    _read: int = 0

    def is_about(self, query: str) -> bool:
        """Whether a query shares a word with the trail's queries or titles."""
        for entry in self.entries[self._read :]:
            self._terms |= topic_terms(entry.query or entry.title)
        self._read = len(self.entries)
        return not self._terms.isdisjoint(topic_terms(query))


def group_into_trails(
    entries: Sequence[TrailEntry], originals: Mapping[str, str]
) -> list[list[TrailEntry]]:
    """Group entries into trails. The trail that ended last comes first.

    `originals` gives, for each return to a page, the visit that it returned to. A return is no new
    entry: what was followed from it was followed from there.
    """
    trails: list[_TrailBuilder] = []
    # By the id of a visit or of its original: the trail that goes on from it, and its entry.
    places: dict[str, tuple[_TrailBuilder, str]] = {}
    for entry in _sources_first(entries):
        visit = entry.visit
        original = originals.get(visit.id, visit.id)
        if (place := places.get(original)) and visit.time - place[0].end <= SESSION_GAP:
            places[visit.id], place[0].end = place, visit.time
            continue
        before, source = places.get(entry.link.source, (None, entry.link.source))
        if (trail := before and _continued(before, entry, trails)) is None:
            trails.append(
                trail := _TrailBuilder(before.origin if before else visit.page, visit.time)
            )
            if before and not entry.query:  # after a pause, further links from there join this one
                places[entry.link.source] = trail, source
        trail.entries.append(entry.from_source(source))
        trail.end = visit.time
        places[visit.id] = places[original] = trail, visit.id
    found = [trail.entries for trail in trails if len(trail.entries) > 1]
    return sorted(found, key=lambda each: (each[-1].visit.time, each[-1].visit.id), reverse=True)


def _continued(
    before: _TrailBuilder, entry: TrailEntry, trails: list[_TrailBuilder]
) -> _TrailBuilder | None:
    """The open trail that an entry goes on; None if it begins a new one.

    A search for something else begins a new trail, and one for the same rejoins its own.
    """

    def is_open(trail: _TrailBuilder) -> bool:
        return entry.visit.time - trail.end <= SESSION_GAP

    is_start_page = len(before.entries) == 1 and not before.entries[0].query
    if not entry.query or is_start_page:
        return before if is_open(before) else None
    siblings = (each for each in reversed(trails[-_SIBLINGS:]) if each.origin == before.origin)
    return next((t for t in (before, *siblings) if is_open(t) and t.is_about(entry.query)), None)


def path_of(entries: Sequence[TrailEntry]) -> list[PathNode]:
    """Lay entries out as a path. A page's last link continues it; the others branch off."""
    ids = {entry.visit.id for entry in entries}
    last_child = {
        entry.link.source: entry.visit.id for entry in entries if entry.link.source in ids
    }
    main: list[PathNode] = []
    placed: dict[str, tuple[PathNode, list[PathNode], int]] = {}
    for entry in entries:
        node, path, nesting = PathNode(entry), main, 0
        if entry.link.source in placed:
            parent, path, nesting = placed[entry.link.source]
            if last_child[entry.link.source] != entry.visit.id and nesting < _MAX_NESTING:
                path, nesting = [], nesting + 1
                parent.side_paths.append(path)
        path.append(node)
        placed[entry.visit.id] = node, path, nesting
    return main


def _sources_first(entries: Sequence[TrailEntry]) -> list[TrailEntry]:
    """Sort by time and, where two have the same second, with a link's source first."""
    by_id = {entry.visit.id: entry for entry in entries}

    def rank(entry: TrailEntry) -> int:
        chain, time = {entry.visit.id}, entry.visit.time
        while (source := by_id.get(entry.link.source)) and len(chain) < _LONGEST_CHAIN:
            if source.visit.time != time or source.visit.id in chain:
                break
            chain.add(source.visit.id)
            entry = source
        return len(chain)

    return sorted(entries, key=lambda entry: (entry.visit.time, rank(entry)))
