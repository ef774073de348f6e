"""Search, as a feature."""

from typing import TYPE_CHECKING

from backtrail.search import commands
from backtrail.ui.feature import Feature, Link

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.search.indexing.opening import open_index
    from backtrail.search.service import Searcher

    open_index(core)
    core.add(Searcher(core))


def _routers() -> list["APIRouter"]:
    from backtrail.search import api, routes

    return [routes.router, api.router]


FEATURE = Feature(
    "backtrail.search",
    open=_open,
    routers=_routers,
    commands=[commands.commands],
    navigation=[Link(10, "Search", "/")],
)
