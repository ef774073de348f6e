"""The reader view: a visit's main content without its scripts, safe on the app's own origin.

The app serves `page` at /read/<visit id>, and `image` and `link` at /image and /link below it.
"""

import re
import secrets
from dataclasses import dataclass

from markupsafe import Markup
from selectolax.lexbor import LexborNode
from starlette.responses import HTMLResponse, RedirectResponse, Response

from backtrail.errors import BacktrailError, NotArchivedError
from backtrail.ingest.annotations import StarKeeper
from backtrail.ingest.reading import parse_visit
from backtrail.page.outline import tidy
from backtrail.page.urls import host_of, resolve
from backtrail.replay.article import choose_pictures, mark_captions
from backtrail.replay.assets import notice, render
from backtrail.replay.confinement import INERT, PRIVATE, SCRIPT_FREE, reader_headers
from backtrail.replay.library import best_rendition
from backtrail.replay.links import linked_visit
from backtrail.replay.marking import mark_quotes
from backtrail.replay.matching import Matcher
from backtrail.replay.readable import REST_HEADING, readable
from backtrail.replay.sanitising import anchor, sanitise
from backtrail.replay.starring import Starring
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_text
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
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
    def __init__(self, archive: Archive, keeper: StarKeeper | None = None) -> None:
        self._starring = Starring(archive, keeper)
        self._archive = archive

    def page(self, visit_id: str, replay_url: str = "", *, has_buttons: bool = False) -> Response:
        """The reader view's page.

        The buttons that star and highlight need our script, and a browser's sign-in.
        """
        visit = self._visit(visit_id)
        capture = self._archive.catalog.capture(visit.id)
        if capture is None or visit.source is Source.HISTORY:
            return notice("This page is not archived", live_url=visit.url)
        try:
            article, problem = self._article(visit), ""
        except BacktrailError as error:
            article, problem = _Article("", Markup()), str(error)
        marks, nonce = self._starring.marks(visit), secrets.token_urlsafe() * has_buttons
        heading = Markup('<h1 class="title">{}</h1>').format(article.title) * bool(article.title)
        quotes = [each.now for each in marks.highlights if each.now]
        page = render(
            "reader.html",
            content=mark_quotes(heading + article.content, quotes),
            marks=marks,
            nonce=nonce,
            visit=visit,
            host=host_of(visit.url),
            time=visit.time.astimezone(),
            article=article,
            problem=problem,
            is_partial=capture.truncated,
            replay_url=replay_url,
        )
        return HTMLResponse(page, 200, reader_headers(nonce) if nonce else SCRIPT_FREE)

    def image(self, visit_id: str, url: str) -> Response:
        """Serve a picture that the visit could have loaded."""
        picture = Matcher(self._archive, self._visit(visit_id)).load(url, "image")
        if picture is None:
            return Response("Not archived.\n", 404, INERT, "text/plain")
        is_labelled = _IMAGE_TYPE.fullmatch(picture.media_type)
        media_type = picture.media_type if is_labelled else "application/octet-stream"
        return Response(picture.body, 200, INERT, media_type)

    def link(self, visit_id: str, url: str, back_url: str = "") -> Response:
        """Redirect to the reader view of the linked page, at the nearest time."""
        visit, target = self._visit(visit_id), resolve(url)
        if target is None:
            return notice("That is not a web address", 400)
        if found := linked_visit(self._archive, target, visit.time):
            address = f"/read/{found.id}{anchor(target.partition('#')[2])}"
            return RedirectResponse(address, 303, PRIVATE)
        picture = Matcher(self._archive, visit).load(target, "image")
        if picture and _IMAGE_TYPE.fullmatch(picture.media_type):
            return Response(picture.body, 200, INERT, picture.media_type)
        back_url = back_url or f"/read/{visit.id}"
        return notice("This page is not archived", live_url=target, back_url=back_url)

    def _visit(self, visit_id: str) -> Visit:
        visit = self._archive.catalog.visit(visit_id)
        if visit is None:
            raise NotArchivedError("This visit is not in the archive.")
        return visit

    def _article(self, visit: Visit) -> _Article:
        if visit.media_type == "text/plain":
            text = decoded_text(self._archive.read(visit.id))
            return _Article("", Markup('<pre class="plain">\n{}</pre>').format(text))
        if visit.media_type not in HTML_TYPES:
            rendition = parse_visit(self._archive, visit)
            lines = (
                line for block in rendition.blocks for line in _PARAGRAPH_END.split(block.text)
            )
            paragraphs = Markup().join(map(Markup("<p>{}</p>").format, lines))
            return _Article(rendition.title, paragraphs, rendition.language)
        page = readable(self._archive, visit, best_rendition(self._archive, visit))
        heading = page.main.css_first("h1")
        if heading and tidy(heading.text()) == page.title:
            heading.decompose()
        matcher = Matcher(self._archive, visit)

        def is_held(reference: str) -> bool:
            url = resolve(reference, page.base_url)
            return matcher.holds(url) if url else reference.startswith("data:image/")

        def sanitised(element: LexborNode) -> Markup:
            mark_captions(element)
            choose_pictures(element, is_held)
            return sanitise(element.html or "", page.base_url, visit.id)

        content = sanitised(page.main)
        if page.rest:
            aside = Markup('<aside class="rest"><h2>{}</h2>{}</aside>')
            content += aside.format(REST_HEADING, sanitised(page.rest))
        return _Article(page.title, content, page.language)
