"""What the extension or a browser's history says of how a visit began, and in which tab."""

from collections.abc import Iterable
from datetime import timedelta

from pydantic import ValidationError

from backtrail.errors import BacktrailError
from backtrail.ingest.events import Navigation, read_navigation
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source

TAB_LIFE = timedelta(days=7)  # how long a page may stay open before a link in it is followed

_UNKNOWN = Navigation(tab="", opener="")
_VISITS_SEARCHED = 200  # in all tabs, for the last one in a certain tab
_COPIES_SEARCHED = 5


class Tabs:
    """Reads navigation events. It caches them, so make one for each batch or request."""

    def __init__(self, archive: Archive, expected: Iterable[Visit] = ()) -> None:
        """Read the history lines of the `expected` visits ahead, all at once."""
        self._archive = archive
        self._lines = archive.event_bodies([v.id for v in expected if v.source is Source.HISTORY])
        self._navigations: dict[str, Navigation] = {}

    def navigation(self, visit: Visit) -> Navigation:
        if visit.id not in self._navigations:
            self._navigations[visit.id] = self._read(visit)
        return self._navigations[visit.id]

    def page_before(self, visit: Visit) -> Visit | None:
        """The previous visit in this one's tab or, in a new tab, the opener's latest visit."""
        own = self.navigation(visit)
        if not own.tab:
            return None
        earlier = self._archive.referrers.between(
            visit.time, visit.time - TAB_LIFE, _VISITS_SEARCHED
        )
        for tab in filter(None, (own.tab, own.opener)):
            if found := next((each for each in earlier if self.navigation(each).tab == tab), None):
                return found
        return None

    def returned_to(self, visit: Visit) -> Visit | None:
        """The earlier visit that Back, Forward or a reload showed again."""
        own = self.navigation(visit)
        if own.transition not in ("back_forward", "reload"):
            return None
        limit = _COPIES_SEARCHED if own.tab else 1
        earlier = self._archive.referrers.same_page(visit, TAB_LIFE, limit)
        in_tab = [each for each in earlier if self.navigation(each).tab == own.tab]
        return next(iter(in_tab or earlier), None)

    def _read(self, visit: Visit) -> Navigation:
        try:
            if visit.source is not Source.HISTORY:
                return read_navigation(self._archive, visit.id) or _UNKNOWN
            line = self._lines.get(visit.id) or self._archive.read(visit.id).body
            return Navigation.model_validate_json(line)
        except (ValidationError, BacktrailError):  # from an imported file, damaged or forgotten
            return _UNKNOWN
