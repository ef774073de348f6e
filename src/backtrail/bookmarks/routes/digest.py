"""The digest page, made for phones, and the QR code that signs a phone in."""

import re
from collections.abc import Collection
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, Response
from markupsafe import Markup

from backtrail.bookmarks.interface import Bookmark, Part
from backtrail.bookmarks.method.tree import destination
from backtrail.bookmarks.service import Bookmarks
from backtrail.page.dom import parse_dom
from backtrail.ui.amounts import counted
from backtrail.ui.frame import Frame
from backtrail.ui.tokens import invitation

_NO_SCRIPTS = (
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)

router = APIRouter(prefix="/bookmarks")


@router.get("/digest")
def of_all(frame: Frame) -> Response:
    return _digest(frame, frame.get(Bookmarks).all(), is_single=False)


@router.get("/{bookmark_id:int}")
def of_one(frame: Frame, bookmark_id: int) -> Response:
    return _digest(frame, [frame.get(Bookmarks).by_id(bookmark_id)], is_single=True)


@router.post("/refresh")
def refresh(frame: Frame, bookmark: Annotated[int | None, Form()] = None) -> Response:
    bookmarks = frame.get(Bookmarks)
    problems = bookmarks.refresh(bookmarks.by_id(bookmark).name if bookmark else None)
    failed = sum(map(bool, problems.values()))
    notice = f"Refreshed {counted(len(problems) - failed, 'page')}."
    if failed:
        notice += f" {counted(failed, 'page')} could not be fetched."
    return frame.redirect(f"/bookmarks/{bookmark or 'digest'}", notice)


@router.get("/phone")
def phone(frame: Frame, host: str = "") -> Response:
    import segno

    server = frame.core.server
    hosts = server.network_hosts
    host = host if host in hosts else next(iter(hosts), "")
    link = f"{server.url_at(host)}/bookmarks/digest?token="
    link += invitation(frame.core.token, host)
    code = segno.make_qr(link).svg_inline(omitsize=True, title="Sign-in code")
    return frame.render(
        "bookmarks/phone.html", hosts=hosts, host=host, link=link, code=Markup(code)
    )


def excerpt_html(part: Part, new_links: Collection[str] = ()) -> Markup:
    """A part's clean HTML, with pictures from the archive and a mark on each new link."""
    body = parse_dom(f"<body>{part.html}").body
    assert body is not None
    for picture in body.css("img[src]"):
        address = quote(picture.attrs["src"] or "", safe="")
        picture.attrs["src"] = f"/read/{part.visit.id}/image?url={address}"
        picture.attrs["loading"] = "lazy"
    longest = {
        destination(link.attrs["href"] or "", part.visit.url): link
        for link in sorted(body.css("a[href]"), key=lambda link: len(link.text()))
    }
    for url, link in longest.items():
        if url in new_links:
            link.attrs["class"] = "new"
    # The page's own headings rank below those of the digest.
    return Markup(re.sub(r"<(/?)h[1-6]\b", r"<\1h4", body.inner_html or ""))


def _digest(frame: Frame, bookmarks: list[Bookmark], *, is_single: bool) -> Response:
    digests = [(each, frame.get(Bookmarks).digest(each.name)) for each in bookmarks]
    parts = [e.part for _, entries in digests for e in entries if e.part and e.part.found]
    response = frame.render(
        "bookmarks/digest.html",
        digests=digests,
        is_single=is_single,
        excerpt_html=excerpt_html,
        size=sum(part.size for part in parts),
        pages_size=sum({part.visit.id: part.page_size for part in parts}.values()),
    )
    response.headers["Content-Security-Policy"] = _NO_SCRIPTS
    return response
