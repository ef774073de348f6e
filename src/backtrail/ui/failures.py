"""Answers that say what went wrong: JSON under /api, and elsewhere a page."""

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from backtrail.errors import (
    BacktrailError,
    LimitError,
    NotArchivedError,
    UnavailableError,
    UsageError,
)
from backtrail.ui.frame import PageFrame
from backtrail.ui.templating import templates

_STATUS = {UsageError: 400, NotArchivedError: 404, LimitError: 422, UnavailableError: 503}
_HEADINGS = {400: "That cannot be read", 403: "Not allowed", 404: "Not here"}
_MESSAGES = {
    404: "Backtrail has no such page.",
    405: "This address does not take that kind of request.",
    413: "The request is too large.",
}
# A form's policy also holds for the redirects that follow it, and these may end at a replay.
_SIGN_IN_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; "
    "form-action 'self' *.localhost:*; frame-ancestors 'none'"
)


def explain_failures(app: FastAPI) -> None:
    @app.exception_handler(BacktrailError)
    def refused(request: Request, error: BacktrailError) -> Response:
        status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 409)
        return failure(request, status, str(error))

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        faults = (f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors())
        return failure(request, 400, " ".join(faults))

    @app.exception_handler(HTTPException)
    def unroutable(request: Request, error: HTTPException) -> Response:
        message = _MESSAGES.get(error.status_code, error.detail)
        response = failure(request, error.status_code, message)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    def broken(request: Request, _: Exception) -> Response:
        return failure(request, 500, "This is a fault in Backtrail. Its terminal has the details.")


def failure(request: Request, status: int, message: str) -> Response:
    if _wants_json(request):
        return JSONResponse({"error": message}, status)
    page = templates.get_template("failure.html").render(
        heading=_HEADINGS.get(status, "That did not work"),
        message=message,
        # A stranger is told nothing of the archive, not even whether it is recording.
        frame=PageFrame(request) if request.scope.get("user") else None,
    )
    return HTMLResponse(page, status)


def signed_out(
    request: Request,
    target: str,
    problem: str = "",
    *,
    typed: str = "",
    notice: str = "",
    has_ended: bool = False,
) -> Response:
    """The sign-in page, which leads on to the path `target`."""
    challenge = {"WWW-Authenticate": 'Bearer realm="Backtrail"'}
    if _wants_json(request):
        message = "Send the token from `backtrail status` as `Authorization: Bearer TOKEN`."
        return JSONResponse({"error": message}, 401, challenge)
    page = templates.get_template("signed_out.html").render(
        frame=None, target=target, problem=problem, typed=typed, notice=notice, has_ended=has_ended
    )
    return HTMLResponse(page, 401, challenge | {"Content-Security-Policy": _SIGN_IN_POLICY})


def _wants_json(request: Request) -> bool:
    return bool(request.scope["path"].startswith("/api/"))
