"""The application behind every `*.localhost` host."""

from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import Receive, Scope, Send

from backtrail.ingest.address import ServerAddress
from backtrail.ingest.annotations import StarKeeper
from backtrail.page.hosts import bracketed
from backtrail.replay.access import TICKET_PATH, ReplayAccess
from backtrail.replay.assets import notice
from backtrail.replay.confinement import (
    PRIVATE,
    may_ask_content,
    may_ask_viewer,
    may_leave_visit,
    may_post,
)
from backtrail.replay.playback import Playback
from backtrail.replay.snapshots import visit_to_replay
from backtrail.replay.starring import Starring
from backtrail.replay.viewer import Viewer
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.ui.frame import path_and_query
from backtrail.ui.replay_hosts import (
    ReplayHost,
    VisitHosts,
    can_confine_scripts,
    parse_host,
    visit_label,
)

MAX_REQUEST_BYTES = 8 * 2**20


class ReplayApp:
    """The ASGI app that checks access to replay's hosts, and serves viewers and content."""

    def __init__(
        self,
        archive: Archive,
        server: ServerAddress,
        access: ReplayAccess,
        keeper: StarKeeper | None = None,
    ) -> None:
        self._archive = archive
        self._server = server
        self._access = access
        self._viewer = Viewer(archive, server.url_at(server.local_host), Starring(archive, keeper))
        self._playback = lru_cache(maxsize=32)(self._start_playback)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return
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
        host = parse_host(self._archive.key, request.headers.get("host", ""))
        may_ask = may_ask_content if host and host.origin_label else may_ask_viewer
        # Whoever may not ask learns nothing, not even whether the label was right.
        if not host or not may_ask(request.headers):
            return self._not_found(request)
        if host.origin_label:
            return self._content(request, host, body)
        path = request.scope["path"]
        if not can_confine_scripts(request.headers.get("user-agent", "")):
            return self._to_app(request, f"/copy/{host.visit_id}")
        if path == TICKET_PATH:
            return self._access.redeem(request, host.visit_id)
        if path in ("/follow", "/seek") and not may_leave_visit(request.headers):
            return self._not_found(request)
        grant = self._access.grant_for_viewer(request, host.visit_id)
        if grant is None:
            query = urlencode({"next": path_and_query(request)})
            return self._to_app(request, f"/replay/{host.visit_id}?{query}")
        playback = self._playback_of(request, host.visit_id, grant)
        if playback is None:
            return self._not_found(request)
        return self._view(request, playback, body)

    def _view(self, request: Request, playback: Playback, body: bytes) -> Response:
        path, viewer = request.scope["path"], self._viewer
        passage, url = (request.query_params.get(name, "") for name in ("passage", "url"))
        if path == "/seek":
            return viewer.seek(playback, passage)
        if path == "/follow":
            return viewer.follow(playback, url, is_tried="tried" in request.query_params)
        if may_post(request.method, request.headers):
            if path == "/star":
                return viewer.handle_button(playback, body)
            if path == "/stand-in":
                return viewer.stand_in(playback, passage, body.decode(errors="replace"))
            if path == "/route":
                return viewer.route(playback, url)
        if path == "/" and (wanted := request.query_params.get("open")):
            return viewer.open(playback, wanted)
        return viewer.answer(playback, path, is_cited="cited" in request.query_params)

    def _content(self, request: Request, host: ReplayHost, body: bytes) -> Response:
        is_admitted = self._access.admits_to_frame(request, host.visit_id, host.grant)
        playback = self._playback_of(request, host.visit_id, host.grant) if is_admitted else None
        hosts = (
            playback.hosts if playback else self._hosts(host.visit_id, *_port_and_scheme(request))
        )
        origin, target = hosts.recorded_origin(host.origin_label), path_and_query(request)
        if origin is None or not target.startswith("/"):
            return self._not_found(request)
        url = origin + hosts.restore(target)
        if request.headers.get("sec-fetch-dest") == "document":
            # In a tab of its own, nothing would keep the page from leaving for the live web.
            viewer = f"{hosts.viewer}/follow?url={quote(url, safe='')}"
            return RedirectResponse(viewer, 303, PRIVATE)
        if playback is None:
            return self._not_found(request)
        return playback.answer(request.method, url, request.headers, body)

    def _to_app(self, request: Request, path: str) -> Response:
        return RedirectResponse(self._app_url(*_port_and_scheme(request)) + path, 303, PRIVATE)

    def _app_url(self, port: int, scheme: str) -> str:
        # At the port that the browser used, which may be a forwarded one.
        return f"{scheme}://{bracketed(self._server.local_host)}:{port}"

    def _not_found(self, request: Request) -> Response:
        if request.headers.get("sec-fetch-dest", "document") != "document":
            return _refusal(404)
        return notice("This visit is not in the archive", app_url=self._viewer.app_url)

    def _playback_of(self, request: Request, visit_id: str, grant: str) -> Playback | None:
        visit = visit_to_replay(self._archive.catalog, visit_id)
        return self._playback(visit, *_port_and_scheme(request), grant) if visit else None

    def _start_playback(self, visit: Visit, port: int, scheme: str, grant: str) -> Playback:
        hosts = self._hosts(visit.id, port, scheme, grant)
        return Playback(self._archive, visit, hosts, self._app_url(port, scheme))

    def _hosts(self, visit_id: str, port: int, scheme: str, grant: str = "") -> VisitHosts:
        return VisitHosts(visit_label(self._archive.key, visit_id), port, scheme, grant)


def _port_and_scheme(request: Request) -> tuple[int, str]:
    scheme, port = request.scope["scheme"], request.headers["host"].partition(":")[2]
    if port.isascii() and port.isdigit() and len(port) <= 5:
        return int(port), scheme
    return 443 if scheme == "https" else 80, scheme


def _refusal(status: int) -> Response:
    headers = PRIVATE | {
        "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
        "Cross-Origin-Resource-Policy": "same-origin",
    }
    return Response("Not archived.\n", status, headers, "text/plain")
