"""Routes to an archived page: by time and address, as a copy, a reader view or a thumbnail."""

import calendar
import re
from datetime import datetime, timedelta
from urllib.parse import urlencode

from fastapi import APIRouter, Response
from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse

from backtrail.errors import NotArchivedError, UsageError
from backtrail.ingest.annotations import StarKeeper
from backtrail.page.urls import resolve, typed_url
from backtrail.replay.access import TICKET_PATH, ticket
from backtrail.replay.assets import passages_module
from backtrail.replay.copy import ScriptFreeCopy
from backtrail.replay.library import Library
from backtrail.replay.links import follow_redirects, is_route, linked_visit
from backtrail.replay.reader import Reader
from backtrail.replay.snapshots import documents_with_passage, visit_of
from backtrail.replay.starring import Starring
from backtrail.replay.unvisited import visit_that_can_show
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.store.pages import PDF_TYPE
from backtrail.ui.frame import FormText, Frame, PageFrame, own_origin
from backtrail.ui.replay_hosts import VisitHosts, visit_label
from backtrail.ui.sign_in.sessions import Sessions
from backtrail.ui.times import parse_time

HALF_A_SECOND = timedelta(seconds=0.5)  # a timestamp names a whole second

router = APIRouter()


@router.get("/web/{stamp}/{address:path}")
def nearest(frame: Frame, stamp: str) -> Response:
    """Redirect to the visit nearest a timestamp. The browser carries a `#:~:text=` along."""
    time = parse_timestamp(stamp) + HALF_A_SECOND
    archive, url = frame.core.archive, address_in_path(frame, 2)
    try:
        visit = follow_redirects(archive, frame.get(Library).visit(url, time))
    except NotArchivedError:
        # A program would not run the page, and so never learn that the link leads nowhere.
        if host := visit_that_can_show(archive, url, time, by_link=frame.session is not None):
            return _opened_in(frame, host, url)
        raise
    # The viewer cannot seek its fullest snapshot itself: a script's redirect loses the fragment.
    shown_id = documents_with_passage(archive, visit, "")[0] if frame.can_run_scripts else visit.id
    return frame.redirect(f"{frame.archived_url(shown_id)}?cited")


@router.get("/follow/{visit_id}")
def follow(frame: Frame, visit_id: str, url: str, tried: str | None = None) -> Response:
    """Follow a link in a script-free copy or a PDF to its archived page.

    `tried` says that no script could draw that page.
    """
    archive, visit = frame.core.archive, visit_of(frame.core.archive.catalog, visit_id)
    target = resolve(url)
    if found := visit and target and linked_visit(archive, target, visit.time):
        fragment = "" if is_route(url) else url.partition("#")[2]
        return frame.redirect(frame.archived_url(found.id) + (fragment and f"#anchor={fragment}"))
    if (
        host := visit
        and target
        and tried is None
        and visit_that_can_show(archive, target, visit.time)
    ):
        return _opened_in(frame, host, url)
    return Reader(archive).link(visit_id, url, back_url=frame.archived_url(visit_id))


@router.get("/copy/{visit_id}")
def copy(frame: Frame, visit_id: str, cited: str | None = None, open: str = "") -> Response:
    archive = frame.core.archive
    visit = visit_of(archive.catalog, visit_id) or frame.visit(visit_id)
    # Phones show no PDF in a frame.
    if visit.source is Source.HISTORY or (visit.media_type == PDF_TYPE and not frame.can_replay):
        return frame.redirect(frame.reader_url(visit.id))
    starring = Starring(archive, *frame.core.all(StarKeeper))
    return ScriptFreeCopy(archive, visit, open).page(starring, is_cited=cited is not None)


@router.get("/copy/{visit_id}/page")
def copy_content(frame: Frame, visit_id: str, snapshot: str = "", open: str = "") -> Response:
    shown = ScriptFreeCopy(frame.core.archive, frame.visit(visit_id), open)
    return shown.content(snapshot, own_origin(frame.request))


