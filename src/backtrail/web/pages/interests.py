"""The interest profile: reading it, pruning it and turning it off."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response

from backtrail.web.frame import Frame

router = APIRouter(prefix="/interests")


@router.get("")
def interests(frame: Frame, months: Annotated[int, Query(ge=1, le=1200)] = 12) -> Response:
    profile = frame.backtrail.trails.interests.profile(months + 1)
    return frame.render("interests.html", profile=profile, months=months)


@router.post("/prune")
def prune(frame: Frame, word: Annotated[str, Form()] = "") -> Response:
    frame.backtrail.trails.interests.prune(word)
    return frame.redirect("/interests", f"“{word.strip()}” stays out of your profile.")


@router.post("/restore")
def restore(frame: Frame, word: Annotated[str, Form()] = "") -> Response:
    frame.backtrail.trails.interests.restore(word)
    return frame.redirect("/interests", f"“{word.strip()}” counts again.")


@router.post("/turn")
def turn(frame: Frame, on: Annotated[bool, Form()]) -> Response:
    frame.backtrail.trails.interests.turn(on)
    return frame.redirect("/interests")
