"""Exports, as a feature."""

from backtrail.core import Core
from backtrail.export.service import Exporter
from backtrail.ui.feature import Feature


def _open(core: Core) -> None:
    core.add(Exporter(core))


FEATURE = Feature("backtrail.export", open=_open, routes=["routes", "memento", "cdx_queries"])