@router.post("/copy/{visit_id}/holders")
def documents_for_passage(frame: Frame, visit_id: str, passage: FormText) -> Response:
    """The ids of the snapshots to try for a passage."""
    return JSONResponse(documents_with_passage(frame.core.archive, frame.visit(visit_id), passage))


@router.get("/passages.js")
def passages() -> Response:
    return Response(passages_module(), media_type="text/javascript")


@router.get("/replay/{visit_id}")
def enter(frame: Frame, visit_id: str, next: str = "/") -> Response:
    """Send a signed-in browser back to the viewer that asked about it, with a ticket."""
    request, sessions = frame.request, frame.get(Sessions)
    if not re.fullmatch("[0-9a-f]{32}", visit_id):
        raise NotArchivedError("This visit is not in the archive.")
    label = visit_label(frame.core.archive.key, visit_id)
    hosts = VisitHosts(label, request.url.port or frame.core.server.port, request.url.scheme)
    proof = ticket(sessions, frame.session or sessions.start(), visit_id)
    query = urlencode({"ticket": proof, "next": next})
    return frame.redirect(f"{hosts.viewer}{TICKET_PATH}?{query}")


@router.get("/read/{visit_id}")
def read(frame: Frame, visit_id: str) -> Response:
    reader = Reader(frame.core.archive, *frame.core.all(StarKeeper))
    return reader.page(
        visit_id, frame.archived_url(visit_id), has_buttons=frame.session is not None
    )


@router.post("/read/{visit_id}/star")
async def handle_button(frame: Frame, visit_id: str) -> Response:
    """Answer Star, Highlight and Copy quotation in the reader view and the script-free copy."""
    starring = Starring(frame.core.archive, *frame.core.all(StarKeeper))
    arguments = frame.visit(visit_id), await frame.request.body(), own_origin(frame.request)
    return await run_in_threadpool(starring.handle_button, *arguments)


@router.get("/read/{visit_id}/image")
def read_image(frame: Frame, visit_id: str, url: str) -> Response:
    return Reader(frame.core.archive).image(visit_id, url)


@router.get("/read/{visit_id}/link")
def read_link(frame: Frame, visit_id: str, url: str) -> Response:
    return Reader(frame.core.archive).link(visit_id, url)


@router.get("/thumbnail/{visit_id}")
def thumbnail(frame: Frame, visit_id: str) -> Response:
    image = frame.thumbnail(visit_id)
    if image is None:
        raise NotArchivedError("This visit has no thumbnail.")
    return Response(image, media_type="image/webp")


def _opened_in(frame: PageFrame, host: Visit, url: str) -> Response:
    return frame.redirect(f"{frame.archived_url(host.id)}?{urlencode({'open': url})}")


def parse_timestamp(stamp: str, *, end: bool = True) -> datetime:
    """Parse a timestamp of 4 to 14 digits.

    A short one, such as 2026 or 202603, means that period's last second, or without `end` its
    first.
    """
    if not re.fullmatch(r"([0-9]{2}){2,7}", stamp):
        raise UsageError("Give 4 to 14 digits of UTC time, as in /web/20260314/example.com.")
    if len(stamp) == 6 and end:  # months differ in length
        stamp += str(calendar.monthrange(int(stamp[:4]), min(max(int(stamp[4:]), 1), 12))[1])
    return parse_time(stamp + ("99991231235959" if end else "00000101000000")[len(stamp) :])


def address_in_path(frame: Frame, segments: int) -> str:
    """The address that follows the first `segments` of the path, with its query."""
    # It is taken as sent: decoding it would make %2F a slash, and %3F a query.
    scope = frame.request.scope
    rest = scope["raw_path"].split(b"/", segments + 1)[segments + 1 :]
    address = b"".join(rest).decode(errors="replace")
    if re.match(r"(?i)https?%3A", address):  # encoded as a whole
        address = frame.request.path_params["address"]
    if scope["query_string"]:
        address += "?" + scope["query_string"].decode(errors="replace")
    # Some clients and servers merge the slashes in a path.
    return typed_url(re.sub(r"(?i)^(https?):/+", r"\1://", address))
