"""The rules and the pause, as a feature."""

from typing import TYPE_CHECKING

from backtrail.rules import commands
from backtrail.ui.feature import Feature, Link

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.rules.service import Rules
    from backtrail.rules.signed_in import SignedInVisits
    from backtrail.rules.syncing import RuleReplica

    core.add(Rules(core))
    core.add(SignedInVisits(core.archive))
    core.add(RuleReplica(core, core.get(Rules)))


def _routers() -> list["APIRouter"]:
    from backtrail.rules import pause_routes, routes

    return [routes.router, pause_routes.router]


FEATURE = Feature(
    "backtrail.rules",
    open=_open,
    routers=_routers,
    commands=[commands.commands],
    settings=[Link(30, "Rules", "/rules")],
)
