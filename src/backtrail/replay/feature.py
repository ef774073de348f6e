"""Replay and the reader view, as a feature."""

from backtrail.core import Core
from backtrail.replay.library import Library
from backtrail.ui.feature import Feature


def _open(core: Core) -> None:
    core.add(Library(core.archive, core.server))


FEATURE = Feature("backtrail.replay", open=_open, routes=["routes"])
