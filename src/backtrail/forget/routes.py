"""The pages for forgetting and thinning. Each shows what would go before it asks."""

import re
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, Field

from backtrail.errors import NotArchivedError, UsageError, about_field
from backtrail.forget.interface import MAX_DAYS, Preview
from backtrail.forget.service import Forgetting
from backtrail.forget.thinning import Thinning
from backtrail.ui.frame import FormFlag, FormText, Frame, local_path
from backtrail.ui.selections import typed_selection

ERASED = "Erased. Your browser’s own history and cache, and any backups, still have these pages."

# Pages that show one visit or trail, and may be gone after an erasure.
_ABOUT_ONE = re.compile(r".*/([0-9a-f]{16,}|\d+)(/|\?|$)")

router = APIRouter()


class ForgetForm(BaseModel):
    """The form that says what to forget. Any page can post it, with any number of `visit`s."""

    url: str = ""
    site: str = ""
    query: str = ""
    since: str = Field("", alias="from")
    until: str = Field("", alias="to")
    visit: list[str] = []


@router.get("/forget")
def choose(frame: Frame) -> Response:
    return frame.render("forget/choose.html")


@router.post("/forget")
def preview(frame: Frame, choice: Annotated[ForgetForm, Form()]) -> Response:
    typed = choice.model_dump(by_alias=True, exclude={"visit"})
    selection = typed_selection(*(part or None for part in typed.values()))
    planned = frame.get(Forgetting).preview(replace(selection, visits=tuple(choice.visit) or None))
    if planned.is_empty:
        raise NotArchivedError(planned.remainder or "Nothing in the archive matches.")
    if frame.came_from == "/forget":
        frame.flash.keep_draft("/forget", typed)
    return ask_to_erase(frame, "forget/confirm.html", planned)


def ask_to_erase(frame: Frame, template: str, preview: Preview, **context: object) -> Response:
    """Redirect to a confirmation page with an address of its own, so Back and reload work."""
    context |= {"preview": preview, "back": frame.came_from or "/"}
    frame.flash.question = preview.token, template, context
    return frame.redirect(f"/erase/{preview.token}")


@router.get("/erase/{token}")
def question(frame: Frame, token: str) -> Response:
    is_open = frame.get(Forgetting).is_previewed(token)
    if not (is_open and frame.flash.question and frame.flash.question[0] == token):
        return frame.redirect("/forget", "That preview has lapsed.")
    _, template, context = frame.flash.question
    return frame.render(template, **context)


@router.post("/erase")
def erase(frame: Frame, preview: FormText, back: FormText = "/") -> Response:
    erase_previewed(frame, preview)
    # A search's address would show the forgotten words again.
    path = local_path(back)
    return frame.redirect("/" if _ABOUT_ONE.match(path) or "q=" in path else path)


def erase_previewed(frame: Frame, token: str) -> None:
    frame.get(Forgetting).forget(token)
    for flash in frame.request.app.state.flashes.values():
        flash.clear()  # a preview quotes what is now forgotten
    frame.notify(ERASED)


@router.get("/thinning")
def thinning_form(frame: Frame) -> Response:
    return frame.render("forget/thinning.html", days=frame.get(Thinning).days(), saving=None)


@router.post("/thinning")
def set_thinning(frame: Frame, days: FormText = "", confirmed: FormFlag = False) -> Response:
    thinning, age = frame.get(Thinning), parse_days(days)
    if age and not confirmed and (saving := thinning.preview(age)).visits:
        return frame.render("forget/thinning.html", days=age, saving=saving)
    thinning.set_days(age)
    if age and confirmed:
        return frame.redirect("/thinning", thinning.thin(age).outcome)
    return frame.redirect("/thinning", "Saved." if age else "Nothing is thinned.")


def parse_days(text: str) -> int | None:
    """Parse a form's field `days`; None if it is blank."""
    text = text.strip()
    with about_field("days"):
        if text and not (text.isdecimal() and len(text) < 6 and 1 <= int(text) <= MAX_DAYS):
            raise UsageError(f"The number of days must be a whole number from 1 to {MAX_DAYS:,}.")
    return int(text) if text else None
