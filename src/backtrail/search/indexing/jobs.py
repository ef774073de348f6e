"""What runs in the workers. They only read the archive, and return what they find."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

from backtrail.errors import BacktrailError
from backtrail.ingest.reading import history_title, parse_visit
from backtrail.ingest.seen import seen_rendition, seen_thumbnail
from backtrail.ingest.worker import result_or_error
from backtrail.page.layout import Layout, read_layout
from backtrail.page.model import Rendition
from backtrail.page.vips import segment_layout
from backtrail.search.documents import Document, prepare
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.store.home import Home
from backtrail.store.inference.linker import resource_tags
from backtrail.store.thinning import THUMBNAIL_EVENT
from backtrail.store.versions import version_id

if TYPE_CHECKING:
    from backtrail.replay.renderer import Renderer


@dataclass(frozen=True)
class ParseResult:
    version: str
    rendition: Rendition
    document: Document
    resources: set[int]
    thumbnail: bytes = b""


def read_words(
    home: Home, visits: list[Visit], embedded: Mapping[str, Sequence[str]] | None = None
) -> list[ParseResult | BacktrailError]:
    """Parse visits for the index. `embedded` has the frames and captions of each."""
    return [result_or_error(_read_words, home, v, (embedded or {}).get(v.id, ())) for v in visits]


def read_titles(home: Home, visits: list[Visit]) -> list[ParseResult | BacktrailError]:
    """Like `read_words`, for lines of history. Those of a page that say the same are read once."""
    archive = _archive(home)
    bodies = archive.event_bodies([visit.id for visit in visits])
    results: dict[tuple[str, str], ParseResult] = {}

    def read(visit: Visit) -> ParseResult:
        title = history_title(bodies.get(visit.id) or archive.read(visit.id).body)
        if (key := (visit.page, title)) not in results:
            parsed = Rendition(title, ())
            document = prepare(visit.url, parsed)
            results[key] = ParseResult(_version(visit, parsed), parsed, document, set())
        return results[key]

    return [result_or_error(read, visit) for visit in visits]


def render(home: Home, visit: Visit, embedded: Sequence[str] = ()) -> ParseResult:
    parsed = parse_visit(_archive(home), visit, embedded)
    shown = _renderer(home).render(visit)
    layout = _recorded_layout(home, visit) or shown.layout
    rendered = replace(
        segment_layout(layout, parsed),
        resources=parsed.resources + shown.frames,
        frames=parsed.frames + shown.frames,
    )
    return replace(_shown(visit, parsed, rendered), thumbnail=shown.thumbnail)


def _recorded_layout(home: Home, visit: Visit) -> Layout | None:
    """The layout that the fetcher's browser recorded, which no later render beats."""
    archive = _archive(home)
    events = archive.catalog.events(visit.id, "layout")
    return read_layout(archive.read(events[-1].id).body.decode()) if events else None


def _shown(visit: Visit, parsed: Rendition, rendered: Rendition) -> ParseResult:
    version = _version(visit, parsed)
    # The same markup can draw different text each time; then it is not the same version.
    if drawn := set(_words(rendered)) - set(_words(parsed)):
        version = version_id(version, *sorted(drawn))
    document = prepare(visit.url, rendered)
    return ParseResult(version, rendered, document, resource_tags(rendered.resources))


def blocks_of_picture(home: Home, visit: Visit) -> Rendition:
    """The blocks as our own render lays them out, whatever layout was recorded."""
    layout = _renderer(home).render(visit).layout
    return segment_layout(layout, parse_visit(_archive(home), visit))


def take_picture(home: Home, visit: Visit) -> bytes:
    return _renderer(home).picture(visit)


def _read_words(home: Home, visit: Visit, embedded: Sequence[str]) -> ParseResult:
    archive = _archive(home)
    parsed = parse_visit(archive, visit, embedded)
    if seen := seen_rendition(archive, visit, parsed):
        return replace(_shown(visit, parsed, seen), thumbnail=seen_thumbnail(archive, visit))
    if layout := _recorded_layout(home, visit):
        return _shown(visit, parsed, segment_layout(layout, parsed))
    document = prepare(visit.url, parsed)
    kept = archive.catalog.events(visit.id, THUMBNAIL_EVENT)  # by thinning
    thumbnail = archive.read(kept[0].id).body if kept else b""
    resources = resource_tags(parsed.resources)
    return ParseResult(_version(visit, parsed), parsed, document, resources, thumbnail)


def _version(visit: Visit, parsed: Rendition) -> str:
    return version_id(visit.page, parsed.description, *parsed.texts)


def _words(rendition: Rendition) -> list[str]:
    return [word for text in rendition.texts for word in text.casefold().split()]


@cache
def _archive(home: Home) -> Archive:
    return Archive(home.path, home.key)


@cache
def _renderer(home: Home) -> "Renderer":
    from backtrail.replay.renderer import Renderer  # Playwright is too heavy for other workers

    return Renderer(_archive(home))
