"""Access control: a request needs a sign-in, and the app's own host name and origin."""

from urllib.parse import unquote_plus

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import Message, Receive, Scope, Send

from backtrail.ingest.address import ServerAddress
from backtrail.page.hosts import bracketed, is_loopback
from backtrail.ui.failures import failure, signed_out
from backtrail.ui.frame import PageFrame, host_name, own_origin, path_and_query
from backtrail.ui.sign_in.credentials import HANDSHAKE_PATH, is_local_browser, session_of, sign_in
from backtrail.ui.tokens import EXTENSION_API, extension_token, is_bearer, signs_in

_EXTENSION_SCHEMES = ("chrome-extension://", "moz-extension://")
_OPEN_PATHS = ("/static/", "/opensearch.xml", "/feeds/")  # a feed checks a secret of its own
_SIGN_IN_PATHS = ("/sign-in", "/sign-in/resume", HANDSHAKE_PATH)
# A response that sets one of these itself, as the reader view does, keeps its own.
_PROTECTIVE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no-referrer, the app's own forms would be sent with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "X-Frame-Options": "DENY",
}


class Access:
    """Middleware that passes a request to `app`, or answers with a refusal or a sign-in."""

    def __init__(self, app: Starlette) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _PROTECTIVE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        scope["app"] = self._app
        answer = _intercept(PageFrame(Request(scope))) or self._app
        await answer(scope, receive, send_protected)


def _intercept(frame: PageFrame) -> Response | None:
    """The refusal, redirect or sign-in page for a request. None lets it through."""
    request, token, path = frame.request, frame.core.token, frame.request.scope["path"]
    if not _is_own_name(frame.core.server, host_name(request)):
        return Response("Backtrail does not answer to this name.\n", 403, None, "text/plain")
    tokens = (token, extension_token(token)) if path.startswith(EXTENSION_API) else (token,)
    has_token = any(is_bearer(request.headers.get("authorization", ""), each) for each in tokens)
    if _is_foreign(request, has_token):
        return failure(request, 403, "Other sites cannot use Backtrail.")
    only_reads = request.method in ("GET", "HEAD")
    if path in _SIGN_IN_PATHS or (only_reads and path.startswith(_OPEN_PATHS)):
        return None
    if request.method == "GET" and not has_token and (renaming := _to_local_host(frame)):
        return renaming
    if request.method == "GET" and (signing_in := _sign_in_by_link(frame)):
        return signing_in
    request.scope["session"] = session_of(frame)
    if not has_token:
        if not frame.session:
            return _sign_in_page(request)
        if not (only_reads or "origin" in request.headers):
            return failure(request, 403, "A change must come from Backtrail's own pages.")
    request.scope["user"] = "owner"
    return None


def _is_own_name(server: ServerAddress, name: str) -> bool:
    """Whether the app answers to a host name. Any other may be a DNS rebinding attack."""
    return is_loopback(name) or name in map(str.lower, (server.host, *server.network_hosts))


def _to_local_host(frame: PageFrame) -> Response | None:
    """Redirect from `localhost` and its like to one name, since a sign-in holds for one origin."""
    request, name = frame.request, frame.core.server.local_host
    if host_name(request) == name or not is_local_browser(request):
        return None
    port = f":{request.url.port}" if request.url.port else ""
    origin = f"{request.scope['scheme']}://{bracketed(name)}{port}"
    return RedirectResponse(origin + path_and_query(request), 307)


def _sign_in_by_link(frame: PageFrame) -> Response | None:
    """Trade the token in an address for a session, and leave any other `token` parameter."""
    path, _, query = path_and_query(frame.request).partition("?")
    pairs, token, host = query.split("&"), frame.core.token, host_name(frame.request)
    kept = [
        pair
        for pair in pairs
        if not (pair.startswith("token=") and signs_in(token, unquote_plus(pair), host))
    ]
    if kept == pairs:
        return None
    return sign_in(frame, f"{path}?{'&'.join(kept)}" if kept else path)


def _sign_in_page(request: Request) -> Response:
    if "token" not in request.query_params:
        return signed_out(request, path_and_query(request) if request.method == "GET" else "/")
    problem = "That link is not this archive’s, or it has lapsed."
    return signed_out(request, request.scope["raw_path"].decode("latin-1"), problem)


def _is_foreign(request: Request, has_token: bool) -> bool:
    """Whether another origin's page made the request, other than by sending the user here."""
    headers = request.headers
    origin = headers.get("origin")
    if has_token and (origin or "").startswith(_EXTENSION_SCHEMES):
        return False
    if origin not in (None, own_origin(request)):
        return True
    # `same-site` is not enough: that is any other port.
    if headers.get("sec-fetch-site", "none") in ("none", "same-origin"):
        return False
    return request.method != "GET" or headers.get("sec-fetch-dest") != "document"
