"""Answers the requests that one replayed visit makes to its origins' hosts."""

import re
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.responses import HTMLResponse, Response
from w3lib.encoding import html_encoding

from backtrail.errors import BacktrailError
from backtrail.page.model import Block
from backtrail.page.parse import parse_page
from backtrail.page.text import decode_text
from backtrail.page.urls import origin_of, resolve
from backtrail.replay.assets import injected_script, render
from backtrail.replay.confinement import content_headers
from backtrail.replay.markup import MarkupRewriter, with_script
from backtrail.replay.matching import Matcher
from backtrail.replay.responses import (
    harmless_headers,
    range_response,
    recorded_response,
    stand_in_cookies,
    stored_range,
)
from backtrail.replay.scope import FRAME_DESTINATIONS
from backtrail.replay.sources import SourceRewriter
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.store.exchange import REDIRECT_STATUSES, Exchange
from backtrail.store.pages import HTML_TYPES, PDF_TYPE
from backtrail.ui.replay_hosts import VisitHosts

SCRIPT_PATH = "/.backtrail.js"
_PDF_PATH = "/.backtrail.pdf"

_WORKERS = ("worker", "sharedworker")
# The page cannot read these as data, and crawlers fetch them without asking for permission.
_ALWAYS_SHARED = ("font", "script", "style", "audioworklet", "paintworklet")
_SCRIPT_TYPE = re.compile("(java|ecma)script")


def pdf_url(url: str) -> str:
    """The address at which the viewer gets a framed PDF itself, not the page with its text."""
    return re.sub(r"^\w+://[^/]+", lambda origin: origin[0] + _PDF_PATH, url)


