"""The interest profile: reading it, pruning it and turning it off."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from backtrail.trails.interests import Interests
from backtrail.ui.frame import FormFlag, FormText, Frame

router = APIRouter(prefix="/interests")


@router.get("")
def interests(frame: Frame, months: Annotated[int, Query(ge=1, le=1200)] = 12) -> Response:
    profile = frame.get(Interests).profile(months + 1)
    return frame.render("trails/interests.html", profile=profile, months=months)


@router.post("/prune")
def prune(frame: Frame, word: FormText = "") -> Response:
    frame.get(Interests).prune(word)
    return frame.redirect("/interests", f"“{word.strip()}” stays out of your profile.")


@router.post("/restore")
def restore(frame: Frame, word: FormText = "") -> Response:
    frame.get(Interests).restore(word)
    return frame.redirect("/interests", f"“{word.strip()}” counts again.")


@router.post("/turn")
def turn(frame: Frame, on: FormFlag) -> Response:
    frame.get(Interests).turn(on)
    return frame.redirect("/interests")
