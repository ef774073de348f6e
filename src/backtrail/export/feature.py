"""Exports, as a feature."""

from backtrail.export.service import Exporter
from backtrail.ui.feature import Feature

FEATURE = Feature(services=[Exporter], routes=["routes", "memento", "cdx_queries"])
