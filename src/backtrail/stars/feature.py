"""Stars, as a feature."""

from typing import TYPE_CHECKING

from backtrail.stars import commands
from backtrail.stars.schema import SCHEMA
from backtrail.ui.feature import Feature, Link

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.stars.completion import Completer
    from backtrail.stars.forgetting import StarForgetting
    from backtrail.stars.indexing import StarIndexing
    from backtrail.stars.service import Stars
    from backtrail.stars.syncing import StarReplica

    stars = core.add(Stars(core))
    core.add(StarForgetting(core.archive, stars))
    core.add(StarIndexing(stars))
    core.add(Completer(core))
    core.add(StarReplica(core, stars))


def _routers() -> list["APIRouter"]:
    from backtrail.stars import extension_routes, routes

    return [routes.router, extension_routes.router]


FEATURE = Feature(
    "backtrail.stars",
    open=_open,
    routers=_routers,
    navigation=[Link(25, "Stars", "/stars")],
    commands=[commands.commands],
    schemas=[SCHEMA],
)
