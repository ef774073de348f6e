"""A page's visits, changes and blocks, as a feature."""

from typing import TYPE_CHECKING

from backtrail.ui.feature import Feature
from backtrail.visits import commands

if TYPE_CHECKING:
    from fastapi import APIRouter


def _routers() -> list["APIRouter"]:
    from backtrail.visits import routes

    return [routes.router]


FEATURE = Feature(
    "backtrail.visits",
    routers=_routers,
    commands=[commands.commands],
)
