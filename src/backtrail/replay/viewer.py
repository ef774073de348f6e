"""The page around a replay: its banner, and navigation from one visit to the next."""

from functools import partial
from urllib.parse import urlencode

from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from backtrail.page.urls import origin_of, page_key, resolve
from backtrail.replay.assets import notice, render, source, styles
from backtrail.replay.banner import banner
from backtrail.replay.confinement import SANDBOX, viewer_headers
from backtrail.replay.links import is_route, linked_visit
from backtrail.replay.playback import Playback, pdf_url
from backtrail.replay.snapshots import documents_with_passage, missed_snapshot, visit_of
from backtrail.replay.starring import Starring
from backtrail.replay.unvisited import visit_that_can_show, was_referrer
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.store.pages import HTML_TYPES, PDF_TYPE
from backtrail.ui.replay_hosts import VisitHosts, viewer_url

_SHOWABLE = ("image/", "video/", "audio/", PDF_TYPE, *HTML_TYPES)


class Viewer:
    def __init__(self, archive: Archive, app_url: str, starring: Starring) -> None:
        self._starring = starring
        self._archive = archive
        self.app_url = app_url.rstrip("/")

    def answer(self, playback: Playback, path: str, *, is_cited: bool = False) -> Response:
        """Serve the viewer's page or one of its files.

        `is_cited` says that the address may have a text fragment.
        """
        if path == "/":
            return self._show(playback, playback.visit.url, is_cited=is_cited)
        headers = viewer_headers(playback.hosts)
        if path == "/viewer.css":
            return Response(styles("viewer.css"), 200, headers, "text/css")
        if path in ("/viewer.js", "/banner.js", "/quoting.js", "/citation.js"):
            return Response(source(f"replay/static{path}"), 200, headers, "text/javascript")
        return Response("Not found.\n", 404, headers, "text/plain")

    def handle_button(self, playback: Playback, message: bytes) -> Response:
        """Answer the banner's Star, Highlight and Copy quotation."""
        response = self._starring.handle_button(self._visit(playback), message, self.app_url)
        response.headers.update(viewer_headers(playback.hosts))
        return response

    def stand_in(self, playback: Playback, passage: str, text: str) -> Response:
        """Answer with the next snapshot to try, when a replay has `text` and lacks `passage`."""
        visit, shown_id = self._visit(playback), playback.visit.id
        if passage:
            holders = documents_with_passage(self._archive, visit, passage)
            after = holders.index(shown_id) + 1 if shown_id in holders else 0
            found = next((each for each in holders[after:] if each != visit.id), None)
        else:
            found = missed_snapshot(self._archive, visit, text)
        address = found and self._link(playback.hosts, found)
        return JSONResponse({"url": address}, 200, viewer_headers(playback.hosts))

    def route(self, playback: Playback, url: str) -> Response:
        """Answer whether an address that the page moved to is another page, and has a visit."""
        is_other = page_key(url) != playback.visit.page
        visit = linked_visit(self._archive, url, playback.visit.time) if is_other else None
        is_own = visit and visit.page == playback.visit.page
        answer = {"isOther": is_other and not is_own, "hasVisit": bool(visit) and not is_own}
        return JSONResponse(answer, 200, viewer_headers(playback.hosts))

    def follow(self, playback: Playback, reference: str, *, is_tried: bool) -> Response:
        """Open the nearest visit to a linked page. If `is_tried`, no script could draw it."""
        hosts = playback.hosts
        url = resolve(hosts.restore(reference))
        if url is None:
            return notice("That is not a web address", 400, app_url=self.app_url)
        archive, time = self._archive, playback.visit.time
        if visit := linked_visit(archive, url, time):
            address, fragment = self._link(hosts, visit.id), url.partition("#")[2]
            if fragment and not visit.url.endswith(f"#{fragment}"):
                address += f"#anchor={fragment}"
            return RedirectResponse(address, 303, viewer_headers(hosts))
        if _has_loaded(playback, url):
            return self._show(playback, url)
        if host := not is_tried and visit_that_can_show(archive, url, time):
            address = f"{self._link(hosts, host.id)}?{urlencode({'open': url})}"
            return RedirectResponse(address, 303, viewer_headers(hosts))
        return self._not_archived(url)

    def open(self, playback: Playback, reference: str) -> Response:
        """Show a page that has no visit of its own, from what this visit loaded."""
        url = resolve(reference) or ""
        is_own = origin_of(url) == origin_of(playback.visit.url)
        if (is_own and is_route(url)) or (url and _has_loaded(playback, url)):
            return self._show(playback, url)
        if is_own:
            return self._show(playback, url, is_routed=True)
        return self._not_archived(url)

    def seek(self, playback: Playback, passage: str) -> Response:
        """Open the recorded page or, if that lacks the passage, the snapshot that has it."""
        holder = documents_with_passage(self._archive, playback.visit, passage)[0]
        address = "/?sought" if holder == playback.visit.id else self._link(playback.hosts, holder)
        return RedirectResponse(address, 303, viewer_headers(playback.hosts))

    def _not_archived(self, url: str, back_url: str = "/") -> Response:
        return notice(
            "This page is not archived", live_url=url, back_url=back_url, app_url=self.app_url
        )

    def _show(
        self, playback: Playback, url: str, *, is_cited: bool = False, is_routed: bool = False
    ) -> Response:
        """Render the viewer's page around `url`.

        That is the visit's address, one that it loaded, or one that its scripts are to route to.
        """
        catalog, hosts, visit = self._archive.catalog, playback.hosts, self._visit(playback)
        capture = catalog.capture(playback.visit.id)
        if capture is None or visit.source is Source.HISTORY:
            return self._not_archived(visit.url, back_url="")
        snapshots = [
            event.id for event in catalog.events(visit.id, "snapshot") if event.id != visit.id
        ]
        link = partial(self._link, hosts)
        shown = capture if url == visit.url else playback.matcher.find("GET", url)
        is_pdf = shown and shown.media_type == PDF_TYPE
        start = pdf_url(url) if is_pdf and url != visit.url else url
        page = render(
            "viewer.html",
            **banner(self._archive, self._starring, visit, capture, link, url, is_cited=is_cited),
            frame_url=hosts.replay_url(visit.url if is_routed else start),
            routing={"open": url, "hasBeenThere": was_referrer(self._archive, visit, url)}
            if is_routed
            else None,
            sandbox="" if is_pdf else SANDBOX,
            is_snapshot=capture.kind == "snapshot",
            may_seek=bool(snapshots) and capture.is_visit and url == visit.url,
            snapshot_url=link(snapshots[-1]) if snapshots else "",
            visit_url=link(visit.id),
            app_url=self.app_url,
        )
        return HTMLResponse(page, 200, viewer_headers(hosts))

    def _visit(self, playback: Playback) -> Visit:
        """The visit being replayed, also when one of its snapshots is shown."""
        return visit_of(self._archive.catalog, playback.visit.id) or playback.visit

    def _link(self, hosts: VisitHosts, shown_id: str) -> str:
        return viewer_url(self._archive.key, shown_id, hosts.port, scheme=hosts.scheme)


def _has_loaded(playback: Playback, url: str) -> bool:
    """Whether `url` is a picture, media file, PDF or page that the visit fetched."""
    capture = None if is_route(url) else playback.matcher.find("GET", url, destination="image")
    is_showable = capture and capture.media_type.startswith(_SHOWABLE) and capture.status < 300
    return bool(capture and is_showable and capture.id != playback.visit.id)
