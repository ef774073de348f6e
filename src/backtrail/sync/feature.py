"""Sync, as a feature."""

from typing import TYPE_CHECKING

from backtrail.sync import commands
from backtrail.sync.schema import SCHEMA
from backtrail.ui.feature import Feature, Link

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.sync.forgetting import SyncForgetting
    from backtrail.sync.service import Sync

    core.add(SyncForgetting(core, core.add(Sync(core))))


def _routers() -> list["APIRouter"]:
    from backtrail.sync import routes

    return [routes.router]


FEATURE = Feature(
    "backtrail.sync",
    open=_open,
    routers=_routers,
    commands=[commands.commands],
    schemas=[SCHEMA],
    settings=[Link(55, "Sync", "/sync")],
)
