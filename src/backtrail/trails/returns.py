"""Finds the visits that only returned to a page, by Back, Forward or a reload.

This is worked out when a trail is shown, so it does not depend on the order in which visits came.
"""

from collections.abc import Iterable
from functools import cache

from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.trails.interface import SESSION_GAP
from backtrail.trails.steps import Steps
from backtrail.trails.tabs import TAB_LIFE, Tabs

_MAX_RETURNS = 50  # to one visit; after so many, a page that reloads itself begins anew


class Returns:
    """Tells returns from first visits. It caches what it reads, so make one for each request."""

    def __init__(self, archive: Archive, steps: Steps, expected: Iterable[Visit] = ()) -> None:
        self._archive = archive
        self._steps = steps
        self._tabs = Tabs(archive, expected)
        self._previous = cache(self._returned_to)

    def original(self, visit: Visit) -> Visit:
        """The first visit in this one's chain of returns, which may be this one."""
        for _ in range(_MAX_RETURNS):
            if (earlier := self._previous(visit)) is None:
                break
            visit = earlier
        return visit

    def returns_to(self, visit: Visit) -> list[Visit]:
        between = self._archive.referrers.between
        later = between(visit.time, visit.time + TAB_LIFE, _MAX_RETURNS, visit.page)
        return [each for each in later if self.original(each) == visit]

    def source_of(self, visit: Visit) -> Visit | None:
        source_id = self._steps.sources([visit.id]).get(visit.id)
        return self._archive.catalog.visit(source_id) if source_id else None

    def _returned_to(self, visit: Visit) -> Visit | None:
        """The earlier visit that this one showed again, if any.

        Unless the browser says, it is a return if the page came again by no link, or by the same.
        """
        transition = self._tabs.navigation(visit).transition
        if (known := self._tabs.returned_to(visit)) or transition == "typed":
            return known
        for earlier in self._archive.referrers.same_page(visit, SESSION_GAP, 1):
            source, earlier_source = self.source_of(visit), self.source_of(earlier)
            if source is None:
                return earlier if transition == "other" else None
            if earlier_source and earlier_source.page == source.page:
                return earlier
        return None
