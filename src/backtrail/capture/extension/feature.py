"""The extension, as a feature."""

from typing import TYPE_CHECKING

from backtrail.ui.feature import Feature

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.capture.extension.embargo import Embargo
    from backtrail.capture.extension.service import Extension

    core.add(Extension(core, core.add(Embargo(core.exclusions))))


def _routers() -> list["APIRouter"]:
    from backtrail.capture.extension import routes

    return [routes.router]


FEATURE = Feature(
    "backtrail.capture.extension",
    open=_open,
    routers=_routers,
)
