"""How a client is handed its session, and how it presents it.

A browser sends a cookie to every port of its host, so on loopback any other local server would get
it. What a browser keeps for HTTP Basic authentication is bound to the port. So a redirect hands it
the credential as a password in the address, and it sends that with every later request, unasked.
It forgets it when it quits; `sign-in.js` then restores it from the origin's local storage.
"""

import base64
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from backtrail.page.hosts import is_loopback
from backtrail.store.digests import keyed_digest
from backtrail.ui.frame import PageFrame, host_name, own_origin
from backtrail.ui.sign_in.sessions import APP, Sessions

# At the root, since a browser volunteers a password only below the folder that asked for it.
HANDSHAKE_PATH = "/signing-in"

_COOKIE_SECONDS = 400 * 86400  # the longest that browsers allow


def sign_in(frame: PageFrame, target: str, session: str | None = None) -> Response:
    """Sign the client in, starting a session if it has none, and redirect it to `target`."""
    request, sessions = frame.request, frame.get(Sessions)
    session = session or session_of(frame) or sessions.start()
    credential = sessions.credential(session, APP)
    if is_local_browser(request):
        origin = own_origin(request).replace("://", f"://backtrail:{credential}@")
        query = urlencode({"session": session, "next": target})
        return RedirectResponse(f"{origin}{HANDSHAKE_PATH}?{query}", 303)
    # Browsers elsewhere come over TLS. `Port` is for scripts, whose cookie jars may honour it.
    cookie = f"{_cookie_name(frame)}={credential}; Max-Age={_COOKIE_SECONDS}; Path=/; HttpOnly"
    cookie += "; SameSite=lax" + ("; Secure" if request.scope["scheme"] == "https" else "")
    cookie += f"; Port={request.url.port}" if request.url.port else ""
    return RedirectResponse(own_origin(request) + target, 303, {"Set-Cookie": cookie})


def session_of(frame: PageFrame) -> str | None:
    """The live session that a request presents, as a password or as a cookie."""
    sessions, request = frame.get(Sessions), frame.request
    cookie = request.cookies.get(_cookie_name(frame), "")
    return sessions.verify(_password(request), APP) or sessions.verify(cookie, APP)


def is_local_browser(request: Request) -> bool:
    is_browser = any(h in request.headers for h in ("sec-fetch-dest", "upgrade-insecure-requests"))
    return is_browser and is_loopback(host_name(request))


def _password(request: Request) -> str:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    try:
        pair = base64.b64decode(encoded).decode() if scheme.lower() == "basic" else ""
    except ValueError:
        return ""
    return pair.partition(":")[2]


def _cookie_name(frame: PageFrame) -> str:
    """The session cookie's name, which differs between two homes on one machine."""
    return f"backtrail-{keyed_digest(frame.core.token.encode(), 'cookie', '')[:12]}"
