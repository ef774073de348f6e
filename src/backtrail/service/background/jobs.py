"""What runs in the workers. They only read the archive, and return what they find."""

from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from backtrail.archive.archive import Archive
from backtrail.archive.bodies import decoded_body
from backtrail.archive.entries import Visit
from backtrail.archive.exchange import Source
from backtrail.archive.versions import resource_tags, version_id
from backtrail.errors import BacktrailError
from backtrail.page.layout import Layout, read_layout
from backtrail.page.model import Rendition
from backtrail.page.parse import parse_page
from backtrail.page.vips import segment_layout
from backtrail.search.documents import Document, prepare
from backtrail.service.background.worker import outcome
from backtrail.service.companion.seen import seen_rendition, seen_thumbnail
from backtrail.service.opening.home import Home

if TYPE_CHECKING:
    from backtrail.replay.renderer import Renderer


@dataclass(frozen=True, slots=True)
class Reading:
    version: str
    rendition: Rendition
    document: Document
    resources: set[bytes]
    thumbnail: bytes = b""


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


def read_words(home: Home, visits: list[Visit]) -> list[Reading | BacktrailError]:
    return [outcome(_read_words, home, visit) for visit in visits]


def render(home: Home, visit: Visit) -> Reading:
    parsed = parse_visit(_archive(home), visit)
    shown = _renderer(home).render(visit)
    layout = _noted_layout(home, visit) or shown.layout
    rendered = replace(
        segment_layout(layout, parsed),
        resources=parsed.resources + shown.frames,
        frames=parsed.frames + shown.frames,
    )
    return replace(_shown(visit, parsed, rendered), thumbnail=shown.thumbnail)


def _noted_layout(home: Home, visit: Visit) -> Layout | None:
    """What a scrolled browser showed when the page was fetched, which no render of ours beats."""
    archive = _archive(home)
    notes = archive.catalog.notes(visit.id, "layout")
    return read_layout(archive.read(notes[-1].id).body.decode()) if notes else None


def _shown(visit: Visit, parsed: Rendition, rendered: Rendition) -> Reading:
    version = _version(visit, parsed)
    # The same markup can draw different text each time; then it is not the same version.
    if drawn := set(_words(rendered)) - set(_words(parsed)):
        version = version_id(version, *sorted(drawn))
    document = prepare(visit.url, rendered)
    return Reading(version, rendered, document, resource_tags(rendered.resources))


def take_picture(home: Home, visit: Visit) -> bytes:
    return _renderer(home).picture(visit)


def _read_words(home: Home, visit: Visit) -> Reading:
    archive = _archive(home)
    parsed = parse_visit(archive, visit)
    if seen := seen_rendition(archive, visit, parsed):
        return replace(_shown(visit, parsed, seen), thumbnail=seen_thumbnail(archive, visit))
    if layout := _noted_layout(home, visit):
        return _shown(visit, parsed, segment_layout(layout, parsed))
    document = prepare(visit.url, parsed)
    return Reading(_version(visit, parsed), parsed, document, resource_tags(parsed.resources))


def _version(visit: Visit, parsed: Rendition) -> str:
    return version_id(visit.page, *parsed.texts)


def _words(rendition: Rendition) -> list[str]:
    return [word for text in rendition.texts for word in text.casefold().split()]


@cache
def _archive(home: Home) -> Archive:
    return Archive(home.path, home.key)


@cache
def _renderer(home: Home) -> "Renderer":
    from backtrail.replay.renderer import Renderer  # Playwright is too heavy for other workers

    return Renderer(_archive(home))
