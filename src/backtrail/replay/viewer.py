"""The page around a replay: its banner, and the way from one visit to the next."""

import html
import re

from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from backtrail.errors import BacktrailError
from backtrail.page.text import decode_text
from backtrail.page.urls import host_of, resolve
from backtrail.replay.assets import render, source, styles
from backtrail.replay.confinement import SANDBOX, SCRIPT_FREE, viewer_headers
from backtrail.replay.playback import Playback
from backtrail.replay.snapshots import holder_of, visit_of
from backtrail.replay.starring import Starring
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_body
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.store.pages import HTML_TYPES, PDF_TYPE
from backtrail.store.thinning import THIN_STATUS
from backtrail.ui.replay_hosts import VisitHosts, viewer_url

_HEAD_BYTES = 2**18
_TITLE = re.compile(r"<title[^<>]*>((?:(?!</title).){0,300})", re.IGNORECASE | re.DOTALL)


class Viewer:
    def __init__(self, archive: Archive, app_url: str, starring: Starring) -> None:
        self._starring = starring
        self._archive = archive
        self._app_url = app_url.rstrip("/")

    def answer(self, playback: Playback, path: str, *, is_cited: bool = False) -> Response:
        """`is_cited` says that the address may have a text fragment."""
        if path == "/":
            return self._show(playback, playback.visit.url, is_cited)
        headers = viewer_headers(playback.hosts)
        if path == "/viewer.css":
            return Response(styles("viewer.css"), 200, headers, "text/css")
        if path in ("/viewer.js", "/quoting.js", "/citation.js"):
            return Response(source(f"replay/static{path}"), 200, headers, "text/javascript")
        return Response("Not found.\n", 404, headers, "text/plain")

    def press(self, playback: Playback, message: bytes) -> Response:
        """One of the buttons that star, highlight and quote."""
        visit = visit_of(self._archive.catalog, playback.visit.id) or playback.visit
        headers = viewer_headers(playback.hosts)
        try:
            return JSONResponse(self._starring.press(visit, message, self._app_url), 200, headers)
        except BacktrailError as error:
            return JSONResponse({"error": str(error)}, 400, headers)

    def follow(self, playback: Playback, reference: str) -> Response:
        """Opens the nearest visit to a page that the replayed one links to."""
        hosts = playback.hosts
        url = resolve(hosts.restore(reference))
        if url is None:
            return self.notice("That is not a web address", status=400)
        if visit := self._archive.catalog.nearest_visit(url, playback.visit.time):
            address = self._link(hosts, visit.id)
            fragment = url.partition("#")[2]
            address += f"#anchor={fragment}" if fragment else ""
            return RedirectResponse(address, 303, viewer_headers(hosts))
        capture = playback.matcher.find("GET", url, destination="image")
        if capture and capture.media_type.startswith(("image/", "video/", "audio/")):
            return self._show(playback, url)
        return self.notice("This page is not archived", live_url=url, came_from=True)

    def seek(self, playback: Playback, passage: str) -> Response:
        """Opens the recorded page or, if that lacks the passage, the snapshot that has it."""
        holder = holder_of(self._archive, playback.visit, passage)
        address = (
            "/?recorded" if holder == playback.visit.id else self._link(playback.hosts, holder)
        )
        return RedirectResponse(address, 303, viewer_headers(playback.hosts))

    def notice(
        self,
        heading: str,
        *,
        live_url: str = "",
        came_from: bool = False,
        status: int = 404,
    ) -> Response:
        page = render(
            "notice.html",
            heading=heading,
            live_url=live_url,
            back_url="/" if came_from else "",
            app_url=self._app_url,
        )
        return HTMLResponse(page, status, SCRIPT_FREE)

    def _show(self, playback: Playback, url: str, is_cited: bool = False) -> Response:
        catalog, hosts = self._archive.catalog, playback.hosts
        visit = visit_of(catalog, playback.visit.id) or playback.visit
        capture = catalog.capture(playback.visit.id)
        if capture is None or visit.source is Source.HISTORY:
            return self.notice("This page is not archived", live_url=visit.url)
        visits = catalog.visits_of(visit.url)
        snapshots = [
            event.id for event in catalog.events(visit.id, "snapshot") if event.id != visit.id
        ]
        place = visits.index(visit) if visit in visits else 0
        is_pdf = visit.media_type == PDF_TYPE and url == visit.url
        page = render(
            "viewer.html",
            visit=visit,
            url=url,
            title=self._title(playback.visit) or host_of(url),
            host=host_of(url),
            frame_url=hosts.replay_url(url),
            sandbox="" if is_pdf else SANDBOX,
            is_partial=capture.truncated or capture.status == 206,
            is_thin=capture.status == THIN_STATUS,
            place=place + 1,
            count=len(visits),
            earlier=self._link(hosts, visits[place - 1].id) if place else "",
            later=self._link(hosts, visits[place + 1].id) if place + 1 < len(visits) else "",
            is_snapshot=capture.kind == "snapshot",
            may_seek=bool(snapshots) and capture.is_visit,
            snapshot_url=self._link(hosts, snapshots[-1]) if snapshots else "",
            visit_url=self._link(hosts, visit.id),
            marks=self._starring.marks(visit),
            citable=self._starring.text(visit).text.split("\n") if is_cited else (),
            app_url=self._app_url,
        )
        return HTMLResponse(page, 200, viewer_headers(hosts))

    def _title(self, visit: Visit) -> str:
        """Read here, since a title that the frame reported could be anything."""
        if visit.media_type not in HTML_TYPES:
            return ""
        try:
            document = self._archive.read(visit.id)
            head = decoded_body(document)[:_HEAD_BYTES]
        except BacktrailError:
            return ""
        title = _TITLE.search(decode_text(head, document.response_headers.get("content-type")))
        return html.unescape(title[1]).strip() if title else ""

    def _link(self, hosts: VisitHosts, shown_id: str) -> str:
        return viewer_url(self._archive.key, shown_id, hosts.port, scheme=hosts.scheme)
