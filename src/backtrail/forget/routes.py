"""Forgetting: choose, see what would go, confirm."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, Field

from backtrail.errors import UsageError
from backtrail.forget.service import Forgetting
from backtrail.ui.choosing import typed_selection
from backtrail.ui.frame import Frame

ERASED = "Erased. Your browser’s own history and cache, and any backups, still have these pages."

router = APIRouter()


class Choice(BaseModel):
    """Any page can post these fields to /forget, and `visit` as often as it likes."""

    url: str = ""
    site: str = ""
    query: str = ""
    since: str = Field("", alias="from")
    until: str = Field("", alias="to")
    visit: list[str] = []


@router.get("/forget")
def choose(frame: Frame) -> Response:
    return frame.render("forget/choose.html", choice=Choice.model_validate({}), refusal="")


@router.post("/forget")
def preview(frame: Frame, choice: Annotated[Choice, Form()]) -> Response:
    typed = (choice.url, choice.site, choice.query, choice.since, choice.until)
    try:
        selection = typed_selection(*(part or None for part in typed))
        selection = replace(selection, visits=tuple(choice.visit) or None)
        doomed = frame.get(Forgetting).preview(selection)
    except UsageError as error:
        return frame.render("forget/choose.html", 400, choice=choice, refusal=str(error))
    if doomed.is_empty:
        refusal = doomed.remainder or "Nothing in the archive matches."
        return frame.render("forget/choose.html", choice=choice, refusal=refusal)
    return frame.render("forget/confirm.html", preview=doomed)


@router.post("/erase")
def erase(frame: Frame, preview: Annotated[str, Form()]) -> Response:
    frame.get(Forgetting).forget(preview)
    return frame.redirect("/", ERASED)
