"""What the banner above an archived page says, in the viewer and in the script-free copy."""

import html
import re
from collections.abc import Callable

from backtrail.errors import BacktrailError
from backtrail.page.text import decode_text
from backtrail.page.urls import host_of
from backtrail.replay.highlights import visit_text
from backtrail.replay.starring import Starring
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_body
from backtrail.store.entries import Capture, Visit
from backtrail.store.pages import HTML_TYPES
from backtrail.store.thinning import THIN_STATUS

_HEAD_BYTES = 2**18
_TITLE = re.compile(r"<title[^<>]*>((?:(?!</title).){0,300})", re.IGNORECASE | re.DOTALL)


def banner(
    archive: Archive,
    starring: Starring,
    visit: Visit,
    shown: Capture,
    link: Callable[[str], str],
    url: str,
    *,
    is_cited: bool,
) -> dict[str, object]:
    """The values for banner.html, above the page at `url`.

    `link` gives the address that shows another visit likewise.
    """
    visits = archive.catalog.visits_of(visit.url)
    place = visits.index(visit) if visit in visits else 0
    return {
        "visit": visit,
        "url": url,
        "host": host_of(url),
        "title": (url == visit.url and _title(archive, shown)) or host_of(url),
        "is_partial": shown.truncated or shown.status == 206,
        "is_thin": shown.status == THIN_STATUS,
        "place": place + 1,
        "count": len(visits),
        "earlier": link(visits[place - 1].id) if place else "",
        "later": link(visits[place + 1].id) if place + 1 < len(visits) else "",
        "marks": starring.marks(visit),
        "citable": visit_text(archive, visit).text.split("\n") if is_cited else (),
    }


def _title(archive: Archive, capture: Capture) -> str:
    """The recorded page's `<title>`. A title that the frame reported could not be trusted."""
    if capture.media_type not in HTML_TYPES:
        return ""
    try:
        document = archive.read(capture.id)
        head = decoded_body(document)[:_HEAD_BYTES]
    except BacktrailError:
        return ""
    title = _TITLE.search(decode_text(head, document.response_headers.get("content-type")))
    return html.unescape(title[1]).strip() if title else ""
