"""Joins followed links into trails, and lays a trail out as the path taken."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from backtrail.trails.method.queries import is_same_topic
from backtrail.trails.model import PAUSE, TrailVisit

_MAX_NESTING = 4
_SIBLINGS = 20  # the latest trails, among which a search looks for its own
_LONGEST_CHAIN = 100


@dataclass(slots=True)
class PathNode:
    """A stop on a path, with the side paths that leave it before the path goes on."""

    stop: TrailVisit
    side_paths: list[list["PathNode"]] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class _Growing:
    """A trail while its visits are being gathered."""

    origin: str  # the page where it began, or where the trail began that it branched off
    end: datetime
    stops: list[TrailVisit] = field(default_factory=list)

    def is_about(self, query: str) -> bool:
        return any(is_same_topic(query, stop.query or stop.title) for stop in self.stops)


def trails_among(
    stops: Sequence[TrailVisit], originals: Mapping[str, str]
) -> list[list[TrailVisit]]:
    """The one that ended last comes first.

    `originals` gives, for each return to a page, the visit that it returned to. A return is no new
    stop: what was followed from it was followed from there.
    """
    trails: list[_Growing] = []
    # By the id of a visit or of its original: the trail that goes on from it, and its stop.
    places: dict[str, tuple[_Growing, str]] = {}
    for stop in _sources_first(stops):
        visit = stop.visit
        original = originals.get(visit.id, visit.id)
        if (place := places.get(original)) and visit.time - place[0].end <= PAUSE:
            places[visit.id], place[0].end = place, visit.time
            continue
        before, source = places.get(stop.link.source, (None, stop.link.source))
        if (trail := before and _continued(before, stop, trails)) is None:
            trails.append(trail := _Growing(before.origin if before else visit.page, visit.time))
            if before and not stop.query:  # after a pause, further links from there join this one
                places[stop.link.source] = trail, source
        trail.stops.append(stop.from_source(source))
        trail.end = visit.time
        places[visit.id] = places[original] = trail, visit.id
    found = [trail.stops for trail in trails if len(trail.stops) > 1]
    return sorted(found, key=lambda each: (each[-1].visit.time, each[-1].visit.id), reverse=True)


def _continued(before: _Growing, stop: TrailVisit, trails: list[_Growing]) -> _Growing | None:
    """A search for something else begins a new trail, and one for the same rejoins its own."""

    def is_open(trail: _Growing) -> bool:
        return stop.visit.time - trail.end <= PAUSE

    is_start_page = len(before.stops) == 1 and not before.stops[0].query
    if not stop.query or is_start_page:
        return before if is_open(before) else None
    siblings = (each for each in reversed(trails[-_SIBLINGS:]) if each.origin == before.origin)
    return next((t for t in (before, *siblings) if is_open(t) and t.is_about(stop.query)), None)


def path_of(stops: Sequence[TrailVisit]) -> list[PathNode]:
    """From each page the last link followed carries the path on; the others are side paths."""
    ids = {stop.visit.id for stop in stops}
    last_child = {stop.link.source: stop.visit.id for stop in stops if stop.link.source in ids}
    main: list[PathNode] = []
    placed: dict[str, tuple[PathNode, list[PathNode], int]] = {}
    for stop in stops:
        turn, path, nesting = PathNode(stop), main, 0
        if stop.link.source in placed:
            parent, path, nesting = placed[stop.link.source]
            if last_child[stop.link.source] != stop.visit.id and nesting < _MAX_NESTING:
                path, nesting = [], nesting + 1
                parent.side_paths.append(path)
        path.append(turn)
        placed[stop.visit.id] = turn, path, nesting
    return main


def _sources_first(stops: Sequence[TrailVisit]) -> list[TrailVisit]:
    """Many archives keep whole seconds, so a page and the next can have the same time."""
    by_id = {stop.visit.id: stop for stop in stops}

    def rank(stop: TrailVisit) -> int:
        chain, time = {stop.visit.id}, stop.visit.time
        while (source := by_id.get(stop.link.source)) and len(chain) < _LONGEST_CHAIN:
            if source.visit.time != time or source.visit.id in chain:
                break
            chain.add(source.visit.id)
            stop = source
        return len(chain)

    return sorted(stops, key=lambda stop: (stop.visit.time, rank(stop)))
