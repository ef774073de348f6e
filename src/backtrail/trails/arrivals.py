"""The candidates for a visit's source, and the events that tell how it was read."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from backtrail.page.urls import page_key, resource_key, root_of
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.trails.interface import SESSION_GAP
from backtrail.trails.tabs import TAB_LIFE, Tabs

_REDIRECT_TIME = timedelta(minutes=1)
_QUICK_RETURN = timedelta(seconds=10)
_MAX_RETURNS = 20
_MAX_REDIRECTS = 10
_CANDIDATES = 5


class Arrival(NamedTuple):
    """A visit, with what the catalog knows about how it was reached."""

    visit: Visit
    pages: tuple[str, ...]  # what a link to it may name: it, and the addresses that redirected
    candidates: tuple[Visit, ...]  # where it may have come from, likeliest first
    is_referred: bool  # whether it came from one of them even if none shows a link
    is_by_link: bool = False  # as far as the browser has said
    click: str = ""  # the ids of the extension's events
    readings: tuple[str, ...] = ()
    max_dwell: float | None = None  # seconds, for when there are no readings


class Arrivals:
    """Works out the arrivals of a batch of visits.

    One query for the whole batch shows which further look-ups can find anything.
    """

    def __init__(self, archive: Archive, visits: Sequence[Visit]) -> None:
        self._catalog = archive.catalog
        self._referrers = archive.referrers
        self._around = archive.referrers.surroundings([visit.id for visit in visits])
        self._tabs = Tabs(archive, visits)

    def of(self, visit: Visit) -> Arrival | None:
        """A visit's arrival; None if it cannot have come from an earlier page."""
        if not self._may_have_source(visit):
            return None
        around, transition = self._around[visit.id], self._tabs.navigation(visit).transition
        if transition == "typed" or self._tabs.returned_to(visit):
            return None
        hops = {around.key: around.referrer}
        if around.follows_redirect:
            hops |= self._redirects(visit, around.key)
        referrer = next(filter(None, hops.values()), "")
        click, left = self._click(visit) if around.has_events else ("", None)
        is_referred = bool(left or referrer)
        if left:
            candidates = [left]
        # The tab's last recorded page is not its last page, if that one was skipped.
        elif (before := self._tabs.page_before(visit)) and _may_be_named(before, referrer):
            candidates = [before]
            is_referred |= transition in ("form", "redirect")  # which leave no link to find
        elif referrer:
            candidates = self._referring(visit, referrer)
        else:  # a page may have told the browser to send no Referer
            candidates = self._recent(visit, "") if around.destination == "document" else []
        if not candidates:
            return None
        return Arrival(
            visit,
            pages=tuple(dict.fromkeys([visit.page, *map(page_key, hops)])),
            candidates=tuple(dict.fromkeys(candidates)),
            is_referred=is_referred,
            is_by_link=transition == "link",
            click=click,
            readings=self._readings(visit),
            max_dwell=self._max_dwell(visit, candidates[0], is_watched=bool(click)),
        )

    def affected_by(self, visit: Visit) -> list[str]:
        """The ids of the earlier visits whose reading time changes if this visit is a return."""
        if not (
            (around := self._around.get(visit.id)) and _is_in(TAB_LIFE, around.since_same_page)
        ):
            return []
        if original := self._tabs.returned_to(visit):
            originals = [original]
        elif not _is_in(SESSION_GAP, around.since_same_page) or not (
            originals := self._referrers.same_page(visit, SESSION_GAP, 1)
        ):
            return []
        just_left = self._referrers.between(visit.time, visit.time - _QUICK_RETURN, 1)
        return [each.id for each in (*originals, *just_left)]

    def followers(self, visit: Visit) -> list[str]:
        """The later visits whose Referer may mean this one."""
        names = {root_of(visit.url): SESSION_GAP, resource_key(visit.url): TAB_LIFE}
        return [
            follower
            for name, life in names.items()
            for follower in self._referrers.followers(visit, name, life)
        ]

    def _may_have_source(self, visit: Visit) -> bool:
        if (around := self._around.get(visit.id)) is None:  # forgotten just now
            return False
        is_told = around.referrer or around.has_events or around.follows_redirect
        return bool(is_told) or around.destination == "document"

    def _readings(self, visit: Visit) -> tuple[str, ...]:
        """The ids of the reading events of a visit, and of the returns to it."""
        around, stays = self._around[visit.id], [visit]
        if _is_in(SESSION_GAP, around.until_same_page):
            end = visit.time + SESSION_GAP
            for each in self._referrers.between(visit.time, end, _MAX_RETURNS, visit.page):
                if self._tabs.returned_to(each) in stays:
                    stays.append(each)
        if not around.has_events:
            stays.remove(visit)
        return tuple(
            event.id for each in stays for event in self._catalog.events(each.id, "reading")
        )

    def _max_dwell(self, visit: Visit, source: Visit, *, is_watched: bool) -> float | None:
        """The most seconds that a visit with no reading events can have lasted, if known.

        The extension reports all but a glance. Without it, only a quick return shows one.
        """
        around = self._around[visit.id]
        events = (self._catalog.events(visit.id, kind) for kind in ("navigation", "snapshot"))
        if is_watched or (around.has_events and any(events)):
            return 0.0
        if not _is_in(_QUICK_RETURN, around.until_next):
            return None
        for following in self._referrers.between(visit.time, visit.time + _QUICK_RETURN, 1):
            if following.page == source.page:
                return (following.time - visit.time).total_seconds()
        return None

    def _click(self, visit: Visit) -> tuple[str, Visit | None]:
        for click, source in self._referrers.clicks(visit):
            if left := self._catalog.visit(source):
                return click, left
        return "", None

    def _redirects(self, visit: Visit, key: str) -> dict[str, str]:
        """The addresses that sent the browser on to `key`, each with its own Referer."""
        hops: dict[str, str] = {}
        while len(hops) < _MAX_REDIRECTS and (
            hop := self._referrers.redirect_to(key, visit, _REDIRECT_TIME)
        ):
            key, referrer = hop
            if key in hops:
                break
            hops[key] = referrer
        return hops

    def _referring(self, visit: Visit, referrer: str) -> list[Visit]:
        """The earlier visits that a Referer may mean, likeliest first."""
        named = self._referrers.earlier_of_page(page_key(referrer), visit, TAB_LIFE, _CANDIDATES)
        if referrer != root_of(referrer):
            return named[:2]  # the latest may be a line of history, which has no links
        # Between sites, browsers name only the origin.
        recent = self._recent(visit, referrer)
        return named[:1] + recent if visit.url.startswith(referrer) else recent + named[:1]

    def _recent(self, visit: Visit, prefix: str) -> list[Visit]:
        return self._referrers.earlier_under(prefix, visit, SESSION_GAP, _CANDIDATES)


def _is_in(period: timedelta, micros: int | None) -> bool:
    return micros is not None and micros * timedelta.resolution <= period


def _may_be_named(visit: Visit, referrer: str) -> bool:
    return referrer in ("", root_of(visit.url)) or page_key(referrer) == visit.page
