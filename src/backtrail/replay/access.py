"""How a browser that is signed in to the app proves that on replay's hosts.

A viewer that does not know a browser sends it to the app, which sends it back with a ticket. The
viewer trades that for a cookie of its own host. The page's frame is sent no cookies, so its hosts
carry a grant in their name. Each of the three opens one visit, and ends with the session.
"""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from backtrail.replay.confinement import PRIVATE
from backtrail.ui.frame import local_path, own_origin
from backtrail.ui.sign_in.sessions import Sessions
from backtrail.ui.tokens import is_bearer, period

TICKET_PATH = "/enter"

_COOKIE = "backtrail-viewer"


def ticket(sessions: Sessions, session: str, visit_id: str) -> str:
    return sessions.credential(session, f"ticket {visit_id} {period()}")


class ReplayAccess:
    """Issues and checks the cookies and grants that open a visit's replay hosts."""

    def __init__(self, sessions: Sessions, token: str) -> None:
        self._sessions = sessions
        self._token = token

    def redeem(self, request: Request, visit_id: str) -> Response:
        """Set the viewer's cookie if the request has a fresh ticket, and redirect to `next`."""
        given, target = (request.query_params.get(name, "") for name in ("ticket", "next"))
        response = RedirectResponse(own_origin(request) + local_path(target), 303, PRIVATE)
        for age in (0, 1):
            if session := self._sessions.verify(given, f"ticket {visit_id} {period(age)}"):
                cookie = self._sessions.credential(session, f"viewer {visit_id}")
                is_secure = request.scope["scheme"] == "https"
                response.set_cookie(_COOKIE, cookie, secure=is_secure, httponly=True)
        return response

    def grant_for_viewer(self, request: Request, visit_id: str) -> str | None:
        """The grant for the frame's hosts: None if not signed in, empty for the token."""
        cookie = request.cookies.get(_COOKIE, "")
        if session := self._sessions.verify(cookie, f"viewer {visit_id}"):
            return self._sessions.credential(session, f"frame {visit_id}")
        return "" if self._has_token(request) else None

    def admits_to_frame(self, request: Request, visit_id: str, grant: str) -> bool:
        return bool(self._sessions.verify(grant, f"frame {visit_id}")) or self._has_token(request)

    def _has_token(self, request: Request) -> bool:
        return is_bearer(request.headers.get("authorization", ""), self._token)
