"""Forgetting and expiry, as a feature."""

from typing import TYPE_CHECKING

from backtrail.forget import commands
from backtrail.forget.schema import SCHEMA, THINNING
from backtrail.ui.feature import Feature, Link

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.forget.linking import Linking
    from backtrail.forget.service import Forgetting
    from backtrail.forget.thinning import Thinning

    core.add(Forgetting(core))
    core.add(Thinning(core))
    core.add(Linking(core))


def _routers() -> list["APIRouter"]:
    from backtrail.forget import routes, thinning_routes

    return [routes.router, thinning_routes.router]


FEATURE = Feature(
    "backtrail.forget",
    open=_open,
    routers=_routers,
    commands=[commands.commands],
    schemas=[SCHEMA, THINNING],
    settings=[Link(55, "Thinning", "/thinning"), Link(60, "Forget", "/forget")],
)
