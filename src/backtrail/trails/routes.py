"""Visits joined by the links that were followed."""

from dataclasses import replace
from urllib.parse import urlencode

from fastapi import APIRouter, Response

from backtrail.trails.model import FollowedLink
from backtrail.trails.paths import path_of
from backtrail.trails.service import Trails
from backtrail.ui.frame import Frame, PageNumber

TRAILS_PER_PAGE = 10

router = APIRouter(prefix="/trails")


@router.get("")
def trails(frame: Frame, q: str = "", page: PageNumber = 1) -> Response:
    core = frame.core
    listing = frame.get(Trails).listing(q, TRAILS_PER_PAGE + 1, (page - 1) * TRAILS_PER_PAGE)
    found = listing.trails
    return frame.render(
        "trails/trails.html",
        query=q,
        trails=found[:TRAILS_PER_PAGE],
        hidden=listing.hidden,
        path_of=path_of,
        waiting=core.pipeline.stages["trails"].pending(),
        page=page,
        last_page=page + (len(found) > TRAILS_PER_PAGE),
        page_link=lambda page: "/trails?" + urlencode({"q": q, "page": page}),
    )


@router.get("/visit/{visit_id}")
def how_reached(frame: Frame, visit_id: str) -> Response:
    found = frame.get(Trails).context(frame.visit(visit_id))
    before = path_of([*found.before, found.here])
    after = path_of([replace(found.here, link=FollowedLink()), *found.after])
    return frame.render("trails/visit.html", reached=found, before=before, after=after)


@router.get("/through/{visit_id}")
def trail(frame: Frame, visit_id: str) -> Response:
    found = frame.get(Trails).through(frame.visit(visit_id))
    if found is None:
        return frame.redirect(f"/trails/visit/{visit_id}")
    return frame.render("trails/trail.html", trail=found, path_of=path_of)
