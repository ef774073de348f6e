"""Imports, as a feature."""

from typing import TYPE_CHECKING

from backtrail.capture.importers import commands
from backtrail.ui.feature import Feature, Link

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.capture.importers.jobs import Jobs
    from backtrail.capture.importers.service import Importer

    core.add(Importer(core))
    core.add(Jobs())


def _routers() -> list["APIRouter"]:
    from backtrail.capture.importers import routes

    return [routes.router]


FEATURE = Feature(
    "backtrail.capture.importers",
    open=_open,
    routers=_routers,
    commands=[commands.commands],
    settings=[Link(20, "Bring in the past", "/past")],
)
