"""Replay and the reader view, as a feature."""

from backtrail.replay.library import Library
from backtrail.ui.feature import Feature

FEATURE = Feature(services=[lambda core: Library(core.archive, core.server)], routes=["routes"])
