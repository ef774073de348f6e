"""Who may ask the app anything: its owner, by one of its own names, from one of its own pages."""

import hmac
from urllib.parse import unquote_plus

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from backtrail.ingest.address import ServerAddress
from backtrail.page.hosts import is_loopback
from backtrail.store.digests import keyed_digest
from backtrail.ui.failures import failure, signed_out
from backtrail.ui.frame import host_name, own_origin
from backtrail.ui.tokens import EXTENSION_API, extension_token, invitation

_COOKIE_SECONDS = 400 * 86400  # the longest that browsers allow
_EXTENSION_SCHEMES = ("chrome-extension://", "moz-extension://")
_OPEN_PATHS = ("/static/", "/opensearch.xml", "/feeds/")  # a feed checks a secret of its own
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
    """Lets a request through to `app`, or answers it with a refusal or a sign-in."""

    def __init__(self, app: ASGIApp, server: ServerAddress, token: str) -> None:
        self._app = app
        self._server = server
        self._token = token
        # Cookies ignore ports, so two homes on one machine need two names.
        self._cookie_name = f"backtrail-{keyed_digest(token.encode(), 'cookie', '')[:12]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _PROTECTIVE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = self._intercept(Request(scope)) or self._app
        await answer(scope, receive, send_protected)

    def _intercept(self, request: Request) -> Response | None:
        if not self._is_own_name(host_name(request)):
            return Response("Backtrail does not answer to this name.\n", 403, None, "text/plain")
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        tokens = [self._token]
        if request.scope["path"].startswith(EXTENSION_API):
            tokens.append(extension_token(self._token))
        has_token = scheme.lower() == "bearer" and any(
            _same(credentials.strip(), t) for t in tokens
        )
        if _is_foreign(request, has_token):
            return failure(request, 403, "Other sites cannot use Backtrail.")
        if request.method == "GET" and (signing_in := self._sign_in(request)):
            return signing_in
        only_reads = request.method in ("GET", "HEAD")
        if only_reads and request.scope["path"].startswith(_OPEN_PATHS):
            return None
        if not has_token:
            if not _same(request.cookies.get(self._cookie_name, ""), self._cookie(request)):
                return signed_out(request)
            if not (only_reads or "origin" in request.headers):
                return failure(request, 403, "A change must come from Backtrail's own pages.")
        request.scope["user"] = "owner"
        return None

    def _is_own_name(self, name: str) -> bool:
        """Any other name may be a site's own, pointed at this machine to get round the browser."""
        server = self._server
        own_names = map(str.lower, (server.host, *server.network_hosts))
        return is_loopback(name) or name in own_names

    def _sign_in(self, request: Request) -> Response | None:
        """Trades the token in an address for a cookie. An archived address may have its own."""
        pairs = request.scope["query_string"].decode("latin-1").split("&")
        host = host_name(request)
        keys = (self._token, invitation(self._token, host), invitation(self._token, host, age=1))
        kept = [
            pair
            for pair in pairs
            if not any(_same(unquote_plus(pair).replace(" ", ""), f"token={key}") for key in keys)
        ]
        if kept == pairs:
            return None
        target = own_origin(request) + request.scope["raw_path"].decode("latin-1")
        response = RedirectResponse(f"{target}?{'&'.join(kept)}" if kept else target, 303)
        response.set_cookie(
            self._cookie_name,
            self._cookie(request),
            max_age=_COOKIE_SECONDS,
            secure=request.scope["scheme"] == "https",
            httponly=True,
            samesite="lax",  # links from a replay, which is another site, must arrive signed in
        )
        return response

    def _cookie(self, request: Request) -> str:
        """Servers on this host's other ports get it too, so it is not the token, and no page
        shows the token: it opens neither the proxy nor the app under another name."""
        return keyed_digest(self._token.encode(), "cookie", host_name(request))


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


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
