"""Builds the digest: the latest copy of a bookmark's part on each page, and what is new in it."""

from bisect import bisect_left
from contextlib import suppress
from itertools import groupby
from typing import TYPE_CHECKING

from backtrail.bookmarks.interface import Bookmark, DigestEntry, FollowedPage, Part
from backtrail.bookmarks.store import BookmarkStore
from backtrail.errors import BacktrailError
from backtrail.page.urls import page_key
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit

if TYPE_CHECKING:
    from backtrail.bookmarks.finder import Finder

# It names no address, which would have to be forgotten with that page.
REDIRECTED_AWAY = "The address now leads to another page, which does not have this part."
PART_MISSING = "The latest copy of the page does not have this part."

_SEARCHED_FOR_CHANGES = 2000  # visits: over a day of the most frequent refreshing
_TRIED_ONE_BY_ONE = 8  # visits, in looking back for the part


class Digest:
    """Reads a bookmark's part from the visits to a followed page, for the digest and the feed."""

    def __init__(self, archive: Archive, store: BookmarkStore, finder: "Finder") -> None:
        self._catalog = archive.catalog
        self._versions = archive.versions
        self._store = store
        self._finder = finder

    def entry(self, bookmark: Bookmark, site: FollowedPage) -> DigestEntry:
        visits = self.latest_visits(site, 2)
        if not visits:
            return DigestEntry(site.url, None, site.problem)
        own = [each for each in visits if site.is_at(each.url)]
        is_redirected_away = bool(own) and self.is_redirected_away(bookmark, site, visits[-1])
        *earlier, latest = own if is_redirected_away else visits
        try:
            part = self._finder.part(bookmark, latest)
        except BacktrailError as error:
            return DigestEntry(site.url, None, str(error))
        problem = site.problem if site.tried and site.tried > latest.time else ""
        problem = problem or (REDIRECTED_AWAY if is_redirected_away else "")
        if part.found:
            return DigestEntry(
                site.url, part, problem, *self._changes_since_seen(bookmark, site, part, earlier)
            )
        if last_good := self.last_found(bookmark, site):
            news = self._changes_since_seen(bookmark, site, last_good, [])
            return DigestEntry(site.url, last_good, problem or PART_MISSING, *news, lacking=latest)
        return DigestEntry(site.url, part, problem)

    def last_found(self, bookmark: Bookmark, site: FollowedPage) -> Part | None:
        """The part in the latest visit that has it. A long gap is crossed in doubling steps."""
        if latest := self._found(bookmark, self.latest_visits(site, 1)[-1:]):
            return latest
        visits = self.latest_visits(site, -1)[::-1]

        def found_at(age: int) -> Part | None:
            return self._found(bookmark, [visits[age]])

        lacking = 0
        while lacking + 1 < len(visits):
            age = min(lacking + 1 if lacking < _TRIED_ONE_BY_ONE else 2 * lacking, len(visits) - 1)
            if found_at(age):
                ages = range(lacking + 1, age + 1)
                return found_at(ages[bisect_left(ages, True, key=lambda n: bool(found_at(n)))])
            lacking = age
        return None

    def needs_browser(self, bookmark: Bookmark, site: FollowedPage | None = None) -> bool:
        """Whether scripts drew the part when last found on `site`, or else in any example."""
        if site and (part := self.last_found(bookmark, site)):
            return part.is_drawn
        learned = (self._finder.features_of(e) for e in bookmark.examples if not e.is_mistake)
        return any(features and features.is_drawn for features in learned)

    def is_redirected_away(self, bookmark: Bookmark, site: FollowedPage, visit: Visit) -> bool:
        """Whether a redirect led to a new page without the part, such as a maintenance notice."""
        is_elsewhere = bookmark.has_example and not site.is_at(visit.url)
        return is_elsewhere and not self._found(bookmark, [visit])

    def latest_visits(self, site: FollowedPage, number: int) -> list[Visit]:
        """The latest `number` visits (-1 for all) to each of a site's addresses, oldest first."""
        latest = filter(None, map(self._catalog.nearest_visit, {site.url, site.reached}))
        visits = {each for visit in latest for each in self._catalog.visits_of(visit.url, number)}
        return sorted(visits, key=lambda visit: (visit.time, visit.id))

    def latest_changes(self, bookmark: Bookmark, site: FollowedPage, number: int) -> list[Part]:
        """The part in each recent visit that brought a new text, and in the last visit."""
        visits = self.latest_visits(site, _SEARCHED_FOR_CHANGES)
        chosen = set(visits[-1:])
        for page in {visit.page for visit in visits}:
            own = (visit for visit in visits if visit.page == page)
            runs = groupby(own, lambda visit: self._versions.version_of(visit.id) or visit.id)
            chosen.update([next(run) for _, run in runs][-number:])
        found = (self._found(bookmark, [visit]) for visit in visits if visit in chosen)
        return list(filter(None, found)) or list(filter(None, [self.last_found(bookmark, site)]))

    def _changes_since_seen(
        self, bookmark: Bookmark, site: FollowedPage, part: Part, earlier: list[Visit]
    ) -> tuple[frozenset[str], bool]:
        """A part's new links, and whether its text changed, since the visit shown before."""
        self._store.note_seen(bookmark, site, part.visit.id)
        seen = site.seen_before if site.seen == part.visit.id else site.seen
        before = self._found(bookmark, self._catalog.visits([seen]) or earlier[-1:])
        if before is None:
            return frozenset(), False
        known = set(map(page_key, before.links))
        new_links = frozenset(link for link in part.links if page_key(link) not in known)
        return new_links, part.text != before.text

    def _found(self, bookmark: Bookmark, visits: list[Visit]) -> Part | None:
        """The part in the first of these visits that can be read and has it."""
        for visit in visits:
            with suppress(BacktrailError):
                if (part := self._finder.part(bookmark, visit)).found:
                    return part
        return None
