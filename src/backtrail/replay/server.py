"""The application behind every `*.localhost` host."""

from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from backtrail.replay.confinement import (
    PRIVATE,
    may_ask_content,
    may_ask_viewer,
    may_leave_visit,
)
from backtrail.replay.playback import Playback
from backtrail.replay.snapshots import as_shown
from backtrail.replay.viewer import Viewer
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.ui.replay_hosts import VisitHosts, parse_host, visit_label

MAX_REQUEST_BYTES = 8 * 2**20


def create_replay_app(archive: Archive, app_url: str) -> ASGIApp:
    """`app_url` is where the banner's links to search and to the reader view lead."""
    return _ReplayApp(archive, app_url)


class _ReplayApp:
    def __init__(self, archive: Archive, app_url: str) -> None:
        self._archive = archive
        self._viewer = Viewer(archive, app_url)
        self._playback = lru_cache(maxsize=32)(self._start_playback)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        elif scope["type"] == "http":
            with suppress(ClientDisconnect):
                response = await self._respond(Request(scope, receive))
                await response(scope, receive, send)

    async def _respond(self, request: Request) -> Response:
        body = bytearray()
        async for piece in request.stream():
            body += piece
            if len(body) > MAX_REQUEST_BYTES:
                return _refusal(413)
        return await run_in_threadpool(self._answer, request, bytes(body))

    def _answer(self, request: Request, body: bytes) -> Response:
        host = request.headers.get("host", "")
        visit_id, origin_label = parse_host(self._archive.key, host) or ("", "")
        may_ask = may_ask_content if origin_label else may_ask_viewer
        # Whoever may not ask learns nothing, not even whether the label was right.
        if not visit_id or not may_ask(request.headers):
            return self._nothing_here(request)
        visit = as_shown(self._archive.catalog, visit_id)
        if visit is None:
            return self._nothing_here(request)
        scheme, port = request.scope["scheme"], host.partition(":")[2]
        if not (port.isascii() and port.isdigit() and len(port) <= 5):
            port = "443" if scheme == "https" else "80"
        playback = self._playback(visit, int(port), scheme)
        if origin_label:
            return self._content(playback, origin_label, request, body)
        path = request.scope["path"]
        if path not in ("/follow", "/seek"):
            return self._viewer.answer(playback, path)
        if not may_leave_visit(request.headers):
            return self._nothing_here(request)
        if path == "/seek":
            return self._viewer.seek(playback, request.query_params.get("passage", ""))
        return self._viewer.follow(playback, request.query_params.get("url", ""))

    def _content(self, playback: Playback, label: str, request: Request, body: bytes) -> Response:
        origin = playback.hosts.recorded_origin(label)
        path, query = request.scope["raw_path"], request.scope["query_string"]
        if origin is None or not path.startswith(b"/"):
            return self._nothing_here(request)
        target = (path + b"?" + query if query else path).decode("latin-1")
        url = origin + playback.hosts.restore(target)
        if request.headers.get("sec-fetch-dest") == "document":
            # In a tab of its own, nothing would keep the page from leaving for the live web.
            viewer = f"{playback.hosts.viewer}/follow?url={quote(url, safe='')}"
            return RedirectResponse(viewer, 303, PRIVATE)
        return playback.answer(request.method, url, request.headers, body)

    def _nothing_here(self, request: Request) -> Response:
        if request.headers.get("sec-fetch-dest", "document") != "document":
            return _refusal(404)
        return self._viewer.notice("This visit is not in the archive")

    def _start_playback(self, visit: Visit, port: int, scheme: str) -> Playback:
        hosts = VisitHosts(visit_label(self._archive.key, visit.id), port, scheme)
        return Playback(self._archive, visit, hosts)


def _refusal(status: int) -> Response:
    headers = PRIVATE | {
        "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
        "Cross-Origin-Resource-Policy": "same-origin",
    }
    return Response("Not archived.\n", status, headers, "text/plain")
