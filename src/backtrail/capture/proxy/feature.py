"""The proxy, as a feature."""

from typing import TYPE_CHECKING

from backtrail.ui.feature import Feature, Link

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.capture.proxy.service import ProxyService

    core.add(ProxyService(core))


def _routers() -> list["APIRouter"]:
    from backtrail.capture.proxy import routes

    return [routes.router]


FEATURE = Feature(
    "backtrail.capture.proxy",
    open=_open,
    routers=_routers,
    settings=[Link(10, "Set-up", "/setup")],
)
