"""Signing in and out, as a feature."""

from typing import TYPE_CHECKING

from backtrail.ui.feature import Feature, Link
from backtrail.ui.sign_in import commands
from backtrail.ui.sign_in.schema import SCHEMA

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.ui.sign_in.sessions import Sessions

    core.add(Sessions(core.settings, core.token))


def _routers() -> list["APIRouter"]:
    from backtrail.ui.sign_in import routes

    return [routes.router]


FEATURE = Feature(
    "backtrail.ui.sign_in",
    open=_open,
    routers=_routers,
    commands=[commands.commands],
    schemas=[SCHEMA],
    settings=[Link(99, "Sign out", "/sign-out")],
)
