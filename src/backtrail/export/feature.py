"""Exports, as a feature."""

from typing import TYPE_CHECKING

from backtrail.export import commands
from backtrail.ui.feature import Feature

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.export.service import Exporter

    core.add(Exporter(core))


def _routers() -> list["APIRouter"]:
    from backtrail.export import cdx_queries, memento, routes

    return [routes.router, memento.router, cdx_queries.router]


FEATURE = Feature(
    "backtrail.export",
    open=_open,
    routers=_routers,
    commands=[commands.commands],
)
