"""Reads a stored visit into the rendition that every feature works from."""

import msgspec

from backtrail.ingest.seen import seen_rendition
from backtrail.page.model import Rendition
from backtrail.page.parse import parse_page
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_body
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source


def parse_visit(archive: Archive, visit: Visit) -> Rendition:
    exchange = archive.read(visit.id)
    if visit.source is Source.HISTORY:
        return Rendition(str(msgspec.json.decode(exchange.body)["title"]), ())
    content_type = exchange.response_headers.get("content-type") or visit.media_type
    return parse_page(visit.url, content_type, decoded_body(exchange))


def read_visit(archive: Archive, visit: Visit) -> Rendition:
    """With what the extension saw, if it did."""
    parsed = parse_visit(archive, visit)
    return seen_rendition(archive, visit, parsed) or parsed
