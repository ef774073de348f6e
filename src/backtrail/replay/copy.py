"""The script-free copy: a visit as it looked, for browsers in which a replay cannot be confined.

The app serves `page` at /copy/<visit id>, with `content` in its frame.
"""

from html import escape

from starlette.responses import HTMLResponse, Response

from backtrail.errors import BacktrailError, NotArchivedError
from backtrail.ingest.documents import read_document
from backtrail.page.urls import resolve
from backtrail.replay.assets import render
from backtrail.replay.banner import banner
from backtrail.replay.confinement import COPY_HEADERS, COPY_SANDBOX, framed_headers
from backtrail.replay.inlining import Inliner
from backtrail.replay.library import best_rendition
from backtrail.replay.responses import recorded_response
from backtrail.replay.single_file import POLICY, as_seen, as_text, inlined, rendered_markup
from backtrail.replay.starring import Starring
from backtrail.store.archive import Archive
from backtrail.store.entries import Capture, Visit
from backtrail.store.pages import HTML_TYPES, PDF_TYPE

_MOST_BYTES = 96 * 2**20  # past this, pictures are left out


class ScriptFreeCopy:
    """Serves one visit without its scripts: the banner page, and the content in its frame."""

    def __init__(self, archive: Archive, visit: Visit, url: str = "") -> None:
        """With `url`, shows that unvisited page instead, from what this visit loaded."""
        self._archive = archive
        self._visit = visit
        self._url = resolve(url) or visit.url

    def page(self, starring: Starring, *, is_cited: bool) -> Response:
        visit, link = self._visit, "/copy/{}".format
        values = banner(
            self._archive, starring, visit, self._capture(), link, self._url, is_cited=is_cited
        )
        sandbox = "" if visit.media_type == PDF_TYPE else COPY_SANDBOX
        page = render("copy.html", **values, sandbox=sandbox, app_url="")
        return HTMLResponse(page, 200, COPY_HEADERS)

    def content(self, snapshot_id: str, origin: str) -> Response:
        """The frame's document: a snapshot, or the page as seen. `origin` is the app's."""
        visit, follow_url = self._visit, f"{origin}/follow/{self._visit.id}?url="
        headers = framed_headers(f"{POLICY}; sandbox {COPY_SANDBOX}")
        try:
            if visit.media_type == PDF_TYPE:
                return self._pdf(follow_url)
            inliner = Inliner(self._archive, visit, _MOST_BYTES)
            is_unvisited = self._url != visit.url
            html = (
                rendered_markup(self._archive, visit, self._url)
                if is_unvisited
                else self._markup(snapshot_id)
            )
            if is_unvisited and not html:
                return HTMLResponse("", 404, headers)
            doctype, markup = inlined(inliner, html, self._url, follow_url)
        except BacktrailError as error:
            doctype, markup = "", f"<p>{escape(str(error))}</p>"
        return HTMLResponse((doctype + markup).encode(errors="replace"), 200, headers)

    def _pdf(self, follow_url: str) -> Response:
        from backtrail.replay.pdf_links import with_archived_links  # slow to import

        body = recorded_response(self._archive, self._capture()).body
        body = with_archived_links(body, self._visit.url, follow_url)
        return Response(body, 200, framed_headers("default-src 'none'"), PDF_TYPE)

    def _markup(self, snapshot_id: str) -> str:
        archive, visit = self._archive, self._visit
        if archive.catalog.subject_of(snapshot_id, "snapshot") == visit.id:
            return read_document(archive, visit, snapshot_id).html
        if visit.media_type not in HTML_TYPES:
            return as_text(best_rendition(archive, visit))
        return as_seen(archive, visit)

    def _capture(self) -> Capture:
        if (capture := self._archive.catalog.capture(self._visit.id)) is None:
            raise NotArchivedError("This visit is not in the archive.")
        return capture
