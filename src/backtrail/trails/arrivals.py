"""What the catalog knows of how a visit was reached."""

from dataclasses import dataclass
from datetime import timedelta

from backtrail.page.urls import page_key, resource_key, root_of
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.trails.model import PAUSE

_TAB_LIFE = timedelta(days=7)  # how long a page may stay open before a link in it is followed
_REDIRECT_TIME = timedelta(minutes=1)
_MAX_REDIRECTS = 10
_CANDIDATES = 5


@dataclass(frozen=True, slots=True)
class Arrival:
    visit: Visit
    pages: tuple[str, ...]  # what a link to it may name: it, and the addresses that redirected
    candidates: tuple[Visit, ...]  # where it may have come from, likeliest first
    is_referred: bool  # whether it came from one of them even if none shows a link
    click: str = ""  # the ids of the extension's events
    readings: tuple[str, ...] = ()


class Arrivals:
    def __init__(self, archive: Archive) -> None:
        self._catalog = archive.catalog
        self._referrers = archive.referrers

    def of(self, visit: Visit) -> Arrival | None:
        """None if there is no earlier page that it can have come from."""
        if (capture := self._catalog.capture(visit.id)) is None:
            return None
        key = resource_key(capture.url)
        hops = {key: capture.referrer} | self._redirects(visit, key)
        referrer = next(filter(None, hops.values()), "")
        click, left = self._click(visit)
        if left:
            candidates = [left]
        elif referrer:
            candidates = self._referring(visit, referrer)
        elif (
            capture.destination == "document"
        ):  # a browser, which a page may have told to send no Referer
            candidates = self._recent(visit, "")
        else:
            candidates = []
        if not candidates:
            return None
        return Arrival(
            visit,
            pages=tuple(dict.fromkeys([visit.page, *map(page_key, hops)])),
            candidates=tuple(dict.fromkeys(candidates)),
            is_referred=bool(left or referrer),
            click=click,
            readings=tuple(event.id for event in self._catalog.events(visit.id, "reading")),
        )

    def followers(self, visit: Visit) -> list[str]:
        """The later visits whose Referer may mean this one."""
        names = {root_of(visit.url): PAUSE, resource_key(visit.url): _TAB_LIFE}
        return [
            follower
            for name, life in names.items()
            for follower in self._referrers.followers(visit, name, life)
        ]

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
        named = self._referrers.earlier_of_page(page_key(referrer), visit, _TAB_LIFE, _CANDIDATES)
        if referrer != root_of(referrer):
            return named[:2]  # the latest may be a line of history, which has no links
        # Between sites, browsers name only the origin.
        recent = self._recent(visit, referrer)
        return named[:1] + recent if visit.url.startswith(referrer) else recent + named[:1]

    def _recent(self, visit: Visit, prefix: str) -> list[Visit]:
        return self._referrers.earlier_under(prefix, visit, PAUSE, _CANDIDATES)
