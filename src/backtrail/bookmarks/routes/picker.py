"""Making an example, or correcting a match, by pointing at an archived page."""

import secrets
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Response
from starlette.responses import HTMLResponse

from backtrail.bookmarks.method.tree import selector_of
from backtrail.bookmarks.routes.static_page import static_page
from backtrail.bookmarks.service import Bookmarks
from backtrail.bookmarks.store import tidy_name
from backtrail.capture.fetcher.service import Fetching
from backtrail.errors import NotArchivedError, UsageError, about_field
from backtrail.page.urls import typed_url
from backtrail.store.entries import Visit
from backtrail.ui.frame import FormFlag, FormText, Frame

_PICKER_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

router = APIRouter(prefix="/bookmarks")


@router.get("/new")
def new(frame: Frame, url: str = "", name: str = "") -> Response:
    """Open the picker, or ask for an address. It never fetches, since any site can link here."""
    with suppress(NotArchivedError, UsageError):
        if url and not frame.flash.refusal:
            return _to_picker(frame, frame.get(Bookmarks).visit(typed_url(url)), name)
    return frame.render("bookmarks/new.html", url=url, name=name)


@router.post("/new")
def fetch(frame: Frame, url: FormText = "", name: FormText = "") -> Response:
    bookmarks = frame.get(Bookmarks)
    with about_field("url"):
        visit = bookmarks.visit(typed_url(url), fetch=True)
        bookmarks.finder.check(visit)
    return _to_picker(frame, visit, name)


@router.get("/pick/{visit_id}")
def pick(frame: Frame, visit_id: str, name: str = "", correct: int = 0) -> Response:
    bookmarks, visit = frame.get(Bookmarks), frame.visit(visit_id)
    response = frame.render(
        "bookmarks/picker.html",
        visit=visit,
        document=bookmarks.finder.page(visit).document_id,
        name=bookmarks.by_id(correct).name if correct else name,
        correct=correct,
        bookmarks=bookmarks.all(),
    )
    response.headers["Content-Security-Policy"] = _PICKER_POLICY
    return response


@router.post("/pick/{visit_id}/draw")
def draw(
    frame: Frame, visit_id: str, name: FormText = "", correct: Annotated[int, Form()] = 0
) -> Response:
    """Fetch the page again in a browser, for a part that only scripts draw."""
    visit = frame.get(Fetching).fetch_page(frame.visit(visit_id).url, browser=True)
    return _to_picker(frame, visit, name, correct)


@router.post("/pick/{visit_id}")
def save(
    frame: Frame,
    visit_id: str,
    name: FormText = "",
    picked: FormText = "",
    document: FormText = "",
    selector: FormText = "",
    is_correction: FormFlag = False,
    is_absent: FormFlag = False,
) -> Response:
    bookmarks, visit = frame.get(Bookmarks), frame.visit(visit_id)
    with about_field("name"):
        name = tidy_name(name)
    if is_absent:
        bookmarks.correct(name, visit, None)
    else:
        with about_field("selector" if selector.strip() else "picked"):
            selector = selector.strip() or _selector(frame, visit, document, picked)
            (bookmarks.correct if is_correction else bookmarks.add)(name, visit, selector)
    bookmark = bookmarks.named(name)
    if is_correction:
        return frame.redirect(f"/bookmarks/{bookmark.id}/apply?visit={visit.id}", "Corrected.")
    return frame.redirect(f"/bookmarks/{bookmark.id}", "Saved the example.")


@router.get("/pick/{visit_id}/page")
def page_to_point_at(frame: Frame, visit_id: str) -> Response:
    visit, nonce = frame.visit(visit_id), secrets.token_urlsafe()
    html = static_page(frame.core.archive, visit, frame.get(Bookmarks).finder.tree(visit), nonce)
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


def _selector(frame: Frame, visit: Visit, document: str, picked: str) -> str:
    """A CSS selector for the node numbers in `picked`."""
    page, numbers = frame.get(Bookmarks).finder.page(visit), set(picked.split())
    if numbers and document not in ("", page.document_id):
        raise UsageError("A fuller copy of the page has just come in. Point at the part again.")
    nodes = page.features.tree.nodes
    selector = selector_of(node for node in nodes if str(node.start) in numbers)
    if not selector:
        raise UsageError("Click on a part of the page first, or give a CSS selector.")
    return selector


def _to_picker(frame: Frame, visit: Visit, name: str, correct: int = 0) -> Response:
    query = urlencode({"correct": correct} if correct else {"name": name} if name else {})
    return frame.redirect(f"/bookmarks/pick/{visit.id}?{query}".removesuffix("?"))
