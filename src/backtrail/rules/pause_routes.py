"""Pausing and resuming, from the switch that every page has."""

from datetime import UTC, datetime

from fastapi import APIRouter, Response

from backtrail.ui.amounts import parse_duration
from backtrail.ui.frame import FormText, Frame

router = APIRouter()


@router.get("/recording")
def state(frame: Frame) -> Response:
    return frame.render("recording/both.html")


@router.post("/pause")
def pause(frame: Frame, duration: FormText = "") -> Response:
    frame.core.policy.pause(datetime.now(UTC) + parse_duration(duration) if duration else None)
    return frame.redirect(frame.came_from or "/")


@router.post("/resume")
def resume(frame: Frame) -> Response:
    frame.core.policy.resume()
    return frame.redirect(frame.came_from or "/")
