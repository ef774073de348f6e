"""Which of a visit's documents shows what its reader saw, and that document parsed.

A visit has the response as it was sent, and may have snapshots of what scripts made of it.
Bookmarks, trails, the reader view and Markdown all read the one that is chosen here.
"""

from contextlib import suppress
from html import escape
from typing import NamedTuple

from backtrail.errors import BacktrailError
from backtrail.page.parse import parse_html
from backtrail.page.parsed import ParsedPage
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_text
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.store.pages import HTML_TYPES

_PLACEHOLDER_LENGTH = 400  # characters that scripts may take away without giving any back


class Document(NamedTuple):
    id: str  # of the capture: the visit's own, or a snapshot's
    page: ParsedPage
    sent: ParsedPage  # the response, which is `page` unless that is a snapshot


def document_ids(archive: Archive, visit: Visit) -> tuple[str, ...]:
    """The ids of a visit's response and of its first and last snapshot so far."""
    snapshots = [event.id for event in archive.catalog.events(visit.id, "snapshot")]
    return tuple(dict.fromkeys([visit.id, *snapshots[:1], *snapshots[-1:]]))


def shown_document(archive: Archive, visit: Visit) -> Document:
    """The snapshot in which scripts drew most text, or the response if they drew none.

    A snapshot that lacks more than it adds, as when a paywall closes, is passed over. A PDF or a
    text gives a paragraph for each block, and a line of history an empty page.
    """
    if visit.source is Source.HISTORY or visit.media_type not in HTML_TYPES:
        has_text = visit.source is not Source.HISTORY
        rendition = archive.versions.rendition_of(visit.id) if has_text else None
        paragraphs = (f"<p>{escape(b.text)}</p>" for b in (rendition.blocks if rendition else ()))
        page = ParsedPage(visit.url, "".join(paragraphs))
        return Document(visit.id, page, page)
    sent = read_document(archive, visit, visit.id)
    chosen, most = Document(visit.id, sent, sent), 0
    for snapshot_id in document_ids(archive, visit)[1:]:
        with suppress(BacktrailError):  # one bad snapshot does not cost the page
            snapshot = read_document(archive, visit, snapshot_id)
            drawn, lost = _only_in(snapshot, sent), _only_in(sent, snapshot)
            if drawn > most and lost <= drawn + _PLACEHOLDER_LENGTH:
                chosen, most = Document(snapshot_id, snapshot, sent), drawn
    return chosen


def read_document(archive: Archive, visit: Visit, capture_id: str) -> ParsedPage:
    """Parse the response of an HTML visit, or one of its snapshots."""
    exchange = archive.read(capture_id)
    return parse_html(visit.url, exchange.media_type, decoded_text(exchange))


def _only_in(page: ParsedPage, other: ParsedPage) -> int:
    """The number of characters in the paragraphs that `other` lacks."""
    known = {run.text for run in other.runs}
    return sum(run.size for run in page.runs if run.text not in known)
