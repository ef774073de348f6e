"""The set-up page, as a feature."""

from typing import TYPE_CHECKING

from backtrail.ui.feature import Feature, Link

if TYPE_CHECKING:
    from fastapi import APIRouter


def _routers() -> list["APIRouter"]:
    from backtrail.capture.setup import routes

    return [routes.router]


FEATURE = Feature(
    "backtrail.capture.setup", routers=_routers, settings=[Link(10, "Set-up", "/setup")]
)
