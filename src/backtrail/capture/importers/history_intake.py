"""Admits lines of history, leaving out the visits that the archive already knows."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from backtrail.capture.importers.history import is_undated
from backtrail.ingest.intake import Admission
from backtrail.ingest.privacy.policy import PART_OF_SKIPPED_PAGE
from backtrail.ingest.url_secrets import redact_url
from backtrail.page.urls import page_key
from backtrail.store.archive import Archive
from backtrail.store.exchange import Exchange, Headers, Source
from backtrail.store.sql import SECOND, to_micros

OWN_PAGE = "Backtrail's own page"
# The proxy and the browser's history give the same visit slightly different times.
SAME_VISIT = 60 * SECOND

Admit = Callable[[Exchange], Admission]

# Those with many visits are slow to look up, and those in an unfinished batch cannot be.
_PAGES_REMEMBERED = 4096


@dataclass(frozen=True, slots=True)
class _Times:
    """When one page was visited, in microseconds."""

    in_history: set[int]
    recorded: list[int]  # in order

    def has_recorded(self, time: int) -> bool:
        place = bisect_left(self.recorded, time - SAME_VISIT)
        return place < len(self.recorded) and self.recorded[place] <= time + SAME_VISIT


class HistoryIntake:
    """Filters the lines of one import. Page and time identify a visit, since titles change."""

    def __init__(self, archive: Archive, is_own: Callable[[str], bool]) -> None:
        self._archive = archive
        self._is_own = is_own
        self._times_of = lru_cache(_PAGES_REMEMBERED)(self._look_up)
        self._dropped: set[int] = set()  # hashes, since addresses can be long

    def admit(self, visit: Exchange, admit: Admit) -> Admission:
        admission = (
            Admission(dropped=OWN_PAGE) if self._is_own(visit.url) else self._admit(visit, admit)
        )
        if admission.dropped:
            self._dropped.add(hash(visit.url))
        return admission

    def _admit(self, visit: Exchange, admit: Admit) -> Admission:
        times, time = self._times_of(page_key(redact_url(visit.url))), to_micros(visit.time)
        if time in times.in_history:
            return Admission(was_known=True)
        if not visit.id:  # an export's visits were found to be distinct when they first came in
            is_listed = is_undated(visit) and (times.in_history or times.recorded)
            if is_listed or times.has_recorded(time):
                return Admission(was_known=True)
        # A page that was skipped or forgotten must not live on as the next one's referrer.
        unlinked = visit.with_head(request_headers=Headers())
        is_hidden = hash(visit.request_headers.get("referer")) in self._dropped
        admission = admit(unlinked if is_hidden else visit)
        if admission.dropped == PART_OF_SKIPPED_PAGE:
            admission = admit(unlinked)
        if not admission.dropped:
            times.in_history.add(time)
        return admission

    def _look_up(self, page: str) -> _Times:
        visits = self._archive.visit_lists.of_page(page)
        rows = [(to_micros(visit.time), visit.source) for visit in visits]
        return _Times(
            {time for time, source in rows if source == Source.HISTORY},
            sorted(time for time, source in rows if source in (Source.BROWSED, Source.IMPORTED)),
        )
