"""The re-finding game and the search log, as a feature."""

from backtrail.game.forgetting import LogForgetting
from backtrail.game.schema import SCHEMA
from backtrail.game.search_log import SearchLog
from backtrail.game.service import Game
from backtrail.ui.feature import Feature, Link

FEATURE = Feature(
    services=[SearchLog, Game, LogForgetting],
    routes=["routes"],
    schemas=[SCHEMA],
    settings=[Link(80, "Game", "/game")],
)
