"""Which visit a link leads to, and permalinks to a passage of one."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import quote

from backtrail.errors import BacktrailError
from backtrail.ingest.documents import shown_document
from backtrail.page.quotes import TextQuote
from backtrail.page.urls import resolve
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.store.pages import HTML_TYPES

_WORDS_AT_EACH_END = 6
_CONTEXT_WORDS = 2
_MOST_HOPS = 5
_SMALL_PAGE = 2**14  # bytes
_NOTICE_LENGTH = 400  # characters, enough to say that a page has moved
_REFRESH = re.compile(r"""\s*[0-5]\s*[;,]\s*(?:url\s*=)?\s*["']?([^"'\s]+)""", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"""location(?:(?:\.href)?\s*=|\.(?:replace|assign)\()\s*["']([^"']+)""")


def is_route(url: str) -> bool:
    """Whether an address's fragment names a page of its own, as `#/settings` does."""
    return url.partition("#")[2].startswith(("/", "!"))


def linked_visit(archive: Archive, url: str, time: datetime) -> Visit | None:
    """The visit that a link leads to, nearest in time and after redirects.

    A route is also tried without its query, which often names a heading.
    """
    address, _, fragment = url.partition("#")
    plain = f"{address}#{fragment.partition('?')[0]}"
    visit = archive.catalog.nearest_visit(url, time) or archive.catalog.nearest_visit(plain, time)
    return visit and follow_redirects(archive, visit)


def follow_redirects(archive: Archive, visit: Visit) -> Visit:
    """The visit that a short link or a "moved" page leads to, if that is archived."""
    for _ in range(_MOST_HOPS):
        target = _redirect_target(archive, visit)
        following = target and archive.catalog.nearest_visit(target, visit.time)
        if not following or following.page == visit.page:
            break
        visit = following
    return visit


def _redirect_target(archive: Archive, visit: Visit) -> str | None:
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


def permalink(origin: str, url: str, time: datetime, passage: TextQuote) -> str:
    """A link by address and time, which outlives a rebuild and works on a synced computer."""
    # The server must get to see a route, which the browser would keep back as a fragment.
    address = quote(url, safe="") if is_route(url) else url.partition("#")[0]
    return f"{origin}/web/{time.astimezone(UTC):%Y%m%d%H%M%S}/{address}{_text_fragment(passage)}"


def _text_fragment(passage: TextQuote) -> str:
    """A passage as a `#:~:text=` fragment.

    No term may cross from one block into the next, so a long passage is named by its ends.
    """
    lines = [line.split() for line in passage.exact.split("\n") if line.strip()]
    if not lines:
        return ""
    if len(lines) == 1 and len(lines[0]) <= 2 * _WORDS_AT_EACH_END:
        terms = [_term(lines[0])]
    else:
        terms = [_term(lines[0][:_WORDS_AT_EACH_END]), _term(lines[-1][-_WORDS_AT_EACH_END:])]
    if before := passage.prefix.rstrip().rpartition("\n")[2].split()[-_CONTEXT_WORDS:]:
        terms.insert(0, f"{_term(before)}-")
    return "#:~:text=" + ",".join(terms)


def _term(words: list[str]) -> str:
    return quote(" ".join(words), safe="", errors="replace").replace("-", "%2D")
