"""One page over time: its visits and versions, what changed between them, and its blocks."""

from math import ceil

from fastapi import APIRouter, Response

from backtrail.errors import BacktrailError
from backtrail.page.hosts import bracketed
from backtrail.page.urls import host_of, site_of
from backtrail.replay.chromium import WIDTH
from backtrail.replay.library import Library
from backtrail.replay.renderer import MAX_PICTURE_HEIGHT
from backtrail.search.indexing.rendering import Rendering
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.ui.frame import Frame, PageNumber

VISITS_PER_PAGE = 50

router = APIRouter(prefix="/page/{visit_id}")


@router.get("")
def visits(frame: Frame, visit_id: str, page: PageNumber | None = None) -> Response:
    visit = frame.visit(visit_id)
    archive = frame.core.archive
    # The catalog lists only visits that have a copy, and this one may be from a history.
    listed = {visit, *archive.catalog.visits_of(visit.url)}
    oldest_first = sorted(listed, key=lambda each: (each.time, each.id))
    newest_first = oldest_first[::-1]
    copies = (each for each in oldest_first if each.source is not Source.HISTORY)
    versions = {each.id: archive.versions.version_of(each.id) for each in copies}
    in_order = dict.fromkeys(filter(None, versions.values()))
    numbers = {version: number for number, version in enumerate(in_order, 1)}
    page = page or newest_first.index(visit) // VISITS_PER_PAGE + 1
    return _render(
        frame,
        "visits",
        visit,
        visits=newest_first,
        version_numbers={each: numbers.get(version or "") for each, version in versions.items()},
        version_count=len(numbers),
        shown=range(len(newest_first))[(page - 1) * VISITS_PER_PAGE : page * VISITS_PER_PAGE],
        page=page,
        last_page=ceil(len(newest_first) / VISITS_PER_PAGE),
        page_link=f"/page/{visit.id}?page={{page}}".format,
        site=bracketed(site_of(host_of(visit.url))),
    )


@router.get("/changes")
def changes(frame: Frame, visit_id: str, old: str = "", new: str = "") -> Response:
    """Compare visit `old` with `new`; by default, this visit with the version before."""
    library = frame.get(Library)
    visit = frame.visit(visit_id)
    later = frame.visit(new) if new else visit
    earlier = frame.visit(old) if old else library.earlier_version(later)
    if earlier and earlier.time > later.time:
        earlier, later = later, earlier
    return _render(
        frame,
        "changes",
        visit,
        visits=frame.core.archive.catalog.visits_of(visit.url)[::-1],
        old=earlier,
        new=later,
        changes=earlier and library.changes(earlier, later),
    )


@router.get("/blocks")
def blocks(frame: Frame, visit_id: str) -> Response:
    visit = frame.visit(visit_id)
    try:
        rendition, unrendered = frame.get(Rendering).as_pictured(visit), ""
    except BacktrailError as error:
        rendition, unrendered = frame.get(Library).rendition(visit), str(error)
    return _render(
        frame,
        "blocks",
        visit,
        blocks=rendition.blocks,
        unrendered=unrendered,
        canvas=(WIDTH, MAX_PICTURE_HEIGHT),
    )


@router.get("/picture")
def picture(frame: Frame, visit_id: str) -> Response:
    return Response(frame.get(Rendering).picture(frame.visit(visit_id)), media_type="image/webp")


def _render(frame: Frame, tab: str, visit: Visit, **context: object) -> Response:
    archive = frame.core.archive
    title = archive.versions.title_of(visit.id)
    context["nearest_copy"] = archive.catalog.nearest_visit(visit.url, visit.time)
    return frame.render(f"visits/{tab}.html", 200, tab=tab, visit=visit, title=title, **context)
