"""Error responses: JSON under /api, the form again, or else a page."""

from contextlib import suppress

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from backtrail.errors import (
    BacktrailError,
    LimitError,
    NotArchivedError,
    UnavailableError,
    UsageError,
)
from backtrail.ui.forms import Refusal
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


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(BacktrailError)
    async def refused(request: Request, error: BacktrailError) -> Response:
        status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 409)
        return await _refuse(request, status, str(error), error.field)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        faults = {str(fault["loc"][-1]): fault["msg"] for fault in error.errors()}
        message = " ".join(f"{name}: {text}." for name, text in faults.items())
        return await _refuse(request, 400, message, next(iter(faults), ""))

    @app.exception_handler(HTTPException)
    def unroutable(request: Request, error: HTTPException) -> Response:
        is_opened = request.headers.get("sec-fetch-dest") == "document" and request.method == "GET"
        if error.status_code == 405 and is_opened:  # the address that a form was sent to
            return RedirectResponse("/", 303)
        message = _MESSAGES.get(error.status_code, error.detail)
        response = failure(request, error.status_code, message)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    def broken(request: Request, _: Exception) -> Response:
        return failure(request, 500, "This is a fault in Backtrail. Its terminal has the details.")


async def _refuse(request: Request, status: int, message: str, field: str) -> Response:
    """Answer an error. A form is shown again, with the message and what was typed."""
    frame = PageFrame(request)
    is_form = request.method == "POST" and frame.is_navigation and not _wants_json(request)
    if not (is_form and frame.came_from):
        return await run_in_threadpool(failure, request, status, message)
    typed = {}
    with suppress(RuntimeError):  # an upload's route has read the body itself
        typed = {name: v for name, v in (await request.form()).items() if isinstance(v, str)}
    frame.flash.refusal = Refusal(request.url.path, typed, message, field, status)
    return frame.redirect(frame.came_from)


def failure(request: Request, status: int, message: str) -> Response:
    if _wants_json(request):
        return JSONResponse({"error": message}, status)
    # A stranger is told nothing of the archive, not even whether it is recording.
    frame = PageFrame(request) if request.scope.get("user") else None
    page = templates.get_template("failure.html").render(
        heading=_HEADINGS.get(status, "That did not work"), message=message, frame=frame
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
    """The 401 response: the sign-in page, which leads on to the path `target`, or JSON."""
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
