"""The cleaning, as a feature."""

from typing import TYPE_CHECKING

from backtrail.ui.feature import Feature
from backtrail.upkeep.cleaning import commands
from backtrail.upkeep.cleaning.schema import SCHEMA

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.upkeep.cleaning.service import Cleaning

    core.add(Cleaning(core))


def _routers() -> list["APIRouter"]:
    from backtrail.upkeep.cleaning import routes

    return [routes.router]


FEATURE = Feature(
    "backtrail.upkeep.cleaning",
    open=_open,
    routers=_routers,
    commands=[commands.commands],
    schemas=[SCHEMA],
)
