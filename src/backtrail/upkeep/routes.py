"""The storage page: disk use, outstanding work and expiry. Also the offer of a cleaning."""

from math import ceil

from fastapi import APIRouter, Response

from backtrail.capture.proxy.service import ProxyService
from backtrail.errors import about_field
from backtrail.forget.interface import MAX_DAYS, Expiry
from backtrail.forget.routes import ask_to_erase, erase_previewed, parse_days
from backtrail.forget.service import Forgetting
from backtrail.ui.amounts import parse_size
from backtrail.ui.frame import FormText, Frame, PageNumber
from backtrail.upkeep.cleaning import Cleaning
from backtrail.upkeep.service import Upkeep

SITES_PER_PAGE = 15

router = APIRouter()


@router.get("/storage")
def storage(frame: Frame, page: PageNumber = 1) -> Response:
    core, expiry = frame.core, frame.get(Forgetting).expiry()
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
        days=str(expiry.days or ""),
        max_days=MAX_DAYS,
        quota=_format_quota(expiry.quota) if expiry.quota else "",
    )


@router.get("/storage/work")
def work(frame: Frame) -> Response:
    return frame.render("upkeep/work.html", status=frame.get(Upkeep).status())


@router.post("/storage")
def set_expiry(
    frame: Frame, days: FormText = "", quota: FormText = "", preview: FormText = ""
) -> Response:
    """Save the expiry limits. Any that would erase something now need a `preview` token."""
    forgetting, age = frame.get(Forgetting), parse_days(days)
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


@router.post("/clean")
def clean(frame: Frame) -> Response:
    return frame.redirect("/storage", str(frame.get(Cleaning).clean()))


@router.post("/clean/decline")
def decline_cleaning(frame: Frame) -> Response:
    frame.get(Cleaning).decline()
    return frame.redirect(frame.came_from or "/", "The command “backtrail clean” does it later.")


def _format_quota(size: int) -> str:
    """Format a quota more exactly than other sizes, since saving the form reads it back."""
    amount, unit = (size / 10**9, "GB") if size >= 10**9 else (size / 10**6, "MB")
    return f"{round(amount, 2):.12g} {unit}"
