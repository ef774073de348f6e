"""Status, checks, backups and the like, as a feature."""

from typing import TYPE_CHECKING

from backtrail.ui.feature import Feature, Link
from backtrail.upkeep import commands, machine_commands, repair_commands

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.store.backup import remove_leftovers
    from backtrail.upkeep.cataloguing import Cataloguing
    from backtrail.upkeep.repair import Repairs
    from backtrail.upkeep.service import Upkeep

    remove_leftovers(core.home)
    core.add(Cataloguing(core))
    core.add(Repairs(core))
    core.add(Upkeep(core))


def _routers() -> list["APIRouter"]:
    from backtrail.upkeep import api, routes

    return [routes.router, api.router]


FEATURE = Feature(
    "backtrail.upkeep",
    open=_open,
    routers=_routers,
    commands=[commands.commands, repair_commands.commands, machine_commands.commands],
    settings=[Link(50, "Storage", "/storage")],
)
