"""The answers to the offer of a cleaning."""

from fastapi import APIRouter, Response

from backtrail.ui.frame import Frame
from backtrail.upkeep.cleaning.service import Cleaning

router = APIRouter(prefix="/clean")


@router.post("")
def clean(frame: Frame) -> Response:
    report = frame.get(Cleaning).clean()
    return frame.redirect("/storage", f"{report} Backups and exports made before still have them.")


@router.post("/decline")
def decline(frame: Frame) -> Response:
    frame.get(Cleaning).decline()
    return frame.redirect(frame.came_from or "/", "The command “backtrail clean” does it later.")
