"""Reads a stored visit into the rendition that every feature works from."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec

from backtrail.errors import BacktrailError
from backtrail.ingest.seen import seen_rendition, text_beyond
from backtrail.page.captions import Cue, caption_blocks, read_cues
from backtrail.page.model import Rendition, Role
from backtrail.page.parse import parse_page
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_body, decoded_text
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.store.pages import HTML_TYPES

_MAX_FRAMES = 50
_WIDGET_LENGTH = 200  # a frame with less text is a button or an advert more often than content


def parse_visit(archive: Archive, visit: Visit, embedded: Sequence[str] = ()) -> Rendition:
    """Parse a visit's response, and add the text of the frames and captions in `embedded`."""
    exchange = archive.read(visit.id)
    if visit.source is Source.HISTORY:
        return Rendition(history_title(exchange.body), ())
    content_type = exchange.response_headers.get("content-type") or visit.media_type
    page = parse_page(visit.url, content_type, decoded_body(exchange))
    return _with_embedded(archive, page, embedded) if embedded else page


def history_title(body: bytes) -> str:
    return str(msgspec.json.decode(body)["title"])


def read_visit(archive: Archive, visit: Visit) -> Rendition:
    """A visit's whole text: its response, frames, captions and snapshots."""
    embedded = [capture.id for capture in archive.uses.embedded_in(visit.id)]
    parsed = parse_visit(archive, visit, embedded)
    return seen_rendition(archive, visit, parsed) or parsed


def _with_embedded(archive: Archive, page: Rendition, capture_ids: Sequence[str]) -> Rendition:
    frames: list[Rendition] = []
    cues: dict[Cue, None] = {}  # a player may load them twice
    for capture_id in capture_ids:
        with suppress(BacktrailError):  # one that cannot be read does not cost the page
            exchange = archive.read(capture_id)
            if found := read_cues(decoded_text(exchange)):
                cues |= dict.fromkeys(found)
            elif exchange.media_type in (*HTML_TYPES, "text/plain") and len(frames) < _MAX_FRAMES:
                content_type = exchange.response_headers.get("content-type")
                frames.append(
                    _as_frame(parse_page(exchange.url, content_type, decoded_body(exchange)))
                )
    blocks = (*page.blocks, *text_beyond([page], frames), *caption_blocks(cues))
    return replace(page, blocks=blocks, title=page.title or next((f.title for f in frames), ""))


def _as_frame(frame: Rendition) -> Rendition:
    if sum(len(block.text) for block in frame.blocks) >= _WIDGET_LENGTH:
        return frame
    return replace(frame, blocks=tuple(replace(block, role=Role.ASIDE) for block in frame.blocks))
