"""Pages that have no visit of their own, and the visits that can show them.

A proxy or a crawler does not see a script change the address, nor a page open from the cache.
"""

from contextlib import suppress
from datetime import datetime

from backtrail.errors import BacktrailError
from backtrail.ingest.documents import shown_document
from backtrail.page.urls import origin_of, resolve, resource_key
from backtrail.replay.links import is_route
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_body
from backtrail.store.entries import Visit
from backtrail.store.pages import HTML_TYPES

_MOST_VISITS = 8
_MOST_SCRIPTS = 60


def visit_that_can_show(
    archive: Archive, url: str, time: datetime, *, by_link: bool = False
) -> Visit | None:
    """The nearest visit that fetched the page at `url`, or whose scripts may be able to draw it.

    With `by_link` a link in a single-page app is enough, though only running it can tell.
    """
    if is_route(url):
        visit = archive.catalog.nearest_visit(url.partition("#")[0], time)
        capture = visit and archive.catalog.capture(visit.id)
        return visit if capture and capture.kind != "snapshot" else None
    if loader := _loader_of(archive, url, time):
        return loader
    for visit in archive.catalog.visits_at(origin_of(url), time, _MOST_VISITS):
        if visit.media_type in HTML_TYPES and not archive.uses.is_known(visit.id):
            with suppress(BacktrailError):
                is_led = was_referrer(archive, visit, url) or (
                    by_link and _links_to(archive, visit, url)
                )
                if is_led and _has_router(archive, visit):
                    return visit
    return None


def was_referrer(archive: Archive, visit: Visit, url: str) -> bool:
    """Whether the visit sent a request with `url` as its referrer."""
    archive.uses.catch_up_on(visit)
    key = resource_key(url)
    return any(capture.referrer == key for capture in archive.uses.captures(visit.id))


def _loader_of(archive: Archive, url: str, time: datetime) -> Visit | None:
    captures = archive.catalog.captures_of(url, time)
    pages = [each.id for each in captures if each.status == 200 and each.media_type in HTML_TYPES]
    users = map(archive.catalog.visit, set().union(*archive.uses.users_of(pages[:1]).values()))
    return min(filter(None, users), key=lambda visit: abs(visit.time - time), default=None)


def _links_to(archive: Archive, visit: Visit, url: str) -> bool:
    """Whether the visit links to `url`. A page with no links until its scripts run may do so."""
    page = shown_document(archive, visit).page
    links = [link.attributes["href"] or "" for link in page.dom.css("a[href]")]
    targets = {resource_key(resolve(link, page.base_url) or "").rstrip("/") for link in links}
    return not links or resource_key(url).rstrip("/") in targets


def _has_router(archive: Archive, visit: Visit) -> bool:
    scripts = [each.id for each in archive.uses.captures(visit.id) if "script" in each.media_type]
    bodies = (decoded_body(archive.read(each)) for each in [visit.id, *scripts[:_MOST_SCRIPTS]])
    return any(b"pushState" in body for body in bodies)
