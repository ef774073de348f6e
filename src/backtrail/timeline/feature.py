"""The timeline, as a feature."""

from typing import TYPE_CHECKING

from backtrail.ui.feature import Feature, Link

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.timeline.service import Timeline

    core.add(Timeline(core))


def _routers() -> list["APIRouter"]:
    from backtrail.timeline import routes

    return [routes.router]


FEATURE = Feature(
    "backtrail.timeline",
    open=_open,
    routers=_routers,
    navigation=[Link(20, "Timeline", "/timeline")],
)
