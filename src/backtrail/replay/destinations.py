"""Which visit a link leads to."""

import re
from contextlib import suppress
from datetime import datetime

from backtrail.errors import BacktrailError
from backtrail.ingest.documents import shown_document
from backtrail.page.urls import resolve
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.store.pages import HTML_TYPES

_MOST_HOPS = 5
_SMALL_PAGE = 2**14  # bytes
_NOTICE_LENGTH = 400  # characters, enough to say that a page has moved
_REFRESH = re.compile(r"""\s*[0-5]\s*[;,]\s*(?:url\s*=)?\s*["']?([^"'\s]+)""", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"""location(?:(?:\.href)?\s*=|\.(?:replace|assign)\()\s*["']([^"']+)""")


def is_route(url: str) -> bool:
    """Whether its fragment names a page, as `#/settings` does."""
    return url.partition("#")[2].startswith(("/", "!"))


def linked_visit(archive: Archive, url: str, time: datetime) -> Visit | None:
    """The nearest one. A route may have a query of its own, which often only names a heading."""
    address, _, fragment = url.partition("#")
    plain = f"{address}#{fragment.partition('?')[0]}"
    visit = archive.catalog.nearest_visit(url, time) or archive.catalog.nearest_visit(plain, time)
    return visit and past_short_links(archive, visit)


def past_short_links(archive: Archive, visit: Visit) -> Visit:
    """Where it ends up, if it only sends the browser on to a page that is archived."""
    for _ in range(_MOST_HOPS):
        target = _onward(archive, visit)
        following = target and archive.catalog.nearest_visit(target, visit.time)
        if not following or following.page == visit.page:
            break
        visit = following
    return visit


def _onward(archive: Archive, visit: Visit) -> str | None:
    with suppress(BacktrailError):
        if visit.media_type in HTML_TYPES and len(archive.read(visit.id).body) < _SMALL_PAGE:
            _, shown, sent = shown_document(archive, visit)
            refresh = _REFRESH.match(sent.meta("meta[http-equiv=refresh i]"))
            if refresh and shown.outline.size < _NOTICE_LENGTH:
                return resolve(refresh[1], sent.base_url)
            # One that loads scripts may be an application, which leaves only if signed out.
            is_empty = not (shown.outline.size or sent.dom.css_first("script[src]"))
            if is_empty and (script := _ASSIGNMENT.search(sent.html)):
                return resolve(script[1].replace("\\/", "/"), sent.base_url)
    return None
