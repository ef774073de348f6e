"""The proxy, as a feature."""

from typing import TYPE_CHECKING

from backtrail.ui.feature import Feature

if TYPE_CHECKING:
    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.capture.proxy.service import ProxyService

    core.add(ProxyService(core))


FEATURE = Feature(
    "backtrail.capture.proxy",
    open=_open,
)
