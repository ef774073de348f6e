"""Joins followed links into trails, and lays a trail out as the path taken."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from backtrail.store.entries import Visit
from backtrail.trails.model import PAUSE, TrailVisit

_MAX_NESTING = 4


@dataclass(slots=True)
class PathNode:
    """A stop on a path, with the side paths that leave it before the path goes on."""

    stop: TrailVisit
    side_paths: list[list["PathNode"]] = field(default_factory=list)


def trails_among(visits: Sequence[Visit], links: Mapping[str, str]) -> list[list[Visit]]:
    """The one that ended last comes first. `visits` are oldest first."""
    neighbours: dict[str, list[str]] = {visit.id: [] for visit in visits}
    for first, second in (*links.items(), *_returns(visits)):
        if first in neighbours and second in neighbours:
            neighbours[first].append(second)
            neighbours[second].append(first)
    group_of: dict[str, str] = {}
    groups = defaultdict(list)
    for visit in _sources_first(visits, links):
        pending = [visit.id]
        while pending:
            if (each := pending.pop()) not in group_of:
                group_of[each] = visit.id
                pending += neighbours[each]
        groups[group_of[visit.id]].append(visit)
    trails = [trail for group in groups.values() for trail in _split(group) if len(trail) > 1]
    return sorted(trails, key=lambda trail: (trail[-1].time, trail[-1].id), reverse=True)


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


def _returns(visits: Sequence[Visit]) -> Iterator[tuple[str, str]]:
    """Going back to a page, or reloading it, makes a new visit but not a new trail."""
    latest: dict[str, Visit] = {}
    for visit in visits:
        if (earlier := latest.get(visit.page)) and visit.time - earlier.time <= PAUSE:
            yield visit.id, earlier.id
        latest[visit.page] = visit


def _sources_first(visits: Sequence[Visit], links: Mapping[str, str]) -> list[Visit]:
    """Many archives keep whole seconds, so a page and the next can have the same time."""
    times = {visit.id: visit.time for visit in visits}

    def rank(visit: Visit) -> int:
        chain = {visit.id}
        source = links.get(visit.id, "")
        while times.get(source) == visit.time and source not in chain and len(chain) < 100:
            chain.add(source)
            source = links.get(source, "")
        return len(chain)

    return sorted(visits, key=lambda visit: (visit.time, rank(visit)))


def _split(visits: list[Visit]) -> list[list[Visit]]:
    trails = [visits[:1]]
    for earlier, visit in pairwise(visits):
        if visit.time - earlier.time > PAUSE:
            trails.append([])
        trails[-1].append(visit)
    return trails
