"""The proxy, as a feature."""

from backtrail.capture.proxy.service import ProxyService
from backtrail.core import Core
from backtrail.ui.feature import Feature


def _open(core: Core) -> None:
    core.add(ProxyService(core))


FEATURE = Feature("backtrail.capture.proxy", open=_open)
