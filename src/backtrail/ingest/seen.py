"""Reads the extension's snapshots of a visit into one rendition. This runs in a worker."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from backtrail.errors import BacktrailError
from backtrail.ingest.documents import read_document
from backtrail.ingest.feeds import Feeds
from backtrail.page.layout import read_layout
from backtrail.page.model import Block, Rendition
from backtrail.page.parse import rendition_of
from backtrail.page.vips import segment_layout
from backtrail.store.archive import Archive
from backtrail.store.entries import Capture, Visit

_THUMBNAIL_SIZE = (480, 300)
_MAX_SCREENSHOT_SIDE = 4096


def seen_rendition(archive: Archive, visit: Visit, parsed: Rendition) -> Rendition | None:
    """The last state of the page, and after it whatever the page had dropped by then."""
    layouts = {event.time: event for event in archive.catalog.events(visit.id, "layout")}
    snapshots = archive.catalog.events(visit.id, "snapshot")
    snapshots.sort(key=lambda event: (event.time in layouts, event.time), reverse=True)
    written: list[Rendition] = []  # from the markup alone
    views: list[Rendition] = []
    feeds = Feeds()
    for event in snapshots:
        with suppress(BacktrailError):  # one bad snapshot does not cost the others
            page = read_document(archive, replace(visit, url=event.url), event.id)
            written.append(rendition_of(page))
            view = _laid_out(archive, written[-1], layouts.get(event.time))
            blocks = feeds.divide(page.dom, view.blocks)
            views.append(replace(view, blocks=tuple(blocks)))
    if not views:
        return None
    latest, *earlier = views
    # What was served but is in no snapshot stays too, as it does after a render.
    dropped = (*text_beyond([latest], earlier), *text_beyond([*views, *written], [parsed]))
    embedded = (url for view in (parsed, *views) for url in view.resources)
    return replace(
        parsed,
        kind="seen",
        title=latest.title or parsed.title,
        blocks=(*latest.blocks, *dropped),
        next_url=parsed.next_url or latest.next_url,
        resources=tuple(dict.fromkeys(embedded)),
    )


def seen_thumbnail(archive: Archive, visit: Visit) -> bytes:
    """The first screenshot, in the shape of a rendered thumbnail; empty without one."""
    events = archive.catalog.events(visit.id, "screenshot")
    if not events:
        return b""
    from PIL import Image, ImageOps  # most workers never need it

    thumbnail = io.BytesIO()
    with suppress(OSError, ValueError, Image.DecompressionBombError):
        image = Image.open(io.BytesIO(archive.read(events[0].id).body), formats=["WEBP"])
        if max(image.size) <= _MAX_SCREENSHOT_SIDE:
            fitted = ImageOps.fit(image.convert("RGB"), _THUMBNAIL_SIZE, centering=(0.5, 0))
            fitted.save(thumbnail, "WEBP")
    return thumbnail.getvalue()


def _laid_out(archive: Archive, written: Rendition, layout: Capture | None) -> Rendition:
    if layout:
        with suppress(BacktrailError):
            boxes = read_layout(archive.read(layout.id).body.decode(errors="replace"))
            return segment_layout(boxes, written)
    return written


def text_beyond(kept: Iterable[Rendition], others: Iterable[Rendition]) -> Iterator[Block]:
    """The text that only `others` have.

    A block that is mostly new stays whole, so a feed's item keeps a byline that others share.
    """
    known = {
        _key(line) for view in kept for block in view.blocks for line in block.text.split("\n")
    }
    for view in others:
        for block in view.blocks:
            lines = block.text.split("\n")
            if new := "\n".join(line for line in lines if _key(line) not in known):
                is_mostly_new = 2 * len(new) > len(block.text)
                yield replace(block, text=block.text if is_mostly_new else new, box=None)
                known.update(map(_key, lines))


def _key(line: str) -> str:
    return "".join(line.split())
