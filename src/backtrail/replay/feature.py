"""Replay and the reader view, as a feature."""

from typing import TYPE_CHECKING

from backtrail.replay import commands
from backtrail.ui.feature import Feature

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.replay.library import Library

    core.add(Library(core.archive, core.server))


def _routers() -> list["APIRouter"]:
    from backtrail.replay import routes

    return [routes.router]


FEATURE = Feature(
    "backtrail.replay",
    open=_open,
    routers=_routers,
    commands=[commands.commands],
)
