"""The spam gate, as a feature."""

from typing import TYPE_CHECKING

from backtrail.spam import commands
from backtrail.spam.schema import SCHEMA
from backtrail.ui.feature import Feature, Link

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.spam.service import Spam
    from backtrail.spam.syncing import MarkReplica

    core.add(Spam(core))
    core.add(MarkReplica(core.get(Spam)))


def _routers() -> list["APIRouter"]:
    from backtrail.spam import routes

    return [routes.router]


FEATURE = Feature(
    "backtrail.spam",
    open=_open,
    routers=_routers,
    commands=[commands.commands],
    schemas=[SCHEMA],
    settings=[Link(40, "Spam", "/spam")],
)
