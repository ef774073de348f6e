"""Pausing and resuming, from the switch that every page has."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Form, Response

from backtrail.ui.amounts import parse_duration
from backtrail.ui.frame import Frame, own_origin

router = APIRouter()


@router.get("/recording")
def state(frame: Frame) -> Response:
    return frame.render("recording/both.html")


@router.post("/pause")
def pause(frame: Frame, duration: Annotated[str, Form()] = "") -> Response:
    frame.core.policy.pause(datetime.now(UTC) + parse_duration(duration) if duration else None)
    return _back(frame)


@router.post("/resume")
def resume(frame: Frame) -> Response:
    frame.core.policy.resume()
    return _back(frame)


def _back(frame: Frame) -> Response:
    referrer = frame.request.headers.get("referer", "")
    return frame.redirect(referrer if referrer.startswith(f"{own_origin(frame.request)}/") else "/")