class Playback:
    """One visit's replay: serves its recorded responses, rewritten for its hosts."""

    def __init__(self, archive: Archive, visit: Visit, hosts: VisitHosts, app_url: str) -> None:
        self.visit = visit
        self.hosts = hosts
        self.matcher = Matcher(archive, visit)
        self._archive = archive
        self._follow_url = f"{app_url}/follow/{visit.id}?url="
        self._origins: set[str] = set()
        self._learn_origins()

    def answer(self, method: str, url: str, request: Headers, body: bytes) -> Response:
        """Answer a replayed page's request. `url` is the recorded address that it stands for."""
        if method == "OPTIONS" and "access-control-request-method" in request:
            return Response(None, 204, content_headers(self.hosts) | _preflight_grant(request))
        if url == origin_of(url) + SCRIPT_PATH:
            script = self._injected()
            return Response(script, 200, content_headers(self.hosts), "text/javascript")
        destination = request.get("sec-fetch-dest", "iframe")
        is_for_viewer = url.startswith(pdf_url(origin_of(url)) + "/")
        url = url.replace(_PDF_PATH, "", 1) if is_for_viewer else url
        body = _bytes(self.hosts.restore(_text(body)))
        if capture := self.matcher.find(method, url, body, destination=destination):
            with suppress(BacktrailError):
                is_media = destination in ("audio", "video")
                wanted = request.get("range", "")
                if is_media and (part := stored_range(self._archive, capture, wanted)):
                    return self._part(*part)
                exchange = recorded_response(self._archive, capture)
                if exchange.media_type == PDF_TYPE and destination in FRAME_DESTINATIONS:
                    if is_for_viewer or exchange.id == self.visit.id:
                        return self._pdf(exchange)
                    return self._framed_pdf(exchange)
                return self._replayed(exchange, destination, request)
        return self._missing(url, destination, request)

    def _replayed(self, exchange: Exchange, destination: str, request: Headers) -> Response:
        is_frame = destination in FRAME_DESTINATIONS
        headers = harmless_headers(exchange.response_headers) | content_headers(self.hosts)
        headers |= self._cross_origin_grant(exchange, destination, request.get("origin", ""))
        if exchange.truncated:
            headers["Backtrail-Truncated"] = "true"
        if exchange.status in REDIRECT_STATUSES:
            target = resolve(exchange.response_headers.get("location"), exchange.url)
            if target is None:
                return self._missing(exchange.url, destination, request)
            headers["Location"] = self.hosts.replay_url(target)
            return Response(None, exchange.status, headers)
        if is_frame and (exchange.id == self.visit.id or exchange.media_type in HTML_TYPES):
            body, headers["content-type"] = self._document(exchange)
        else:
            body = self._resource(exchange, destination)
        response = range_response(body, exchange.status, headers, request.get("range", ""))
        for field in stand_in_cookies(exchange, self.visit):
            response.headers.append(*field)
        return response

    def _pdf(self, exchange: Exchange) -> Response:
        from backtrail.replay.pdf_links import with_archived_links  # slow to import

        headers = content_headers(self.hosts, sandboxed=False)  # a sandbox shows no PDF
        body = with_archived_links(exchange.body, exchange.url, self._follow_url)
        return Response(body, 200, headers | {"X-Content-Type-Options": "nosniff"}, PDF_TYPE)

    def _framed_pdf(self, exchange: Exchange) -> Response:
        """A page with a framed PDF's text, and a link that opens it outside the sandbox."""
        blocks: tuple[Block, ...] = ()
        with suppress(BacktrailError):
            blocks = parse_page(exchange.url, PDF_TYPE, exchange.body).blocks
        page = with_script(render("pdf.html", url=exchange.url, blocks=blocks), SCRIPT_PATH)
        return HTMLResponse(page, 200, content_headers(self.hosts))

    def _part(self, exchange: Exchange, content_range: str) -> Response:
        headers = harmless_headers(exchange.response_headers) | content_headers(self.hosts)
        headers |= {"Accept-Ranges": "bytes", "Content-Range": content_range}
        return Response(exchange.body, 206, headers)

    def _document(self, exchange: Exchange) -> tuple[bytes, str]:
        """A frame's rewritten body and its content type.

        Its bytes stay in their character set, which scripts inherit.
        """
        self._learn_origins()
        content_type = exchange.response_headers.get("content-type")
        if exchange.media_type not in HTML_TYPES:
            page = render("text.html", text=decode_text(exchange.body, content_type))
            return with_script(page, SCRIPT_PATH).encode(), "text/html; charset=utf-8"
        encoding = html_encoding(content_type, exchange.body)
        if encoding.startswith("utf"):
            markup = decode_text(exchange.body, content_type)
            content_type = f"{exchange.media_type}; charset=utf-8"
        else:
            markup = _text(exchange.body)
            content_type = harmless_headers(exchange.response_headers).get("content-type", "")
        markup = with_script(self._markup(exchange).rewrite(markup), SCRIPT_PATH)
        return _bytes(markup), content_type or exchange.media_type

    def _resource(self, exchange: Exchange, destination: str) -> bytes:
        sources, kind = self._sources(exchange), exchange.media_type
        if destination == "style" or kind == "text/css":
            rewrite = sources.css
        elif "json" in kind:
            rewrite = sources.data
        elif destination in ("script", *_WORKERS) or _SCRIPT_TYPE.search(kind):
            rewrite = sources.script
        elif kind in HTML_TYPES:
            rewrite = sources.data  # a fragment, or JSON under the wrong label
        else:
            return exchange.body
        text = rewrite(_text(exchange.body))
        return _bytes(self._injected() + text if destination in _WORKERS else text)

    def _missing(self, url: str, destination: str, request: Headers) -> Response:
        headers = content_headers(self.hosts) | _grant(request.get("origin", "null"))
        if destination in FRAME_DESTINATIONS:
            page = with_script(render("missing.html", url=url), SCRIPT_PATH)
            return HTMLResponse(page, 404, headers)
        return Response("Not archived.\n", 404, headers, "text/plain")

    def _cross_origin_grant(
        self, exchange: Exchange, destination: str, asker: str
    ) -> dict[str, str]:
        """CORS headers, for assets, redirects and what the recorded server let `asker` read."""
        granted = exchange.response_headers.get("access-control-allow-origin")
        is_asset = destination in _ALWAYS_SHARED or (granted and destination == "image")
        is_granted = granted == "*" or self.hosts.replay_url(granted) == asker
        if asker and (is_asset or is_granted or exchange.status in REDIRECT_STATUSES):
            return _grant(asker)
        return {}

    def _learn_origins(self) -> None:
        self._origins = self.matcher.scope.recorded_origins()
        for origin in self._origins:
            self.hosts.replay_url(origin)  # so that it knows the hosts that it must abridge

    def _sources(self, exchange: Exchange) -> SourceRewriter:
        return SourceRewriter(self.hosts, self.visit.url, self._origins, exchange.url)

    def _markup(self, exchange: Exchange) -> MarkupRewriter:
        return MarkupRewriter(self._sources(exchange), self.matcher.holds, SCRIPT_PATH)

    def _injected(self) -> str:
        settings: dict[str, object] = {
            "viewer": self.hosts.viewer,
            "frames": f"{self.hosts.scheme}://{self.hosts.frame_authority}",
            "home": origin_of(self.visit.url),
            "time": round(self.visit.time.timestamp() * 1000),
            "abridged": self.hosts.abridged.copy(),
        }
        return injected_script(settings)


def _grant(asker: str) -> dict[str, str]:
    return {"Access-Control-Allow-Origin": asker, "Access-Control-Allow-Credentials": "true"}


def _preflight_grant(request: Headers) -> dict[str, str]:
    """CORS headers that allow any preflight.

    Preflights are seldom recorded, and the response that follows decides anyway.
    """
    return _grant(request.get("origin", "")) | {
        "Access-Control-Allow-Methods": request["access-control-request-method"],
        "Access-Control-Allow-Headers": request.get("access-control-request-headers", ""),
    }


def _text(body: bytes) -> str:
    """Decode so that `_bytes` gives back the same bytes, whatever their character set."""
    return body.decode(errors="surrogateescape")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
