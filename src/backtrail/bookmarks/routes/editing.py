"""The list of bookmarks, and changing one."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile

from backtrail.bookmarks.interface import MAX_EXPORT_BYTES, format_period
from backtrail.bookmarks.routes.digest import excerpt_html
from backtrail.bookmarks.service import Bookmarks
from backtrail.errors import about_field
from backtrail.page.urls import typed_url
from backtrail.ui.amounts import counted
from backtrail.ui.frame import FormText, Frame, own_origin

_PERIODS = [timedelta(hours=hours) for hours in (0.5, 1, 6, 24, 7 * 24)]


router = APIRouter(prefix="/bookmarks")


@router.get("")
def listing(frame: Frame) -> Response:
    bookmarks = frame.get(Bookmarks).all()
    return frame.render("bookmarks/list.html", bookmarks=bookmarks, period=format_period)


@router.get("/export")
def export(frame: Frame) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="backtrail-bookmarks.json"'}
    return Response(frame.get(Bookmarks).export(), 200, headers, "application/json")


@router.post("/import", max_body_size=MAX_EXPORT_BYTES)
def import_(frame: Frame, file: UploadFile) -> Response:
    with about_field("file"):
        names = frame.get(Bookmarks).import_(file.file.read())
    return frame.redirect("/bookmarks", f"Imported {counted(len(names), 'bookmark')}.")


@router.get("/{bookmark_id:int}/edit")
def edit(frame: Frame, bookmark_id: int) -> Response:
    bookmark = frame.get(Bookmarks).by_id(bookmark_id)
    return frame.render(
        "bookmarks/edit.html",
        bookmark=bookmark,
        texts=frame.get(Bookmarks).example_texts(bookmark.name),
        feed_url=own_origin(frame.request) + bookmark.feed_path,
        periods={p: format_period(p) for p in sorted({*_PERIODS, bookmark.every or _PERIODS[0]})},
    )


@router.get("/{bookmark_id:int}/apply")
def applied(frame: Frame, bookmark_id: int, visit: str) -> Response:
    bookmarks = frame.get(Bookmarks)
    bookmark = bookmarks.by_id(bookmark_id)
    part = bookmarks.get(bookmark.name, frame.visit(visit))
    latest_visits = bookmarks.digests().latest_visits
    followed = {each.page for site in bookmark.sites for each in latest_visits(site, 1)}
    return frame.render(
        "bookmarks/applied.html",
        bookmark=bookmark,
        part=part,
        excerpt_html=excerpt_html,
        is_followed=part.visit.page in followed,
    )


@router.post("/{bookmark_id:int}/apply")
def apply(frame: Frame, bookmark_id: int, url: FormText = "") -> Response:
    bookmarks = frame.get(Bookmarks)
    bookmark = bookmarks.by_id(bookmark_id)
    visit = bookmarks.visit_for(bookmark, typed_url(url))
    return frame.redirect(f"/bookmarks/{bookmark_id}/apply?visit={visit.id}")


@router.post("/{bookmark_id:int}/follow")
def follow(frame: Frame, bookmark_id: int, url: FormText) -> Response:
    frame.get(Bookmarks).follow(_name(frame, bookmark_id), typed_url(url))
    return frame.redirect(f"/bookmarks/{bookmark_id}", "The page is now in the digest.")


@router.post("/{bookmark_id:int}/unfollow")
def unfollow(frame: Frame, bookmark_id: int, url: FormText) -> Response:
    frame.get(Bookmarks).unfollow(_name(frame, bookmark_id), typed_url(url))
    return _back(frame, bookmark_id, "The page is no longer in the digest.")


@router.post("/{bookmark_id:int}/unlearn")
def unlearn(frame: Frame, bookmark_id: int, example: Annotated[int, Form()]) -> Response:
    frame.get(Bookmarks).remove_example(_name(frame, bookmark_id), example)
    return _back(frame, bookmark_id, "Removed the example, and what was learned from it.")


@router.post("/{bookmark_id:int}/rename")
def rename(frame: Frame, bookmark_id: int, name: FormText = "") -> Response:
    frame.get(Bookmarks).rename(_name(frame, bookmark_id), name)
    return _back(frame, bookmark_id, "Renamed.")


@router.post("/{bookmark_id:int}/schedule")
def schedule(
    frame: Frame, bookmark_id: int, seconds: Annotated[int, Form(ge=0, le=10**9)]
) -> Response:
    every = timedelta(seconds=seconds) or None
    frame.get(Bookmarks).schedule(_name(frame, bookmark_id), every)
    notice = f"It is refreshed every {format_period(every)}." if every else "Its schedule is off."
    return _back(frame, bookmark_id, notice)


@router.post("/{bookmark_id:int}/renew")
def renew(frame: Frame, bookmark_id: int) -> Response:
    frame.get(Bookmarks).renew_feed(_name(frame, bookmark_id))
    return _back(frame, bookmark_id, "The feed has a new address. The old one no longer works.")


@router.post("/{bookmark_id:int}/delete")
def delete(frame: Frame, bookmark_id: int) -> Response:
    frame.get(Bookmarks).delete(_name(frame, bookmark_id))
    return frame.redirect("/bookmarks", "Deleted the bookmark. Its pages stay in the archive.")


def _name(frame: Frame, bookmark_id: int) -> str:
    return frame.get(Bookmarks).by_id(bookmark_id).name


def _back(frame: Frame, bookmark_id: int, notice: str) -> Response:
    return frame.redirect(f"/bookmarks/{bookmark_id}/edit", notice)
