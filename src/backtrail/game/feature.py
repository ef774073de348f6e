"""The re-finding game and the search log, as a feature."""

from typing import TYPE_CHECKING

from backtrail.game import commands
from backtrail.game.schema import SCHEMA
from backtrail.ui.feature import Feature, Link

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.game.forgetting import LogForgetting
    from backtrail.game.search_log import SearchLog
    from backtrail.game.service import Game

    log = core.add(SearchLog(core.settings))
    core.add(Game(core, log))
    core.add(LogForgetting(core, log))


def _routers() -> list["APIRouter"]:
    from backtrail.game import routes

    return [routes.router]


FEATURE = Feature(
    "backtrail.game",
    open=_open,
    routers=_routers,
    commands=[commands.commands],
    schemas=[SCHEMA],
    settings=[Link(80, "Game", "/game")],
)
