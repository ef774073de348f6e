"""The pages of trails and of the interest profile."""

from dataclasses import replace
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response

from backtrail.trails.interests import Interests
from backtrail.trails.interface import FollowedLink
from backtrail.trails.paths import path_of
from backtrail.trails.service import Trails
from backtrail.ui.frame import FormFlag, FormText, Frame, PageNumber

TRAILS_PER_PAGE = 10

router = APIRouter()


@router.get("/trails")
def trails(frame: Frame, q: str = "", page: PageNumber = 1) -> Response:
    listing = frame.get(Trails).listing(q, TRAILS_PER_PAGE + 1, (page - 1) * TRAILS_PER_PAGE)
    found = listing.trails
    return frame.render(
        "trails/trails.html",
        query=q,
        trails=found[:TRAILS_PER_PAGE],
        hidden=listing.hidden,
        path_of=path_of,
        waiting=frame.core.pipeline.stages["trails"].pending(),
        page=page,
        last_page=page + (len(found) > TRAILS_PER_PAGE),
        page_link=lambda page: "/trails?" + urlencode({"q": q, "page": page}),
    )


@router.get("/trails/visit/{visit_id}")
def how_reached(frame: Frame, visit_id: str) -> Response:
    found = frame.get(Trails).context(frame.visit(visit_id))
    before = path_of([*found.before, found.here])
    after = path_of([replace(found.here, link=FollowedLink()), *found.after])
    return frame.render("trails/visit.html", reached=found, before=before, after=after)


@router.get("/trails/through/{visit_id}")
def trail(frame: Frame, visit_id: str) -> Response:
    found = frame.get(Trails).through(frame.visit(visit_id))
    if found is None:
        return frame.redirect(f"/trails/visit/{visit_id}")
    return frame.render("trails/trail.html", trail=found, path_of=path_of)


@router.get("/interests")
def interests(frame: Frame, months: Annotated[int, Query(ge=1, le=1200)] = 12) -> Response:
    profile = frame.get(Interests).profile(months + 1)
    return frame.render("trails/interests.html", profile=profile, months=months)


@router.post("/interests/prune")
def prune(frame: Frame, word: FormText = "") -> Response:
    frame.get(Interests).prune(word)
    return frame.redirect("/interests", f"“{word.strip()}” stays out of your profile.")


@router.post("/interests/restore")
def restore(frame: Frame, word: FormText = "") -> Response:
    frame.get(Interests).restore(word)
    return frame.redirect("/interests", f"“{word.strip()}” counts again.")


@router.post("/interests/turn")
def turn(frame: Frame, on: FormFlag) -> Response:
    frame.get(Interests).turn(on)
    return frame.redirect("/interests")
