"""Setting the age at which visits are thinned. The saving is shown first."""

from fastapi import APIRouter, Response

from backtrail.errors import UsageError, about_field
from backtrail.forget.thinning import Thinning
from backtrail.ui.frame import FormFlag, FormText, Frame

MAX_DAYS = 36_500

router = APIRouter(prefix="/thinning")


@router.get("")
def form(frame: Frame) -> Response:
    return frame.render("forget/thinning.html", days=frame.get(Thinning).days(), saving=None)


@router.post("")
def set_days(frame: Frame, days: FormText = "", confirmed: FormFlag = False) -> Response:
    thinning, text = frame.get(Thinning), days.strip()
    with about_field("days"):
        if text and not (text.isdecimal() and len(text) < 6 and 1 <= int(text) <= MAX_DAYS):
            raise UsageError(f"The number of days must be a whole number from 1 to {MAX_DAYS:,}.")
    age = int(text) if text else None
    if age and not confirmed and (saving := thinning.preview(age)).visits:
        return frame.render("forget/thinning.html", days=age, saving=saving)
    thinning.set_days(age)
    if age and confirmed:
        return frame.redirect("/thinning", thinning.thin(age).outcome)
    return frame.redirect("/thinning", "Saved." if age else "Nothing is thinned.")
