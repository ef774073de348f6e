"""Finds the visit that a tab began, and weighs visits and blocks by their reading time."""

from bisect import bisect
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from backtrail.ingest.events import Attention, read_attention
from backtrail.page.model import Block, Rendition
from backtrail.page.urls import page_key, resource_key
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source, make_id
from backtrail.store.sql import SECOND, to_micros

# The proxy stamps a request a little after the browser does.
_EARLIEST, _LATEST = -2 * SECOND, 10 * SECOND
_SNAPSHOT_DELAY = timedelta(seconds=15)
_SILENCE = timedelta(minutes=2)  # the extension calls twice a minute

# A visit's weight by its seconds of reading: never looked at, dismissed, looked at, read, studied.
_READING_STEPS = (0.5, 3, 20, 120)
_VISIT_WEIGHTS = (0.75, 0.85, 1.0, 1.15, 1.25)
_POPUP_SECONDS = 10  # spent on a pop-up before it counts as looked at
# A block's weight by its seconds in view: never, scrolled past, read.
_VIEWING_STEPS = (0.01, 3)
_BLOCK_WEIGHTS = (0.8, 1.0, 1.2)


def view_id(url: str, time: datetime) -> str:
    """The id of the visit that a tab began at this time, unless the proxy recorded it first."""
    return make_id("view", resource_key(url), to_micros(time))


class Snapshots:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._events = archive.events
        self._last_contact = datetime.min.replace(tzinfo=UTC)

    def note_contact(self) -> None:
        """Note that an extension has just called."""
        self._last_contact = datetime.now(UTC)

    @property
    def is_in_touch(self) -> bool:
        return datetime.now(UTC) - self._last_contact < _SILENCE

    def is_awaited(self, visit: Visit) -> bool:
        """Whether an extension may be about to send a snapshot of it."""
        is_young = abs(datetime.now(UTC) - visit.time) < _SNAPSHOT_DELAY
        return is_young and visit.source is Source.BROWSED and self.is_in_touch

    def visit_at(self, url: str, time: datetime) -> Visit | None:
        """The visit that a tab began at this time, or else the proxy's that no tab has claimed."""
        near = self._events.browsed_near(page_key(url), time, _EARLIEST, _LATEST)
        claims = [(visit, self._claims(visit)) for visit in near]
        claimed = (visit for visit, times in claims if time in times)
        return next(claimed, None) or next((visit for visit, times in claims if not times), None)

    def join(self, visit: Visit) -> None:
        """Make one visit of the extension's record and the proxy's, which was delivered after it.

        Only the catalog changes, so a rebuild does this again.
        """
        near = self._events.browsed_near
        snapshots = near(visit.page, visit.time, -_LATEST, -_EARLIEST, "snapshot")
        documents = near(visit.page, visit.time, -_LATEST, -_EARLIEST, "")
        for own in [*snapshots, *filter(self._is_extensions, documents)]:
            responses = near(visit.page, own.time, _EARLIEST, _LATEST, "")
            proxied = (r for r in responses if not (self._is_extensions(r) or self._claims(r)))
            if response := next(proxied, None):
                self._merge(own.id, response.id)

    def is_seen(self, visit_id: str) -> bool:
        return bool(self._archive.catalog.events(visit_id, "snapshot"))

    def visits_to_reindex(self, version: str) -> list[str]:
        """The visits to read again when a seen version has lost one that it may have come from."""
        versions, having = self._archive.versions, self._events.visits_with
        rendition = versions.renditions.get(version)
        if rendition is None or rendition.kind != "seen":
            return []
        latest = having(version, "snapshot")[:1] + having(version, "screenshot")[:1]
        return latest or versions.visits_of(version, limit=1)

    def drop_thumbnails(self, pages: Collection[str]) -> list[str]:
        """Drop thumbnails that may be a forgotten visit's. Returns the visits to read again."""
        visit_ids = []
        for version in self._archive.versions.of_pages(pages):
            if found := self.visits_to_reindex(version):
                self._archive.versions.renditions.remove_thumbnail(version)
                visit_ids += found
        return visit_ids

    def weight(self, visit_id: str) -> float | None:
        """A visit's weight in search, by its reading time. None if the extension did not see it."""
        events, catalog = self._readings([visit_id]), self._archive.catalog
        # One that was left at once has no snapshot, and the fetcher's snapshots had no reader.
        is_watched = self.is_seen(visit_id) or catalog.events(visit_id, "navigation")
        visit = catalog.visit(visit_id) if is_watched else None
        if not (events or (visit and visit.source is not Source.FETCHED)):
            return None
        attention = read_attention(self._archive, events)
        seconds = (attention.seconds or 0) - _POPUP_SECONDS * attention.is_popup
        return _VISIT_WEIGHTS[bisect(_READING_STEPS, seconds)]

    def attended(self, rendition: Rendition, visit_ids: Sequence[str]) -> Rendition:
        """The rendition with each block weighted by how long these visits had it in view."""
        attention = read_attention(self._archive, self._readings(visit_ids))
        return replace(rendition, blocks=tuple(_weighted(b, attention) for b in rendition.blocks))

    def _claims(self, visit: Visit) -> list[datetime]:
        """The times at which tabs reported beginning this visit."""
        return [event.time for event in self._archive.catalog.events(visit.id, "navigation")]

    def _is_extensions(self, visit: Visit) -> bool:
        return visit.id == view_id(visit.url, visit.time)

    def _readings(self, visit_ids: Sequence[str]) -> list[str]:
        events = self._archive.catalog.events
        return [event.id for visit_id in visit_ids for event in events(visit_id, "reading")]

    def _merge(self, old: str, new: str) -> None:
        with self._archive.transaction():
            reached = self._events.move(old, new)
            version = self._archive.versions.version_of(old)
            self._archive.records.demote([old])
            self._archive.versions.prune([version] if version else [])
            self._archive.tasks.add("words", [new, *reached])


def _weighted(block: Block, attention: Attention) -> Block:
    seconds = max(map(attention.on, block.text.split("\n")))
    return replace(block, attention=_BLOCK_WEIGHTS[bisect(_VIEWING_STEPS, seconds)])
