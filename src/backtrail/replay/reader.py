"""The reader view: a visit's main content without scripts, safe on the app's own origin.

The app serves `page` at /read/<visit id>, and `image` and `link` at /image and /link below it.
"""

import re
from dataclasses import dataclass

from markupsafe import Markup
from selectolax.lexbor import LexborNode
from starlette.responses import HTMLResponse, RedirectResponse, Response

from backtrail.errors import BacktrailError, NotArchivedError
from backtrail.page.dom import base_url, parse_dom
from backtrail.page.outline import tidy
from backtrail.page.parse import parse_page
from backtrail.page.text import decode_text
from backtrail.page.urls import host_of, resolve
from backtrail.replay.article import choose_pictures, main_content, mark_captions
from backtrail.replay.assets import render
from backtrail.replay.confinement import INERT, PRIVATE, SCRIPT_FREE
from backtrail.replay.matching import Matcher
from backtrail.replay.responses import recorded_response
from backtrail.replay.sanitising import anchor, sanitise
from backtrail.store.archive import Archive
from backtrail.store.entries import Capture, Visit
from backtrail.store.exchange import Exchange, Source
from backtrail.store.pages import HTML_TYPES

_PARAGRAPH_END = re.compile(r"\n(?![a-zß-ÿа-я])")  # a PDF also breaks lines within a sentence
_IMAGE_TYPE = re.compile(r"image/[a-z0-9.+-]+")


@dataclass(frozen=True, slots=True)
class _Article:
    title: str
    content: Markup
    language: str = ""

    @property
    def is_empty(self) -> bool:
        return not re.search(r"<img|>\s*[^<\s]", self.content)


class Reader:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._matcher = Matcher(archive)

    def page(self, visit_id: str, replay_url: str = "") -> Response:
        visit = self._visit(visit_id)
        capture = self._archive.catalog.capture(visit.id)
        if capture is None or visit.source is Source.HISTORY:
            return _notice("This page is not archived", visit.url)
        try:
            article, problem = self._fullest_article(visit, capture), ""
        except BacktrailError as error:
            article, problem = _Article("", Markup()), str(error)
        page = render(
            "reader.html",
            visit=visit,
            host=host_of(visit.url),
            time=visit.time.astimezone(),
            article=article,
            problem=problem,
            is_partial=capture.truncated,
            replay_url=replay_url,
        )
        return HTMLResponse(page, 200, SCRIPT_FREE)

    def image(self, visit_id: str, url: str) -> Response:
        """A picture that the visit could have loaded."""
        picture = self._matcher.load(self._visit(visit_id), url, "image")
        if picture is None:
            return Response("Not archived.\n", 404, INERT, "text/plain")
        is_labelled = _IMAGE_TYPE.fullmatch(picture.media_type)
        media_type = picture.media_type if is_labelled else "application/octet-stream"
        return Response(picture.body, 200, INERT, media_type)

    def link(self, visit_id: str, url: str) -> Response:
        """Leads to the reader view of the linked page, at the nearest time."""
        visit, target = self._visit(visit_id), resolve(url)
        if target is None:
            return _notice("That is not a web address", "", 400)
        if found := self._archive.catalog.nearest_visit(target, visit.time):
            address = f"/read/{found.id}{anchor(target.partition('#')[2])}"
            return RedirectResponse(address, 303, PRIVATE)
        picture = self._matcher.load(visit, target, "image")
        if picture and _IMAGE_TYPE.fullmatch(picture.media_type):
            return Response(picture.body, 200, INERT, picture.media_type)
        return _notice("This page is not archived", target, back_url=f"/read/{visit.id}")

    def fragment(self, visit: Visit, element: LexborNode, base: str) -> Markup:
        """One element of the visit's DOM, sanitised, with the pictures that were recorded."""

        def is_held(reference: str) -> bool:
            url = resolve(reference, base)
            if url is None:
                return reference.startswith("data:image/")
            return self._matcher.holds(visit, url)

        mark_captions(element)
        choose_pictures(element, is_held)
        return sanitise(element.html or "", base, visit.id)

    def _visit(self, visit_id: str) -> Visit:
        visit = self._archive.catalog.visit(visit_id)
        if visit is None:
            raise NotArchivedError("This visit is not in the archive.")
        return visit

    def _fullest_article(self, visit: Visit, capture: Capture) -> _Article:
        """A page that scripts drew has its text in the extension's snapshots alone."""
        snapshots = self._archive.catalog.events(visit.id, "snapshot")
        recorded, *seen = (
            self._article(visit, recorded_response(self._archive, each))
            for each in dict.fromkeys([capture, *snapshots[:1], *snapshots[-1:]])
        )
        fuller = (each for each in seen if len(each.content) > 2 * len(recorded.content))
        return max(fuller, key=lambda each: len(each.content), default=recorded)

    def _article(self, visit: Visit, document: Exchange) -> _Article:
        content_type = document.response_headers.get("content-type")
        rendition = parse_page(visit.url, content_type, document.body)
        if visit.media_type == "text/plain":
            text = Markup('<pre class="plain">\n{}</pre>')
            return _Article("", text.format(decode_text(document.body, content_type)))
        if visit.media_type not in HTML_TYPES:
            lines = (
                line for block in rendition.blocks for line in _PARAGRAPH_END.split(block.text)
            )
            paragraphs = Markup().join(map(Markup("<p>{}</p>").format, lines))
            return _Article(rendition.title, paragraphs, rendition.language)
        tree = parse_dom(decode_text(document.body, content_type), scripting=False)
        base = base_url(tree, visit.url)
        headings = (tidy(heading.text()) for heading in tree.css("h1")[:10])
        title = max((text for text in headings if text in rendition.title), key=len, default="")
        title = title or rendition.title
        main = main_content(tree)
        if main is None:
            return _Article(title, Markup(), rendition.language)
        heading = main.css_first("h1")
        if heading and tidy(heading.text()) == title:
            heading.decompose()
        return _Article(title, self.fragment(visit, main, base), rendition.language)


def _notice(heading: str, live_url: str, status: int = 404, back_url: str = "") -> Response:
    page = render("notice.html", heading=heading, live_url=live_url, back_url=back_url, app_url="")
    return HTMLResponse(page, status, SCRIPT_FREE)
