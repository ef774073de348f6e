"""The re-finding game and the search log, as a feature."""

from backtrail.core import Core
from backtrail.game.forgetting import LogForgetting
from backtrail.game.schema import SCHEMA
from backtrail.game.search_log import SearchLog
from backtrail.game.service import Game
from backtrail.ui.feature import Feature, Link


def _open(core: Core) -> None:
    log = core.add(SearchLog(core.settings))
    core.add(Game(core, log))
    core.add(LogForgetting(core, log))


FEATURE = Feature(
    "backtrail.game",
    open=_open,
    routes=["routes"],
    schemas=[SCHEMA],
    settings=[Link(80, "Game", "/game")],
)
