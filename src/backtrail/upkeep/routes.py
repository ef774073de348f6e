"""What takes up the disk, what work is outstanding, and when old visits expire."""

from math import ceil

from fastapi import APIRouter, Response

from backtrail.capture.proxy.service import ProxyService
from backtrail.errors import UsageError, about_field
from backtrail.forget.interface import Expiry
from backtrail.forget.routes import ask_to_erase, erase_previewed
from backtrail.forget.service import Forgetting
from backtrail.ui.amounts import parse_size
from backtrail.ui.frame import FormText, Frame, PageNumber
from backtrail.upkeep.service import Upkeep

MAX_DAYS = 36_500
SITES_PER_PAGE = 15

router = APIRouter(prefix="/storage")


@router.get("")
def storage(frame: Frame, page: PageNumber = 1) -> Response:
    expiry = frame.get(Forgetting).expiry()
    quota = _spell_quota(expiry.quota) if expiry.quota else ""
    return _render(frame, str(expiry.days or ""), quota, page=page)


@router.get("/work")
def work(frame: Frame) -> Response:
    return frame.render("upkeep/work.html", status=frame.get(Upkeep).status())


@router.post("")
def set_expiry(
    frame: Frame,
    days: FormText = "",
    quota: FormText = "",
    preview: FormText = "",
) -> Response:
    """Limits that would erase something at once need the token of a `preview` of that."""
    forgetting = frame.get(Forgetting)
    with about_field("days"):
        age = _parse_days(days)
    with about_field("quota"):
        expiry = Expiry(age, parse_size(quota) if quota.strip() else None)
    if preview:
        erase_previewed(frame, preview)
    elif (planned := forgetting.preview_expiry(expiry)).records:
        return ask_to_erase(frame, "forget/by_expiry.html", planned, days=days, quota=quota)
    forgetting.set_expiry(expiry)
    return frame.redirect(
        "/storage", "Nothing expires." if expiry == Expiry() else "Saved the limits."
    )


def _parse_days(text: str) -> int | None:
    text = text.strip()
    if text and not (text.isdecimal() and len(text) < 6 and 1 <= int(text) <= MAX_DAYS):
        raise UsageError(f"The number of days must be a whole number from 1 to {MAX_DAYS:,}.")
    return int(text) if text else None


def _spell_quota(size: int) -> str:
    """More exactly than other sizes, as saving the form reads it back."""
    amount, unit = (size / 10**9, "GB") if size >= 10**9 else (size / 10**6, "MB")
    return f"{round(amount, 2):.12g} {unit}"


def _render(frame: Frame, days: str, quota: str, page: int = 1) -> Response:
    core = frame.core
    sites = core.disk.by_site()
    return frame.render(
        "upkeep/storage.html",
        status=frame.get(Upkeep).status(),
        proxy=frame.get(ProxyService).proxy,
        used=core.disk.used(),
        sites=sites[(page - 1) * SITES_PER_PAGE : page * SITES_PER_PAGE],
        largest=sites[0].size if sites else 0,
        page=page,
        last_page=ceil(len(sites) / SITES_PER_PAGE),
        page_link="/storage?page={page}#sites".format,
        days=days,
        max_days=MAX_DAYS,
        quota=quota,
    )
