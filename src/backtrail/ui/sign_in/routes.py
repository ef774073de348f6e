"""The sign-in form, the handshake that follows it, and signing out."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from backtrail.ui.amounts import counted
from backtrail.ui.failures import signed_out
from backtrail.ui.frame import FormFlag, FormText, Frame, host_name, local_path, own_origin
from backtrail.ui.sign_in.credentials import HANDSHAKE_PATH, session_of, sign_in
from backtrail.ui.sign_in.sessions import APP, Sessions
from backtrail.ui.tokens import signs_in

router = APIRouter()


@router.get("/sign-in")
def form(frame: Frame) -> Response:
    return frame.redirect("/")


@router.post("/sign-in")
def by_token(frame: Frame, token: FormText = "", next: FormText = "/") -> Response:
    if signs_in(frame.core.token, token, host_name(frame.request)):
        return sign_in(frame, local_path(next))
    problem = "That is not this archive’s link or token."
    return signed_out(frame.request, local_path(next), problem, typed=token)


@router.post("/sign-in/resume")
def resume(frame: Frame, credential: FormText = "", next: FormText = "/") -> Response:
    if session := frame.get(Sessions).verify(credential, APP):
        return sign_in(frame, local_path(next), session)
    return signed_out(frame.request, local_path(next), has_ended=True)


@router.get(HANDSHAKE_PATH)
def handshake(frame: Frame, session: str = "", next: str = "/") -> Response:
    """Challenge the browser once, since only then does it use the password in an address."""
    if session in frame.get(Sessions) and session_of(frame) != session:
        return Response(None, 401, {"WWW-Authenticate": 'Basic realm="Backtrail"'})
    return frame.redirect(own_origin(frame.request) + local_path(next))


@router.get("/sign-in/credential")
def credential(frame: Frame) -> Response:
    """Give `frame.js` a credential with which to sign in again after a browser's restart."""
    session = frame.session
    return PlainTextResponse(frame.get(Sessions).credential(session, APP) if session else "")


@router.get("/sign-out")
def choices(frame: Frame) -> Response:
    return frame.render("sign_in/sign_out.html", browsers=len(frame.get(Sessions)))


@router.post("/sign-out")
def sign_out(frame: Frame, everywhere: FormFlag = False) -> Response:
    sessions, notice = frame.get(Sessions), "You are signed out."
    if everywhere:
        notice = f"Signed out {counted(sessions.end_all(), 'browser')}."
    elif frame.session:
        sessions.end(frame.session)
    return signed_out(frame.request, "/", notice=notice, has_ended=True)
