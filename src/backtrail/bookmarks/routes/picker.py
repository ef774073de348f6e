"""Making an example, or correcting a match, by pointing at an archived page."""

import secrets
from typing import Annotated

from fastapi import APIRouter, Form, Response
from starlette.responses import HTMLResponse

from backtrail.bookmarks.service import Bookmarks
from backtrail.errors import BacktrailError, UsageError
from backtrail.page.urls import typed_url
from backtrail.store.entries import Visit
from backtrail.ui.frame import Frame

_PICKER_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

Text = Annotated[str, Form()]

router = APIRouter(prefix="/bookmarks")


@router.get("/new")
def new(frame: Frame, url: str = "", name: str = "") -> Response:
    """Only a form makes Backtrail fetch: any site can send the user to this address."""
    try:
        visit = frame.core.archive.catalog.nearest_visit(typed_url(url)) if url else None
    except UsageError as error:
        return _choose_page(frame, url, name, str(error))
    return _picker(frame, visit, name=name) if visit else _choose_page(frame, url, name)


@router.post("/new")
def fetch(frame: Frame, url: Text = "", name: Text = "") -> Response:
    try:
        visit = frame.get(Bookmarks).visit(typed_url(url), fetch=True)
    except BacktrailError as error:
        return _choose_page(frame, url, name, str(error))
    return _picker(frame, visit, name=name)


@router.get("/pick/{visit_id}")
def pick(frame: Frame, visit_id: str, correct: int = 0) -> Response:
    name = frame.get(Bookmarks).by_id(correct).name if correct else ""
    return _picker(frame, frame.visit(visit_id), name=name, is_correction=bool(correct))


@router.post("/pick/{visit_id}")
def save(
    frame: Frame,
    visit_id: str,
    name: Text = "",
    picked: Text = "",
    selector: Text = "",
    is_correction: Annotated[bool, Form()] = False,
    is_absent: Annotated[bool, Form()] = False,
) -> Response:
    bookmarks, visit = frame.get(Bookmarks), frame.visit(visit_id)
    try:
        if is_absent:
            bookmarks.correct(name, visit, None)
        else:
            teach = bookmarks.correct if is_correction else bookmarks.add
            teach(name, visit, selector.strip() or _selector(frame, visit, picked))
    except BacktrailError as error:
        typed = {"name": name, "picked": picked, "selector": selector}
        return _picker(frame, visit, str(error), is_correction=is_correction, **typed)
    bookmark = bookmarks.named(name)
    if is_correction:
        return frame.redirect(f"/bookmarks/{bookmark.id}/apply?visit={visit.id}", "Corrected.")
    return frame.redirect(f"/bookmarks/{bookmark.id}", "Saved the example.")


@router.get("/pick/{visit_id}/page")
def still_page(frame: Frame, visit_id: str) -> Response:
    from backtrail.bookmarks.routes.still import still

    visit, nonce = frame.visit(visit_id), secrets.token_urlsafe()
    html = still(frame.core.archive, visit, frame.get(Bookmarks).finder.tree(visit), nonce)
    headers = {
        # The sandbox gives it an origin of its own, also if it is opened in a tab.
        "Content-Security-Policy": (
            f"sandbox allow-scripts; default-src 'none'; script-src 'nonce-{nonce}'; "
            "style-src 'unsafe-inline' data:; img-src data:; font-src data:; base-uri 'none'; "
            "form-action 'none'; frame-ancestors 'self'"
        ),
        "Connection-Allowlist": "(); webrtc=block",
        "Cross-Origin-Opener-Policy": "unsafe-none",  # browsers refuse any other with a sandbox
        "X-Frame-Options": "SAMEORIGIN",
    }
    return HTMLResponse(html, 200, headers)


def _selector(frame: Frame, visit: Visit, picked: str) -> str:
    """`picked` has the numbers of nodes, which the still page carries as attributes."""
    from backtrail.bookmarks.method.tree import selector_of

    numbers = set(picked.split())
    nodes = frame.get(Bookmarks).finder.tree(visit).nodes
    selector = selector_of(node for node in nodes if str(node.start) in numbers)
    if not selector:
        raise UsageError("Click on a part of the page first, or give a CSS selector.")
    return selector


def _choose_page(frame: Frame, url: str, name: str, refusal: str = "") -> Response:
    status = 400 if refusal else 200
    return frame.render("bookmarks/new.html", status, url=url, name=name, refusal=refusal)


def _picker(
    frame: Frame, visit: Visit, refusal: str = "", *, is_correction: bool = False, **typed: str
) -> Response:
    frame.get(Bookmarks).finder.check(visit)
    response = frame.render(
        "bookmarks/picker.html",
        400 if refusal else 200,
        visit=visit,
        refusal=refusal,
        is_correction=is_correction,
        bookmarks=frame.get(Bookmarks).all(),
        **typed,
    )
    response.headers["Content-Security-Policy"] = _PICKER_POLICY
    return response
